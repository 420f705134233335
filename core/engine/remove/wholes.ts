import { createHash } from 'node:crypto';
import { isKind, type KubeObject, SECRET } from '../../model/kubernetes.ts';
import { managersToSave } from '../../model/managers.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { SecretsPolicy } from '../../model/policy.ts';
import { toSaved } from '../redact.ts';
import { MEGABYTE, type Room } from './room.ts';

const MOST_UNIT_BYTES = 1024 * MEGABYTE;
const MOST_UNIT_SECRET_BYTES = 100 * MEGABYTE;
const MOST_ROUND_SECRET_BYTES = 128 * MEGABYTE;
const MOST_ROUND_CACHED_BYTES = 32 * MEGABYTE;

/** A unit is past a limit on its size or, with `waiting`, only its round is. */
export class TooLarge extends Error {
  override name = 'TooLarge';
  readonly action: 'held' | 'waiting';

  constructor(action: TooLarge['action'], message: string) {
    super(message);
    this.action = action;
  }
}

export interface Whole {
  readonly meta: ObjectMeta;
  readonly bytes: number;
  /** Its backup lacks data, or has it only sealed, so only this process can put it back. */
  readonly isSecret: boolean;
  readonly object: KubeObject;
  /** Set when there was no room for it. `object` is then only an outline, which must not be saved. */
  readonly digest?: string;
}

/** Of all but its status. A list and a GET give the outer keys in different orders. */
function digestOf(object: KubeObject): string {
  const metadata = { ...object.metadata, resourceVersion: undefined, managedFields: undefined };
  const fields = Object.entries({ ...object, metadata }).filter(([key]) => key !== 'status');
  return createHash('sha256')
    .update(JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1))))
    .digest('base64');
}

export const differsOnlyInStatus = (before: Pick<Whole, 'object' | 'digest'>, now: KubeObject): boolean =>
  now.status !== undefined && (before.digest ?? digestOf(before.object)) === digestOf(now);

/** Keeps what holds and the order of deletes depend on: labels, finalizers, and the specs of workloads, Services and CRDs. */
function outlined(whole: Whole): Whole {
  const { metadata, spec } = whole.object;
  const hasSpec = ['', 'apps', 'batch', 'apiextensions.k8s.io'].includes(whole.meta.resource.group);
  const object = { metadata: { ...metadata, annotations: undefined }, spec: hasSpec ? spec : undefined };
  return { ...whole, object, digest: digestOf(whole.object) };
}

/** One unit's objects as they were read whole, as far as its round has room for them. */
export class Wholes {
  readonly #byUid = new Map<string, Whole>();
  readonly #room: Room;
  readonly #secrets: SecretsPolicy;
  #bytes = 0;
  #secretBytes = 0;

  constructor(room: Room, secrets: SecretsPolicy) {
    this.#room = room;
    this.#secrets = secrets;
  }

  get(uid: string): Whole | undefined {
    return this.#byUid.get(uid);
  }

  values(): Iterable<Whole> {
    return this.#byUid.values();
  }

  /** Throws `TooLarge`, and keeps nothing more, once a limit would be passed. */
  keep(meta: ObjectMeta, read: KubeObject): void {
    const object = { ...read, metadata: { ...read.metadata, managedFields: managersToSave(read.metadata) } };
    const bytes = Buffer.byteLength(JSON.stringify(object));
    const whole = { meta, object, bytes, isSecret: this.#isSecret(meta, object) };
    this.#check(whole);
    this.#set(whole.isSecret || this.#room.cached + bytes <= MOST_ROUND_CACHED_BYTES ? whole : outlined(whole));
  }

  /** For when the backup has them all. Makes room for the units that are yet to be read, if they may need it. */
  shrink(): void {
    if (this.#room.cached <= MOST_ROUND_CACHED_BYTES / 2) return;
    for (const whole of this.values()) if (!whole.isSecret && !whole.digest) this.#set(outlined(whole));
  }

  /** For when nothing of the unit will be put back from memory. */
  release(): void {
    for (const whole of this.values()) {
      const { name, uid, resourceVersion } = whole.meta;
      this.#set({ ...whole, object: { metadata: { name, uid, resourceVersion } }, digest: 'released' });
    }
  }

  differsOnlyInStatus({ uid }: ObjectMeta, now: KubeObject): boolean {
    const before = this.get(uid);
    return before !== undefined && differsOnlyInStatus(before, now);
  }

  #isSecret(meta: ObjectMeta, object: KubeObject): boolean {
    if (this.#secrets === true) return false;
    return (
      isKind(meta.resource, SECRET) || Boolean(object.metadata.annotations && toSaved(meta, object, false).withheld)
    );
  }

  #check({ meta, bytes, isSecret }: Whole): void {
    const more = bytes - (this.get(meta.uid)?.bytes ?? 0);
    const over = (what: string, limit: number) =>
      `It has over ${limit / MEGABYTE} MB of ${what}, the most for one unit.`;
    if (this.#bytes + more > MOST_UNIT_BYTES)
      throw new TooLarge('held', `${over('objects', MOST_UNIT_BYTES)} Save and delete some by hand.`);
    if (isSecret && this.#secretBytes + more > MOST_UNIT_SECRET_BYTES)
      throw new TooLarge(
        'held',
        `${over('Secrets', MOST_UNIT_SECRET_BYTES)} Set backup.secrets to true, or delete some by hand.`,
      );
    if (isSecret && this.#room.secret + more > MOST_ROUND_SECRET_BYTES)
      throw new TooLarge('waiting', 'The Secrets of other units fill the memory of this run. The next run takes it.');
  }

  #set(whole: Whole): void {
    const before = this.get(whole.meta.uid);
    if (before) this.#count(before, -1);
    this.#count(whole, 1);
    this.#byUid.set(whole.meta.uid, whole);
  }

  #count({ bytes, isSecret, digest }: Whole, sign: 1 | -1): void {
    this.#bytes += sign * bytes;
    if (isSecret) this.#secretBytes += sign * bytes;
    if (!digest) this.#room[isSecret ? 'secret' : 'cached'] += sign * bytes;
  }
}
