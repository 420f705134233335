import pMap from 'p-map';
import type { Reader } from '../../kube/types.ts';
import { unique } from '../../model/collections.ts';
import { type Fields, listOf, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject, Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import { SERVICE } from '../../recreate/kinds.ts';
import { clusterNamed } from '../members.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';

/** A Service that the API server itself calls. Once it is gone, what it guards cannot be deleted. */
export interface Backend {
  readonly namespace: string;
  readonly name: string;
  /** What names it, such as `APIService v1.example.com`. */
  readonly caller: string;
  /** It serves a whole API group, so no look at its cluster is complete without it. */
  readonly servesGroup: boolean;
  guards(resource: Resource): boolean;
}

const cluster = (group: string, kind: string): Resource => ({
  group: `${group}.k8s.io`,
  version: 'v1',
  plural: `${kind.toLowerCase()}s`,
  kind,
  namespaced: false,
});

const hasAny = (list: unknown, ...values: string[]) =>
  Array.isArray(list) && ['*', ...values].some((value) => list.includes(value));

/** A finalizer is removed by an update. Selectors are ignored, which only makes more go early. */
const covers = (rule: Fields, { group, plural }: Resource) =>
  hasAny(rule.operations, 'DELETE', 'UPDATE') && hasAny(rule.apiGroups, group) && hasAny(rule.resources, plural, '*/*');

type Call = Pick<Backend, 'guards'> & { readonly service: unknown };

const webhooksOf = ({ webhooks }: KubeObject): Call[] =>
  listOf(webhooks).map(({ clientConfig, rules }) => ({
    service: valueAt(clientConfig, 'service'),
    guards: (resource) => listOf(rules).some((rule) => covers(rule, resource)),
  }));

function aggregationOf({ spec }: KubeObject): Call[] {
  const served = textAt(spec, 'group');
  return [{ service: valueAt(spec, 'service'), guards: ({ group }) => group === served }];
}

function conversionOf({ spec, metadata: { name } }: KubeObject): Call[] {
  const service = valueAt(spec, 'conversion.webhook.clientConfig.service');
  return [{ service, guards: ({ plural, group }) => `${plural}.${group}` === name }];
}

const CALLERS = [
  [cluster('admissionregistration', 'ValidatingWebhookConfiguration'), webhooksOf],
  [cluster('admissionregistration', 'MutatingWebhookConfiguration'), webhooksOf],
  [cluster('apiregistration', 'APIService'), aggregationOf],
  [cluster('apiextensions', 'CustomResourceDefinition'), conversionOf],
] as const;

/** The backends of one cluster's admission webhooks, aggregated APIs and conversion webhooks. */
async function listOn(reader: Reader): Promise<Backend[]> {
  const listOne = async ([resource, callsOf]: (typeof CALLERS)[number]) => {
    const pick = (object: KubeObject) =>
      callsOf(object).flatMap(({ service, guards }): Backend[] => {
        const [namespace, name] = [textAt(service, 'namespace'), textAt(service, 'name')];
        const caller = `${resource.kind} ${object.metadata.name}`;
        return namespace && name ? [{ namespace, name, caller, guards, servesGroup: callsOf === aggregationOf }] : [];
      });
    // Without this, deletes only go in a worse order, and one that is refused says why.
    return (await reader.list(resource, { whole: true }, pick).catch(() => [])).flat();
  };
  return (await Promise.all(CALLERS.map(listOne))).flat();
}

const servicesOf = ({ objects }: Unit) => objects.filter(({ resource }) => kindIdOf(resource) === SERVICE);

/** Asks only the clusters on which one of the units has a Service. */
export async function listBackends(units: readonly Unit[], { clusters, signal }: Run): Promise<Backend[]> {
  const names = unique(units.flatMap(servicesOf).map(({ cluster }) => cluster));
  return (await pMap(names, (name) => listOn(clusterNamed(clusters, name, signal)), { concurrency: 4 })).flat();
}

/** The backends whose Service is in the unit. Any cluster's count, since a member's copies go in the hub's order. */
export function backendsIn(unit: Unit, backends: readonly Backend[]): Backend[] {
  return backends.filter(
    ({ namespace, name }) => namespace === unit.namespace && servicesOf(unit).some((each) => each.name === name),
  );
}
