import * as z from 'zod';
import { unique } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { listOf, textAt, valueAt } from '../../model/json.ts';
import { isNamespace, kindIdOf } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { ReadObject } from './read.ts';

/** In a Namespace's spec, it stands for the namespace's contents. */
export const CONTENTS_FINALIZER = 'kubernetes';

export interface FinalizerFinding {
  readonly name: string;
  /** Each as `Kind/name`. */
  readonly objects: readonly string[];
  /** `never` is for Karmada's. */
  readonly strip: 'yes' | 'no' | 'never';
  /** What stripping it may leave behind or destroy. */
  readonly risks: readonly string[];
}

const KNOWN_RISKS = new Map([
  ['foregroundDeletion', 'Its dependents may outlive it for a while.'],
  ['orphan', 'Dependents that were meant to stay may be deleted with it.'],
  ['batch.kubernetes.io/job-tracking', "Nothing leaks, but the Pod's Job may miscount."],
]);

const namespaceSpec = z.object({ finalizers: z.array(z.string()) });

export const labelOf = ({ meta }: ReadObject): string => `${meta.resource.kind}/${meta.name}`;

function finalizersOf({ meta, object }: ReadObject): string[] {
  const inSpec = (isNamespace(meta) && namespaceSpec.safeParse(object.spec).data?.finalizers) || [];
  return unique([...(object.metadata.finalizers ?? []), ...inSpec.filter((name) => name !== CONTENTS_FINALIZER)]);
}

/** Each cloud has finalizers of its own, so what may leak is told from the object. */
function riskOf(found: ReadObject): string {
  const { spec, status } = found.object;
  const kind = kindIdOf(found.meta.resource);
  const isBalanced = kind === '/Service' && textAt(spec, 'type') === 'LoadBalancer';
  if (isBalanced || ['networking.k8s.io/Ingress', 'gateway.networking.k8s.io/Gateway'].includes(kind)) {
    const addresses = [...listOf(valueAt(status, 'loadBalancer.ingress')), ...listOf(valueAt(status, 'addresses'))];
    const at = addresses.flatMap(({ hostname, ip, value }) => hostname ?? ip ?? value ?? []).join(', ');
    return `The load balancer of ${labelOf(found)}${at && ` (${at})`} may stay, with its address, and be billed.`;
  }
  const volume = kind === '/PersistentVolumeClaim' && textAt(spec, 'volumeName');
  if (volume) {
    return `The disk of ${labelOf(found)} (volume ${volume}) may stay and be billed, or be deleted while a Pod uses it.`;
  }
  if (kind === '/PersistentVolumeClaim')
    return `A disk that is being made for ${labelOf(found)} may stay and be billed.`;
  if (kind === 'snapshot.storage.k8s.io/VolumeSnapshot') return `The snapshot behind ${labelOf(found)} may stay.`;
  return 'Whatever its controller made for the object, in or outside the cluster, may stay.';
}

/** Each finalizer on these objects: where it is, whether `globs` strip it, and at what risk. */
export function explainFinalizers(
  all: readonly ReadObject[],
  globs: readonly string[],
  propagation: Propagation,
): FinalizerFinding[] {
  const isNamed = matcher(globs);
  const uses = all.flatMap((found) => finalizersOf(found).map((name) => ({ name, found })));
  return [...Map.groupBy(uses, ({ name }) => name)]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, own]) => {
      const objects = own.map(({ found }) => labelOf(found));
      if (propagation.ownsFinalizer(name)) {
        return { name, objects, strip: 'never', risks: ["The members' copies would be stranded for good."] };
      }
      const risks = unique(own.map(({ found }) => KNOWN_RISKS.get(name) ?? riskOf(found)));
      return { name, objects, strip: isNamed(name) ? 'yes' : 'no', risks };
    });
}
