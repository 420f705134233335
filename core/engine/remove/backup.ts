// The objects of a removal, on their way from the clusters into the store.
import { createHash } from 'node:crypto';
import { isKind, type KubeObject, SECRET } from '../../model/kubernetes.ts';
import { managersToSave } from '../../model/managers.ts';
import { isTerminating, type ObjectMeta } from '../../model/object.ts';
import { type Saved, type SavedUnit, saveBackup } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import { startOf } from '../../store/run-id.ts';
import type { BackupReader } from '../recover/backups.ts';
import { toSaved } from '../redact.ts';
import type { Run } from '../run.ts';
import { Stop } from './stop.ts';

const MEGABYTE = 2 ** 20;

const MOST_UNIT_BYTES = 1024 * MEGABYTE;
const MOST_UNIT_SECRET_BYTES = 100 * MEGABYTE;
const MOST_ROUND_SECRET_BYTES = 128 * MEGABYTE;
const MOST_BUFFERED_BYTES = 16 * MEGABYTE;

/** The API groups whose specs decide the order of deletes, or a hold: workloads, Services and CRDs. */
const GROUPS_WITH_SPEC = ['', 'apps', 'batch', 'apiextensions.k8s.io'];

/** An object as it was read for the backup. */
export interface Body {
  readonly meta: ObjectMeta;
  readonly bytes: number;
  /** The backup lacks its data or has it only sealed, so it stays in memory for this process to put it back. */
  readonly isSecret: boolean;
  readonly object: KubeObject;
  /** Set once it has left the buffer. `object` then has only its labels, its finalizers and, for some kinds, its spec. */
  readonly digest?: string;
}

/** A digest of everything but the status. A list and a GET give the outer keys in different orders. */
function digestOf(object: KubeObject): string {
  const metadata = { ...object.metadata, resourceVersion: undefined, managedFields: undefined };
  const fields = Object.entries({ ...object, metadata }).filter(([key]) => key !== 'status');
  return createHash('sha256')
    .update(JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1))))
    .digest('base64');
}

export const differsOnlyInStatus = (before: Pick<Body, 'object' | 'digest'> | undefined, now: KubeObject): boolean =>
  before !== undefined && now.status !== undefined && (before.digest ?? digestOf(before.object)) === digestOf(now);

/** Which version of an object a backup has, and whether its Secret data is whole, redacted, or sealed for whom. */
export function versionOfSaved({ object: { metadata }, sealed, redacted, withheld }: Saved) {
  const form = sealed ? sealed.recipients.join() : redacted || withheld ? 'redacted' : 'whole';
  return { uid: metadata.uid, resourceVersion: metadata.resourceVersion, form };
}

type SavedVersion = ReturnType<typeof versionOfSaved>;

/** The memory that the backups of one round share. */
export class BackupBuffer {
  readonly backups = new Set<Backup>();
  bytes = 0;
  secretBytes = 0;
  #draining: Promise<void> | undefined;

  /** Readers wait for this after each reply. Once the buffer is full, it is written to the store and emptied. */
  readonly drain = async (): Promise<void> => {
    const flushAll = async () => {
      for (const backup of [...this.backups]) await backup.flush();
      this.#draining = undefined;
    };
    if (this.bytes > MOST_BUFFERED_BYTES) this.#draining ??= flushAll();
    await this.#draining;
  };
}

/** One unit's backup. A small unit is written once, after its read. A large one is written while it is being read. */
export class Backup {
  /** The objects that some run's backup has, as they were saved, by UID. */
  readonly saved = new Map<string, ObjectMeta>();
  /** Tells whether an object that is being read is part of the unit. Only those are written before the read ends. */
  belongs: (meta: ObjectMeta) => boolean = () => true;
  /** The run whose backup has the unit's latest objects. */
  savedBy: string | undefined;
  /** An earlier run's backup, which may make this one needless. Its objects are by UID. */
  #earlier: { readonly runId: string; readonly objects: Map<string, SavedVersion> } | undefined;
  /** The files that `flush` has written. It rejects if one could not be. */
  #flushed: Promise<string[]> = Promise.resolve([]);
  readonly #bodies = new Map<string, Body>();
  readonly #buffer: BackupBuffer;
  readonly #run: Run;
  readonly #header: () => Omit<SavedUnit, 'objects'>;
  #bytes = 0;
  #secretBytes = 0;

  constructor(buffer: BackupBuffer, run: Run, header: () => Omit<SavedUnit, 'objects'>) {
    this.#buffer = buffer;
    this.#run = run;
    this.#header = header;
    buffer.backups.add(this);
  }

  /** False once the unit's removal has ended. */
  get isOpen(): boolean {
    return this.#buffer.backups.has(this);
  }

  get(uid: string): Body | undefined {
    return this.#bodies.get(uid);
  }

  /** True if this version of the object is saved, or is in memory to be saved. */
  has(meta: ObjectMeta): boolean {
    const body = this.get(meta.uid);
    return body?.meta.resourceVersion === meta.resourceVersion && (!body.digest || this.#isSaved(meta));
  }

  /** Throws a `Stop` if the object would take the unit or the round past a limit. */
  add(meta: ObjectMeta, read: KubeObject): void {
    if (!this.isOpen) throw new Stop(undefined);
    const object = { ...read, metadata: { ...read.metadata, managedFields: managersToSave(read.metadata) } };
    const quotesSecret = () => Boolean(object.metadata.annotations && toSaved(meta, object, false).withheld);
    const isSecret = this.#run.policy.backup.secrets !== true && (isKind(meta.resource, SECRET) || quotesSecret());
    const body = { meta, object, isSecret, bytes: Buffer.byteLength(JSON.stringify(object)) };
    this.#checkLimits(body);
    this.#replace(meta.uid, body);
  }

  /** A unit that stays blocked is read by every run. Its last backup serves, unless that is unreadable or soon expires. */
  async readEarlier(record: UnitRecord, read: BackupReader<SavedVersion>): Promise<void> {
    const { clock, policy } = this.#run;
    const runId = record.removal?.runs.at(-1) ?? record.savedBy;
    if (runId === undefined || !(clock.now() - startOf(runId) < policy.backup.retention / 2)) return;
    const versions = await read(runId, record).catch(() => []);
    this.#earlier = { runId, objects: new Map(versions.map((version) => [version.uid, version])) };
  }

  /**
   * Takes these as the unit's objects, once all are read. Gives false if they must be read again: some left the buffer
   * unwritten, and the earlier backup does not serve after all. `hasBegun` is true if a run has begun the removal.
   */
  settleOn(objects: readonly ObjectMeta[], hasBegun: boolean): boolean {
    const uids = new Set(objects.map(({ uid }) => uid));
    this.belongs = ({ uid }) => uids.has(uid);
    const [unsaved, earlier] = [this.#unsaved(objects), this.#earlier];
    // What someone else deleted before this removal began must not come back with it.
    const hasNoMore = hasBegun || earlier?.objects.size === unsaved.length;
    const serves = earlier && hasNoMore && !this.savedBy && unsaved.every((body) => this.#isInEarlier(body));
    this.#earlier = undefined;
    if (serves) this.#markSaved(unsaved, earlier.runId);
    if (serves || unsaved.every(({ digest }) => !digest)) return true;
    if (!earlier) throw Stop.changed();
    return false;
  }

  /** Gives what is still to be written of these objects, and marks it as saved. The caller writes it, or stops the unit. */
  async takeUnsaved(objects: readonly ObjectMeta[]): Promise<SavedUnit> {
    const part = this.#take(objects);
    await this.#flushed;
    return part;
  }

  /** Writes the buffered objects to the store, and keeps only what the deletes need to know of them. */
  async flush(): Promise<void> {
    const { store, id } = this.#run;
    const buffered = [...this.#bodies.values()].filter(({ digest, isSecret }) => !digest && !isSecret);
    const isNew = (body: Body) => this.belongs(body.meta) && !this.#isInEarlier(body);
    const part = this.#take(buffered.filter(isNew).map(({ meta }) => meta));
    for (const body of buffered) {
      const { metadata, spec } = body.object;
      const { resource, uid, isBinding } = body.meta;
      const hasSpec = GROUPS_WITH_SPEC.includes(resource.group) || isBinding;
      const object = {
        metadata: { ...metadata, annotations: undefined, managedFields: undefined },
        spec: hasSpec ? spec : undefined,
      };
      this.#replace(uid, { ...body, object, digest: digestOf(body.object) });
    }
    if (part.objects.length === 0) return;
    this.#flushed = this.#flushed.then(async (keys) => [...keys, ...(await saveBackup(store, id, [part]))]);
    await this.#flushed.catch(() => {});
  }

  /** What a recovery can put back without the store. It includes the data of Secrets. */
  inMemory(): { inMemory: Saved[]; isAllInMemory: boolean } {
    const bodies = [...this.saved.keys()].flatMap((uid) => this.get(uid) ?? []).filter(({ digest }) => !digest);
    const inMemory = bodies.map(({ meta, object }) => toSaved(meta, object, true));
    return { inMemory, isAllInMemory: bodies.length > 0 && bodies.length === this.saved.size };
  }

  /** Frees its memory. If the unit was stopped before it was recorded, what was written of it is deleted too. */
  async close(isRecorded: boolean): Promise<void> {
    this.#buffer.backups.delete(this);
    for (const uid of this.#bodies.keys()) this.#replace(uid, undefined);
    // A file that cannot be deleted now expires with its run.
    if (!isRecorded)
      await this.#flushed.then((keys) => (keys.length > 0 ? this.#run.store.delete(keys) : undefined)).catch(() => {});
  }

  #isSaved({ uid, resourceVersion }: ObjectMeta): boolean {
    return this.saved.get(uid)?.resourceVersion === resourceVersion;
  }

  /** An object that has begun terminating since the earlier backup is better restored from what it was before. */
  #isInEarlier({ meta, isSecret }: Body): boolean {
    const { secrets } = this.#run.policy.backup;
    const form = !isSecret || secrets === true ? 'whole' : secrets ? secrets.recipients.join() : 'redacted';
    const saved = this.#earlier?.objects.get(meta.uid);
    return saved?.form === form && (saved.resourceVersion === meta.resourceVersion || isTerminating(meta));
  }

  /** Those of the objects that are not yet saved as they were last read. A temporary namespace never is. */
  #unsaved(objects: readonly ObjectMeta[]): Body[] {
    return objects
      .flatMap(({ uid }) => this.get(uid) ?? [])
      .filter(({ meta }) => !meta.temporary && !this.#isSaved(meta));
  }

  #take(objects: readonly ObjectMeta[]): SavedUnit {
    const { secrets } = this.#run.policy.backup;
    const bodies = this.#unsaved(objects);
    if (bodies.some(({ digest }) => digest)) throw Stop.changed();
    this.#markSaved(bodies, this.#run.id);
    return { ...this.#header(), objects: bodies.map(({ meta, object }) => toSaved(meta, object, secrets)) };
  }

  #markSaved(bodies: readonly Body[], runId: string): void {
    for (const { meta } of bodies) this.saved.set(meta.uid, meta);
    if (bodies.length > 0) this.savedBy = runId;
  }

  #checkLimits({ meta, bytes, isSecret }: Body): void {
    const more = bytes - (this.get(meta.uid)?.bytes ?? 0);
    const tooLarge = (what: string, limit: number, advice: string) =>
      new Stop('held', [`It has over ${limit / MEGABYTE} MB of ${what}, the most for one unit. ${advice}`]);
    if (this.#bytes + more > MOST_UNIT_BYTES)
      throw tooLarge('objects', MOST_UNIT_BYTES, 'Save and delete some by hand.');
    if (isSecret && this.#secretBytes + more > MOST_UNIT_SECRET_BYTES)
      throw tooLarge('Secrets', MOST_UNIT_SECRET_BYTES, 'Set backup.secrets to true, or delete some by hand.');
    if (isSecret && this.#buffer.secretBytes + more > MOST_ROUND_SECRET_BYTES)
      throw new Stop('waiting', ['The Secrets of other units fill the memory of this run. The next run takes it.']);
  }

  #replace(uid: string, body: Body | undefined): void {
    const count = ({ bytes, isSecret, digest }: Body, sign: 1 | -1) => {
      this.#bytes += sign * bytes;
      if (isSecret) this.#secretBytes += sign * bytes;
      if (!digest) this.#buffer[isSecret ? 'secretBytes' : 'bytes'] += sign * bytes;
    };
    const before = this.get(uid);
    if (before) count(before, -1);
    if (body) count(body, 1);
    if (body) this.#bodies.set(uid, body);
    else this.#bodies.delete(uid);
  }
}
