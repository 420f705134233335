import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as z from 'zod';
import type { Discovery, Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, type KubeObject, NAMESPACES, type OwnerReference, type Ref } from '../../model/kubernetes.ts';
import { RESTORED_FROM } from '../../model/labels.ts';
import type { Saved } from '../../store/backups.ts';
import type { Clock } from '../context.ts';
import { idOf, isShell, kindOfOwner } from '../item.ts';
import { ownersFirst } from '../layers.ts';
import { retryBriefly } from '../patience.ts';
import { isConflict, isRefusal, lacksNamespace } from '../refusals.ts';
import { contentOf, manifestOf, withoutAllocations } from './manifest.ts';

const CONCURRENCY = 16;

/** How long to wait, for all of them together, for namespaces that were only just deleted. */
const CLOSING_PATIENCE = 30_000;
const CLOSING_POLL = 500;

const SERVICE = { group: '', kind: 'Service' };
const POD = { group: '', kind: 'Pod' };

export interface Recreated {
  readonly cluster: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** `created` is what would happen, unless applied. `present` needs nothing: it was never deleted, or is back. */
  readonly result: 'created' | 'present' | 'skipped';
  /** Why it was skipped, or what it had to be created without. */
  readonly why?: string | undefined;
  /** It was skipped, and nothing of its name is in its place. */
  readonly lost?: boolean;
}

export interface RecreateOptions {
  cluster(name: string): Writer | undefined;
  readonly clock: Clock;
  readonly apply: boolean;
  /** Adds the keep label, so that no sweep takes it again. */
  readonly keep: boolean;
}

type Verdict = Pick<Recreated, 'result' | 'why' | 'lost'>;

export const refOf = ({ resource, object: { metadata } }: Saved): Ref => ({
  resource,
  namespace: metadata.namespace,
  name: metadata.name,
});

const addressOf = (ref: Ref) => `${ref.namespace ?? ''}/${idOf(ref)}`;
const ownerAddress = (namespace: string | undefined, owner: OwnerReference) =>
  `${namespace ?? ''}/${kindOfOwner(owner).group}/${owner.kind}/${owner.name}`;

const podSpec = z.object({ serviceAccountName: z.string() });

/** What must exist before an object: its owners and, since admission refuses a Pod without it, its ServiceAccount. */
function prerequisitesOf({ resource, object: { metadata, spec } }: Saved): string[] {
  const account = isKind(resource, POD) && podSpec.safeParse(spec).data?.serviceAccountName;
  return [
    ...(metadata.ownerReferences ?? []).map((owner) => ownerAddress(metadata.namespace, owner)),
    ...(account ? [`${metadata.namespace}//ServiceAccount/${account}`] : []),
  ];
}

const lost = (why: string): Verdict => ({ result: 'skipped', why, lost: true });

/** Whether what has a saved object's name is that object, or as good as. */
function compare(saved: Saved, existing: KubeObject): Verdict {
  const { uid, annotations, deletionTimestamp } = existing.metadata;
  if (deletionTimestamp) return lost('It is still terminating. Try again once it is gone.');
  const isSame =
    isShell(refOf(saved)) ||
    [uid, annotations?.[RESTORED_FROM]].includes(saved.object.metadata.uid) ||
    isDeepStrictEqual(contentOf(existing), contentOf(saved.object));
  return isSame ? { result: 'present' } : { result: 'skipped', why: 'Another object has its name.' };
}

/** Re-creates objects on one cluster. */
class Builder {
  readonly #writer: Writer;
  readonly #options: RecreateOptions;
  /** The UID that each address has now, or will have, or undefined where nothing can own or hold an object. */
  readonly #uids = new Map<string, Promise<string | undefined>>();
  readonly #patienceEnds: number;
  #discovery: Promise<Discovery> | undefined;

  constructor(writer: Writer, options: RecreateOptions) {
    this.#writer = writer;
    this.#options = options;
    this.#patienceEnds = options.clock.now() + CLOSING_PATIENCE;
  }

  async build(saved: Saved): Promise<Verdict> {
    const ref = refOf(saved);
    const existing = await (isShell(ref) ? this.#lookOnceClosed(ref) : this.#look(ref));
    if (existing) return compare(saved, existing);
    if (saved.redacted) return lost('Its data was not saved, since backup.secrets is false.');
    if (ref.namespace && !(await this.#uidOf({ resource: NAMESPACES, name: ref.namespace }))) {
      return lost(`Namespace ${ref.namespace} is gone or terminating.`);
    }
    const wanted = saved.object.metadata.ownerReferences ?? [];
    const links = await Promise.all(wanted.map((owner) => this.#link(owner, ref.namespace)));
    const missing = wanted.filter((_, index) => !links[index]).map(({ kind, name }) => `${kind} ${name}`);
    const owners = links.flatMap((link) => link ?? []);
    const uid = this.#options.apply
      ? await this.#create(ref, manifestOf(saved, owners, this.#options.keep))
      : 'planned';
    if (uid === undefined) {
      // Controllers fill a new namespace, and rebuild what an owner had, at the same time as we do.
      const rival = await this.#look(ref);
      return rival ? compare(saved, rival) : { result: 'skipped', why: 'Another object took its name just now.' };
    }
    this.#uids.set(addressOf(ref), Promise.resolve(uid));
    return { result: 'created', why: missing.length > 0 ? `Its owner is missing: ${missing.join(', ')}.` : undefined };
  }

  async #create({ resource, namespace }: Ref, manifest: Record<string, unknown>): Promise<string | undefined> {
    const create = (body: object) =>
      retryBriefly(this.#options.clock, () => this.#writer.create(resource, namespace, body), lacksNamespace);
    try {
      const created = await create(manifest).catch((error: unknown) => {
        if (!isKind(resource, SERVICE) || !isRefusal(error) || error.status !== 422) throw error;
        return create(withoutAllocations(manifest));
      });
      return created.metadata.uid;
    } catch (error) {
      if (isConflict(error)) return undefined;
      throw error;
    }
  }

  /** The reference with its owner's present UID. One that resolved to nothing would get the object collected. */
  async #link(owner: OwnerReference, namespace: string | undefined): Promise<OwnerReference | undefined> {
    this.#discovery ??= this.#writer.discover();
    const resource = (await this.#discovery).resources.find((served) => isKind(served, kindOfOwner(owner)));
    if (!resource) return undefined;
    const uid = await this.#uidOf({
      resource,
      namespace: resource.namespaced ? namespace : undefined,
      name: owner.name,
    });
    return uid === undefined ? undefined : { ...owner, uid };
  }

  #uidOf(ref: Ref): Promise<string | undefined> {
    const usable = (object?: KubeObject) => (object?.metadata.deletionTimestamp ? undefined : object?.metadata.uid);
    const uid = this.#uids.get(addressOf(ref)) ?? this.#look(ref).then(usable);
    this.#uids.set(addressOf(ref), uid);
    return uid;
  }

  /** A restore often follows its sweep by seconds. A plan takes it that Kubernetes will finish with the namespace. */
  async #lookOnceClosed(ref: Ref): Promise<KubeObject | undefined> {
    const { apply, clock } = this.#options;
    for (;;) {
      const found = await this.#look(ref);
      if (!found?.metadata.deletionTimestamp || clock.now() > this.#patienceEnds) return found;
      if (!apply) return undefined;
      await clock.sleep(CLOSING_POLL);
    }
  }

  async #look(ref: Ref): Promise<KubeObject | undefined> {
    const found = await this.#writer.get(ref, { whole: true });
    if (found.state === 'unknown') throw new Error(found.why);
    return found.state === 'present' ? found.object : undefined;
  }
}

async function recreateOn(cluster: string, objects: readonly Saved[], options: RecreateOptions): Promise<Recreated[]> {
  const writer = options.cluster(cluster);
  const builder = writer && new Builder(writer, options);
  const { shells = [], contents = [] } = Object.groupBy(objects, (each) =>
    isShell(refOf(each)) ? 'shells' : 'contents',
  );
  const buildOne = async (saved: Saved): Promise<Recreated> => {
    const verdict = await builder?.build(saved).catch((error: unknown) => lost(messageOf(error)));
    const { resource, namespace, name } = refOf(saved);
    return {
      cluster,
      kind: resource.kind,
      namespace,
      name,
      ...(verdict ?? lost(`${cluster} is not among the config's members.`)),
    };
  };
  const results: Recreated[] = [];
  for (const layer of [shells, ...ownersFirst(contents, (saved) => addressOf(refOf(saved)), prerequisitesOf)]) {
    results.push(...(await pMap(layer, buildOne, { concurrency: CONCURRENCY })));
  }
  return results;
}

/** Creates saved objects again: namespaces first, then owners before their dependents. It overwrites nothing. */
export async function recreate(objects: readonly Saved[], options: RecreateOptions): Promise<Recreated[]> {
  const byCluster = [...Map.groupBy(objects, ({ cluster }) => cluster)];
  return (await Promise.all(byCluster.map(([cluster, own]) => recreateOn(cluster, own, options)))).flat();
}
