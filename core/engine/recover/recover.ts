// Puts back what was deleted and is wanted after all.
import pMap from 'p-map';
import { readObject } from '../../kube/read-object.ts';
import { reach } from '../../model/collections.ts';
import type { Chain, Verdict } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import {
  addressOf,
  describeObject,
  emptySnapshot,
  isNamespace,
  isTerminating,
  isWork,
  type ObjectMeta,
  onHub,
  snapshotsOf,
  workKeyOf,
} from '../../model/object.ts';
import type { Finding } from '../../model/report.ts';
import { recreate, whyRedacted } from '../../recreate/recreate.ts';
import type { Saved } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Coverage } from '../coverage.ts';
import { clusterNamed, findCluster } from '../members.ts';
import type { ToMeta } from '../observe/meta.ts';
import { followAll } from '../prove/prove.ts';
import type { UpstreamReader } from '../prove/upstream-reader.ts';
import { isRecovering, isSameTenant, isWronged, lastDeleteOf } from '../record/record.ts';
import type { Run } from '../run.ts';
import { attribute, provenancesOf } from '../units/attribution.ts';
import { OwnerGraph } from '../units/owner-graph.ts';
import type { BackupReader } from './backups.ts';

type RecoveryContext = Run & { readonly toMeta: ToMeta; readonly coverage: Coverage };

export interface Recovery {
  /** Undefined if nothing that was deleted is wanted. */
  readonly state: Finding['recovery'];
  readonly notes: readonly string[];
  /** Once all else has been back: the saved UIDs of what could not return. */
  readonly missing?: string[] | undefined;
  /** What is wanted, as it was saved. */
  readonly objects?: readonly ObjectMeta[];
}

export interface RecoveryRequest {
  readonly record: UnitRecord;
  readonly verdict: Verdict;
  /** The UIDs of saved objects that stay. Given these, only what depended on them is wanted. */
  readonly survivors?: readonly string[] | undefined;
  readonly backups: BackupReader;
  /** What this run read, with the data of Secrets. */
  readonly inMemory: readonly Saved[];
  /** True if `inMemory` has all that this process saved. Another worker of the same run may have saved more. */
  readonly isAllInMemory: boolean;
  readonly mayWrite: boolean;
  /** False if another unit is still to put the namespace back, with its labels. */
  readonly mayCreateNamespace: boolean;
}

type SavedCopy = ObjectMeta & { readonly saved: Saved };

/** The saved Works, by `workKeyOf`. */
type Works = ReadonlyMap<string, SavedCopy>;

/**
 * Each object as it was last saved, and not what was made in its place during the removal. What was being deleted by
 * then is not ours to bring back. `onUnread` is told if this run's backups cannot be read, and memory must serve.
 */
async function savedCopies(
  { record, backups, inMemory, isAllInMemory }: RecoveryRequest,
  context: RecoveryContext,
  onUnread: (error: unknown) => void,
): Promise<SavedCopy[] | undefined> {
  const { runs = [] } = record.removal ?? {};
  const load = (runId: string) =>
    backups(runId, record).catch((error: unknown) => {
      if (runId !== context.id || !isAllInMemory) throw error;
      onUnread(error);
      return [];
    });
  const earlier = await Promise.all(runs.map(load));
  const all = [...earlier.flat(), ...inMemory];
  if (all.length === 0 && runs.length > 0) return undefined;
  const copies = all.map((saved) => ({ ...context.toMeta(saved.cluster, saved.resource, saved.object), saved }));
  const byPlace = Map.groupBy(
    copies.filter((copy) => !isTerminating(copy)),
    (copy) => `${copy.cluster}/${addressOf(copy)}`,
  );
  return [...byPlace.values()].flatMap((all) => all.findLast(({ uid }) => uid === all[0]?.uid) ?? []);
}

/** Leaves out what comes back by itself: Works, bindings, the copies that they carry, and owned objects on a member. */
function oursToCreate(
  copies: readonly SavedCopy[],
  works: Works,
  { clusters: { propagation } }: RecoveryContext,
): (copy: SavedCopy) => boolean {
  const onTheHub = new Set(copies.filter(onHub).map(addressOf));
  return (copy) => {
    if (onHub(copy)) return !propagation.isWork(copy.resource) && !propagation.isBinding(copy.resource);
    return !copy.owners && !(onTheHub.has(addressOf(copy)) && copy.work && works.has(workKeyOf(copy.work)));
  };
}

function withDependents(copies: readonly SavedCopy[], uids: readonly string[]): SavedCopy[] {
  const dependentsOf = Map.groupBy(
    copies.flatMap(({ uid, owners = [] }) => owners.map((owner) => ({ uid, owner }))),
    ({ owner }) => owner.uid,
  );
  const reached = reach(uids, (owner) => dependentsOf.get(owner)?.map(({ uid }) => uid) ?? []);
  const addresses = new Set(copies.filter(({ uid }) => reached.has(uid)).map(addressOf));
  return copies.filter((copy) => addresses.has(addressOf(copy)));
}

/** True if the chain goes beyond the tenant and its namespaces, whose names a new tenant would have too. */
const namesOwnSource = (chain: Chain) => chain.slice(1).some(({ kind }) => !isKind(kind, NAMESPACES));

/** A new tenant under an old name gets only the Namespace that it inherits, and the trees whose own sources it has. */
async function withOwnSources(
  { record }: RecoveryRequest,
  copies: readonly SavedCopy[],
  reader: UpstreamReader,
  context: RecoveryContext,
) {
  const snapshot = snapshotsOf(copies).get(record.namespace) ?? emptySnapshot(record.namespace);
  snapshot.origin = { tenant: record.sources?.tenant ?? '', names: record.sources?.names ?? [] };
  const graph = new OwnerGraph(snapshot, [], context);
  const roots = graph.nodes.filter((node) => graph.isRoot(node));
  const verdicts = await Promise.all(
    roots.map(({ attributed }) =>
      followAll(
        provenancesOf(attributed).flatMap(({ chains }) => chains.filter(namesOwnSource)),
        reader,
      ),
    ),
  );
  const doubt = verdicts.find(({ verdict }) => verdict === 'unknown');
  if (doubt) throw new Error(doubt.notes.join(' '));
  const live = roots
    .filter((_, index) => verdicts[index]?.verdict === 'live')
    .flatMap(({ objects }) => objects.map(({ uid }) => uid));
  return [
    ...copies.filter((copy) => isNamespace(copy) && copy.name === record.namespace),
    ...withDependents(copies, live),
  ];
}

/** Whether the object that has a copy's name is another tenant's, or was made for another source. */
function isTaken(copy: SavedCopy, existing: ObjectMeta, { conventions }: RecoveryContext): boolean {
  const sourcesOf = (object: ObjectMeta) => {
    const provenances = provenancesOf(
      attribute(conventions, object, { ...emptySnapshot(copy.namespace ?? ''), objects: [object] }),
    );
    return JSON.stringify(provenances.filter(({ rule }) => rule).map(({ tenant, chains }) => [tenant, chains]));
  };
  return sourcesOf(existing) !== sourcesOf(copy);
}

/** The backup of a tree, or of what a vanished namespace left, has no Namespace. If the hub has none, this creates it bare. */
async function ensureNamespace(wanted: readonly SavedCopy[], { record }: RecoveryRequest, context: RecoveryContext) {
  const name = record.namespace;
  const onTheHub = wanted.filter(onHub);
  if (onTheHub.some(isNamespace) || !onTheHub.some(({ namespace }) => namespace === name)) return [];
  const hub = context.clusters.hub.until(context.lastCall);
  if ((await hub.get({ resource: NAMESPACES, name })).state !== 'absent') return [];
  // Another unit may create it first. Any other failure is reported by the objects that then cannot be put back.
  return hub.create(NAMESPACES, undefined, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }).then(
    () => [`Namespace ${name} was gone too, and was created again without its labels and annotations.`],
    () => [],
  );
}

/** Creates the wanted objects that are gone, and says which of them are not back. */
async function createAgain(
  wanted: readonly SavedCopy[],
  works: Works,
  request: RecoveryRequest,
  context: RecoveryContext,
): Promise<Recovery> {
  const { mayWrite } = request;
  const { clusters, lastCall, clock, toMeta } = context;
  const look = async (copy: SavedCopy) => {
    const object = await readObject(clusterNamed(clusters, copy.cluster, lastCall), copy);
    return object && toMeta(copy.cluster, copy.resource, object);
  };
  const isWorkGoing = async ({ work }: SavedCopy) => {
    const saved = work && works.get(workKeyOf(work));
    // The hub deletes a binding, then its Works, then their copies. Read in that order, no step is missed.
    for (const ref of saved ? [clusters.propagation.bindingOf(saved) ?? [], saved].flat() : []) {
      if ((await readObject(clusters.hub.until(lastCall), ref))?.metadata.deletionTimestamp) return true;
    }
    return false;
  };
  const isLeaving = await pMap(wanted, isWorkGoing, { concurrency: 16 });
  const now = await pMap(wanted, (copy) => look(copy).catch(() => undefined), { concurrency: 16 });
  const isIntact = (copy: SavedCopy, index: number) =>
    now[index]?.uid === copy.uid && !isTerminating(now[index]) && !isLeaving[index];
  if (wanted.every(isIntact)) return { state: undefined, notes: [] };

  const gone = new Set(wanted.filter((copy, index) => now[index]?.uid !== copy.uid).map(({ uid }) => uid));
  const lost = new Map<SavedCopy, string>();
  const notes: string[] = [];
  const caveats: string[] = [];
  for (const [index, copy] of wanted.entries()) {
    const existing = now[index];
    if (!existing && copy.saved.redacted) lost.set(copy, whyRedacted(copy.saved));
    else if (existing && existing.uid !== copy.uid && isTaken(copy, existing, context))
      lost.set(copy, 'Another owner has taken its name.');
    else if (existing && isLeaving[index]) notes.push(`${describeObject(copy)} is about to go with its Work.`);
    else if (existing?.owners?.every(({ uid }) => gone.has(uid)))
      notes.push(`${describeObject(copy)} is about to go with its former owner.`);
  }
  const cluster = (name: string) => findCluster(clusters, name)?.until(lastCall);
  const returning = wanted.filter((copy) => !lost.has(copy));
  if (mayWrite && request.mayCreateNamespace) caveats.push(...(await ensureNamespace(returning, request, context)));
  const saved = returning.map((copy) => copy.saved);
  for (const result of await recreate(saved, {
    cluster,
    clock,
    apply: mayWrite,
    keep: false,
    isLastChanceForSecrets: context.policy.backup.secrets !== true,
    propagation: clusters.propagation,
  })) {
    const what = describeObject({ ...result, resource: result });
    if (result.lost) notes.push(`${what} could not be put back: ${result.why}`);
    else if (!mayWrite && result.result === 'created')
      notes.push(`${what} is missing. The next run that applies and is not paused puts it back.`);
    else if (result.why && result.result !== 'replaced') caveats.push(`${what} (${result.result}): ${result.why}`);
  }
  const reasons = [...lost].map(([copy, why]) => `${describeObject(copy)} cannot be put back: ${why}`);
  const state = notes.length > 0 ? 'recovering' : reasons.length > 0 ? 'lost' : 'recovered';
  const summary = `It was wanted after its deletion began${state === 'recovered' ? ', so what was deleted was put back' : ', and is not all back'}.`;
  const missing = state === 'lost' ? [...lost.keys()].map(({ uid }) => uid) : undefined;
  return { state, missing, notes: [summary, ...reasons, ...notes, ...caveats] };
}

/** Never rejects: whatever stands in the way leaves the record `recovering`. */
export async function recover(
  request: RecoveryRequest,
  reader: UpstreamReader,
  context: RecoveryContext,
): Promise<Recovery> {
  const { record, verdict, survivors } = request;
  if (!survivors && !isWronged(record, verdict)) return { state: undefined, notes: [] };
  // What came back is its operator's again, who may delete it on purpose while the rest is still lost.
  const missing = (record.recovery?.at ?? 0) >= (lastDeleteOf(record) ?? 0) ? record.recovery?.missing : undefined;
  try {
    const unread: unknown[] = [];
    const copies = await savedCopies(request, context, (error) => unread.push(error));
    if (!copies) return { state: 'lost', notes: ['It was wanted after its deletion began, and its backup is gone.'] };
    const isAll = !survivors && isSameTenant(record, verdict, copies);
    const wanted = isAll
      ? copies
      : survivors
        ? withDependents(copies, survivors)
        : await withOwnSources(request, copies, reader, context);
    const works = new Map(copies.filter(isWork).map((work) => [workKeyOf(work), work]));
    const ours = wanted
      .filter(oursToCreate(copies, works, context))
      .filter(({ uid }) => missing?.includes(uid) ?? true);
    const recovery = await createAgain(ours, works, request, context);
    const note = 'A new project has its name, and is given only what has a source of its own.';
    const objects = wanted.map(({ saved: _saved, ...meta }) => meta);
    const notes = [...recovery.notes, ...(isAll || survivors ? [] : [note])];
    if (unread.length > 0) {
      const doubt = `More may be missing, since this run's backups could not be read: ${messageOf(unread[0])}`;
      return { state: 'recovering', missing, objects, notes: [...notes, doubt] };
    }
    const state = recovery.state ?? (isRecovering(record) ? 'recovered' : undefined);
    return { state, missing: recovery.missing ?? missing, objects, notes };
  } catch (error) {
    return {
      state: 'recovering',
      missing,
      notes: [`It was wanted after its deletion began, and could not be put back: ${messageOf(error)}`],
    };
  }
}
