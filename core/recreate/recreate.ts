import pMap from 'p-map';
import { apiVersionOf, describeResource } from '../kube/paths.ts';
import { retryBriefly } from '../kube/poll.ts';
import { describeFailure, isConflict, lacksNamespace } from '../kube/refusals.ts';
import { KubeError, type Writer } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import { isKind, type KubeObject, NAMESPACES, type OwnerReference, type Ref, SECRET } from '../model/kubernetes.ts';
import { KEEP, RESTORED_BY } from '../model/labels.ts';
import { addressOf, isNamespace, kindOfOwner, onHub } from '../model/object.ts';
import type { Propagation } from '../model/propagation.ts';
import type { Clock } from '../model/time.ts';
import type { Saved } from '../store/backups.ts';
import {
  ACCOUNT_UID,
  accountOfToken,
  isEnforcedQuota,
  isObserved,
  kindOf,
  makerOf,
  ownersOf,
  POD,
  refOf,
  SERVICE,
  VOLUME,
  whyDerived,
  whyFinished,
} from './kinds.ts';
import { restoreManagers } from './managers.ts';
import {
  caveatsOf,
  type Manifest,
  manifestOf,
  marked,
  unclaimed,
  withFewerAllocations,
  withoutToken,
} from './manifest.ts';
import { Batch } from './order.ts';
import { keeperOf, lost, type ObjectOutcome, ofCreated, ofExisting, replaced, unusable } from './outcome.ts';
import { Destination } from './target.ts';
import { mapUids, uidsIn } from './uids.ts';
import { Verifier, volumeOf } from './verify.ts';

const CONCURRENCY = 16;

/** How long to wait, for all of them together, for namespaces that were only just deleted. */
const CLOSING_PATIENCE = 30_000;
const CLOSING_POLL = 500;

/** How long controllers get to act on what was created, before it is looked at again. */
const SETTLING = 1000;

/** Stands for the UID of what a plan would create. */
const PLANNED = 'planned';

const ACCOUNTS = { ...NAMESPACES, plural: 'serviceaccounts', kind: 'ServiceAccount', namespaced: true };

export interface Recreated extends ObjectOutcome {
  readonly cluster: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** As kubectl takes it, such as `deployments.apps`. */
  readonly resource: string;
  /** The UID that it had. */
  readonly uid: string;
}

export interface RecreateOptions {
  cluster(name: string): Writer | undefined;
  readonly propagation: Propagation;
  readonly clock: Clock;
  readonly apply: boolean;
  /** Adds the keep label, so that no sweep takes it again. */
  readonly keep: boolean;
  /** What the history calls this restore. It is written beside the keep label. */
  readonly id?: string;
  /** No later attempt will have the data of these Secrets, so they do not wait for a terminating owner. */
  readonly isLastChanceForSecrets?: boolean;
}

/** The server answers 500 for a healthCheckNodePort that is taken. */
const mayBeTaken = (error: unknown) => error instanceof KubeError && [422, 500].includes(error.status ?? 0);

const isInvalid = (error: unknown) => error instanceof KubeError && [400, 422].includes(error.status ?? 0);

export const whyRedacted = ({ sealed }: Saved): string =>
  sealed
    ? 'Its data is sealed, and was not opened. Give restore the file that holds the key, with --identity.'
    : 'Its data was not saved, since backup.secrets did not ask for it.';

/** Re-creates objects on one cluster. */
class Restorer {
  readonly #target: Destination;
  readonly #batch: Batch;
  /** What goes back to the hub, and from there to this cluster. */
  readonly #propagated: Batch;
  readonly #options: RecreateOptions;
  readonly #outcomes = new Map<Saved, ObjectOutcome>();
  readonly #refs = new Map<Saved, Ref>();
  /** The UID that each address has now, or will have, or undefined where nothing can own or hold an object. */
  readonly #uids = new Map<string, Promise<string | undefined>>();
  readonly #observed = new Map<Saved, Promise<boolean>>();
  /** What a second attempt may yet create. */
  readonly #failed = new Set<Saved | undefined>();
  /** What is still terminating, and what waits for that. */
  readonly #delayed = new Set<Saved | undefined>();
  readonly #patienceEnds: number;

  constructor(writer: Writer, batch: Batch, propagated: Batch, options: RecreateOptions) {
    this.#target = new Destination(writer, options.clock);
    this.#batch = batch;
    this.#propagated = propagated;
    this.#options = options;
    this.#patienceEnds = options.clock.now() + CLOSING_PATIENCE;
  }

  /** The outcomes, in the order of creation. */
  async run(): Promise<Map<Saved, ObjectOutcome>> {
    const { apply, clock } = this.#options;
    const restore = (saved: Saved) =>
      this.#restore(saved).catch((error: unknown) => {
        if (!isInvalid(error)) this.#failed.add(saved);
        return lost(describeFailure(error, 'restore'));
      });
    for (const layer of this.#batch.layers()) {
      const done = await pMap(layer, async (saved) => [saved, await restore(saved)] as const, {
        concurrency: CONCURRENCY,
      });
      for (const [saved, outcome] of done) this.#outcomes.set(saved, outcome);
    }
    if (apply && this.#outcomes.values().some(({ result }) => result === 'created')) await clock.sleep(SETTLING);
    const verifier = new Verifier(this.#target);
    const verify = async ([saved, outcome]: [Saved, ObjectOutcome]) => {
      const fault = await this.#fault(saved, outcome, verifier).catch((error: unknown) =>
        unusable(`It could not be checked. ${messageOf(error)}`),
      );
      return [saved, fault ? { ...fault, keptBy: outcome.keptBy } : outcome] as const;
    };
    return new Map(await pMap(this.#outcomes, verify, { concurrency: CONCURRENCY }));
  }

  async #restore(saved: Saved): Promise<ObjectOutcome> {
    const { apply } = this.#options;
    const definition = this.#batch.definitionOf(saved);
    const isNewKind = definition !== undefined && this.#outcomes.get(definition)?.result === 'created';
    if (isNewKind && !apply) {
      this.#uids.set(addressOf(refOf(saved)), Promise.resolve(PLANNED));
      return { result: 'created' };
    }
    const resource = await this.#target.serving(saved.resource, saved.resource.version, isNewKind);
    if (!resource) return lost(`The kind ${saved.resource.kind} is no longer served. Install its definition.`);
    const ref = { ...refOf(saved), resource };
    this.#refs.set(saved, ref);
    const left = await this.#leftToController(saved);
    const existing = await (isNamespace(ref) ? this.#lookOnceClosed(ref) : this.#target.look(ref));
    if (existing) return this.#compare(saved, ref, existing, left);
    if (left) return left;
    const finished = whyFinished(saved);
    if (finished) return { result: 'skipped', why: finished };
    if (saved.redacted) return lost(whyRedacted(saved));
    if (ref.namespace && !(await this.#uidOf({ resource: NAMESPACES, name: ref.namespace }))) {
      return lost(`Namespace ${ref.namespace} is gone or terminating.`);
    }

    const { manifest, caveats } = await this.#prepare(saved, ref);
    const created = apply ? await this.#create(saved, ref, manifest) : planned(manifest);
    if (!created) {
      // Controllers fill a new namespace, and rebuild what an owner had, at the same time as we do.
      const rival = await this.#target.look(ref);
      if (rival) return this.#compare(saved, ref, rival);
      this.#failed.add(saved);
      return lost('Another object had its name, and is gone again.');
    }
    this.#uids.set(addressOf(ref), Promise.resolve(created.metadata.uid));
    if (apply) caveats.push(...(await this.#finish(saved, ref, created)));
    return { ...ofCreated(saved, manifest, created, caveats), keptBy: keeperOf(created) };
  }

  /** What must follow a create for the object to behave as it did. Returns how it still differs. */
  async #finish(saved: Saved, ref: Ref, created: KubeObject): Promise<string[]> {
    const caveats = await restoreManagers(this.#target.writer, saved, ref, created);
    if (isEnforcedQuota(saved.object)) {
      const last = await this.#target.lookUntil(ref, isEnforcedQuota).catch(() => undefined);
      if (!last || !isEnforcedQuota(last))
        caveats.push('Kubernetes did not enforce it yet when the workloads came back.');
    }
    return caveats;
  }

  #compare(saved: Saved, ref: Ref, existing: KubeObject, left?: ObjectOutcome): ObjectOutcome {
    this.#uids.set(addressOf(ref), Promise.resolve(usableUid(existing)));
    if (existing.metadata.deletionTimestamp) this.#delayed.add(saved);
    const outcome = ofExisting(saved, existing);
    return { ...(outcome.result === 'present' ? outcome : (left ?? outcome)), keptBy: keeperOf(existing) };
  }

  /** What a controller made, and would make a second time beside ours. */
  async #leftToController(saved: Saved): Promise<ObjectOutcome | undefined> {
    const { namespace, name } = saved.object.metadata;
    const derived = whyDerived(saved, this.#batch.find(namespace, SERVICE, name));
    if (derived) return replaced(derived);
    const maker = makerOf(saved);
    if (!maker) return undefined;
    const anew = replaced(`${maker.kind} ${maker.name} makes what it needs anew.`);
    const owner = this.#batch.owner(namespace, maker);
    if (!owner) return this.#propagated.owner(namespace, maker) && anew;
    const { result } = this.#outcomes.get(owner) ?? {};
    if (result === 'replaced') return anew;
    if (whyFinished(owner)) return { result: 'skipped', why: `${maker.kind} ${maker.name} had finished.` };
    if (kindOf(saved) !== POD) return undefined;
    if (result !== 'created') return (await this.#uidOf(this.#refs.get(owner) ?? refOf(owner))) ? anew : undefined;
    return !this.#options.apply || (await this.#isObserved(owner)) ? anew : undefined;
  }

  #isObserved(owner: Saved): Promise<boolean> {
    const observed =
      this.#observed.get(owner) ??
      this.#target.lookUntil(refOf(owner), isObserved).then((object) => object !== undefined && isObserved(object));
    this.#observed.set(owner, observed);
    return observed;
  }

  /** The manifest, tied to the UIDs that things have now. */
  async #prepare(saved: Saved, { resource, namespace }: Ref): Promise<{ manifest: Manifest; caveats: string[] }> {
    const { uid, annotations } = saved.object.metadata;
    const caveats = caveatsOf(saved);
    let manifest: Manifest = { ...manifestOf(saved), apiVersion: apiVersionOf(resource) };
    if (resource.version !== saved.resource.version) {
      caveats.push(`It is in ${resource.version}, since ${saved.resource.version} is no longer served.`);
    }

    const account = accountOfToken(saved);
    const accountUid = account && (await this.#uidOf({ resource: ACCOUNTS, namespace, name: account }));
    if (account && !accountUid)
      throw new Error(`Its ServiceAccount ${account} is gone, so Kubernetes would delete it.`);
    if (account && accountUid !== annotations?.[ACCOUNT_UID]) {
      manifest = withoutToken(manifest);
      caveats.push('It gets a new token. Copies of the old one are void.');
    }

    const renewed = new Map<string, string | undefined>();
    for (const old of uidsIn(manifest)) {
      const named = this.#batch.withUid(old);
      if (!named) continue;
      const ref = this.#outcomes.has(named) ? this.#refs.get(named) : undefined;
      renewed.set(old, ref && (await this.#uidOf(ref)));
      const what = `${named.resource.kind} ${named.object.metadata.name}`;
      if (renewed.get(old) !== old) caveats.push(`It names the ${renewed.get(old) ? 'new' : 'old'} UID of ${what}.`);
    }
    manifest = mapUids(manifest, (old) => renewed.get(old) ?? old);

    const wanted = ownersOf(saved);
    const links = await Promise.all(wanted.map((owner) => this.#link(owner, namespace)));
    // Nothing is overwritten, so what is created without its owner would never get it.
    const unlinked = wanted.filter((_, index) => !links[index]);
    const mayWait = !(this.#options.isLastChanceForSecrets && isKind(resource, SECRET));
    for (const owner of unlinked) {
      const awaited = this.#batch.owner(namespace, owner);
      if (!(this.#delayed.has(awaited) ? mayWait : this.#failed.has(awaited))) continue;
      if (this.#delayed.has(awaited)) this.#delayed.add(saved);
      throw new Error(`It waits for its owner, ${owner.kind} ${owner.name}, which could not be created.`);
    }
    const missing = unlinked.map(({ kind, name }) => `${kind} ${name}`);
    if (missing.length > 0) caveats.push(`Its owner is missing: ${missing.join(', ')}.`);
    const owners = links.filter((link) => link !== undefined);
    const { keep, id } = this.#options;
    return { manifest: marked(manifest, uid, owners, keep ? { [KEEP]: 'true', [RESTORED_BY]: id } : {}), caveats };
  }

  /** Undefined if its name is taken. */
  async #create(saved: Saved, { resource, namespace }: Ref, manifest: Manifest): Promise<KubeObject | undefined> {
    const { writer, clock } = this.#target;
    const fallbacks = kindOf(saved) === SERVICE ? withFewerAllocations(manifest) : [];
    for (let body = manifest; ; ) {
      try {
        return await retryBriefly(clock, () => writer.create(resource, namespace, body), lacksNamespace);
      } catch (error) {
        if (isConflict(error)) return undefined;
        const next = mayBeTaken(error) && fallbacks.shift();
        if (!next) throw error;
        body = next;
      }
    }
  }

  /** The reference with its owner's present UID. One that resolved to nothing would get the object collected. */
  async #link(owner: OwnerReference, namespace: string | undefined): Promise<OwnerReference | undefined> {
    const saved = this.#batch.owner(namespace, owner);
    if (saved && (await this.#uids.get(addressOf(refOf(saved)))) === PLANNED) return owner;
    const resource = await this.#target.serving(kindOfOwner(owner), owner.apiVersion.replace(/.*\//, ''));
    if (!resource) return undefined;
    const uid = await this.#uidOf({
      resource,
      namespace: resource.namespaced ? namespace : undefined,
      name: owner.name,
    });
    return uid === undefined ? undefined : { ...owner, apiVersion: apiVersionOf(resource), uid };
  }

  #uidOf(ref: Ref): Promise<string | undefined> {
    const uid = this.#uids.get(addressOf(ref)) ?? this.#target.look(ref).then(usableUid);
    this.#uids.set(addressOf(ref), uid);
    return uid;
  }

  /** A restore often follows its sweep by seconds. A plan takes it that Kubernetes will finish with the namespace. */
  async #lookOnceClosed(ref: Ref): Promise<KubeObject | undefined> {
    const { apply, clock } = this.#options;
    for (;;) {
      const found = await this.#target.look(ref);
      if (!found?.metadata.deletionTimestamp || clock.now() > this.#patienceEnds) return found;
      if (!apply) return undefined;
      await clock.sleep(CLOSING_POLL);
    }
  }

  async #fault(saved: Saved, { result }: ObjectOutcome, verifier: Verifier): Promise<ObjectOutcome | undefined> {
    const ref = this.#refs.get(saved);
    const needsLook = result === 'created' || (result === 'present' && (volumeOf(saved) ?? accountOfToken(saved)));
    const uid = ref && needsLook && (await this.#uidOf(ref));
    if (!ref || !uid || uid === saved.object.metadata.uid) return undefined;
    if (uid !== PLANNED) return verifier.fault(saved, ref, uid);
    return this.#batch.find(undefined, VOLUME, volumeOf(saved)) ? undefined : verifier.volumeFault(saved);
  }
}

const usableUid = (object?: KubeObject) => (object?.metadata.deletionTimestamp ? undefined : object?.metadata.uid);

const planned = (manifest: Manifest): KubeObject => ({
  ...manifest,
  metadata: { name: '', uid: PLANNED, resourceVersion: '' },
});

export function resultOf({ cluster, resource, object }: Saved, outcome: ObjectOutcome): Recreated {
  const { namespace, name, uid } = object.metadata;
  return { cluster, kind: resource.kind, resource: describeResource(resource), namespace, name, uid, ...outcome };
}

/**
 * Creates saved objects again, each after what it needs, and then looks whether they are there and usable. It
 * overwrites nothing.
 */
export async function recreate(all: readonly Saved[], options: RecreateOptions): Promise<Recreated[]> {
  const objects = all.map((saved) => unclaimed(saved, options.propagation));
  const propagated = new Batch(objects.filter(onHub));
  const recreateOn = async ([cluster, own]: [string, Saved[]]): Promise<Recreated[]> => {
    const writer = options.cluster(cluster);
    const outcomes = writer
      ? await new Restorer(writer, new Batch(own), propagated, options).run()
      : own.map((saved) => [saved, lost(`${cluster} is not among the config's members.`)] as const);
    return [...outcomes].map(([saved, outcome]) => resultOf(saved, outcome));
  };
  return (await Promise.all([...Map.groupBy(objects, ({ cluster }) => cluster)].map(recreateOn))).flat();
}
