import * as z from 'zod';
import { poll, retryBriefly } from '../../kube/poll.ts';
import { readObject } from '../../kube/read-object.ts';
import { isConflict, isRefusal, lacksNamespace } from '../../kube/refusals.ts';
import type { Discovery, Remains, Writer } from '../../kube/types.ts';
import { chunk } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { type KubeObject, NAMESPACES } from '../../model/kubernetes.ts';
import { TEMPORARY } from '../../model/labels.ts';
import { describeObject, isNamespace, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { Clock } from '../../model/time.ts';
import { ownersFirst } from '../layers.ts';
import type { ToMeta } from '../observe/meta.ts';
import type { Backend } from './backends.ts';
import { obstaclesToFinalizing } from './emptiness.ts';
import { type Stage, stagesOf } from './stages.ts';

/** The namespace controller, or a kubelet that is stopping a Pod, takes its time however low `finalizers.after` is. */
const CONTROLLER_TIME = 5 * 60 * 1000;

/** How often a delete is sent to an object whose status keeps changing. */
const MAX_DELETES = 5;

/** How many objects of a namespace are deleted between two looks at its holds. */
const CHUNK = { entries: 100, objects: 0 };

const KUBERNETES_FINALIZER = /^(orphan|foregroundDeletion|([^/]+\.)?kubernetes\.io\/.*)$/;

export const STRIP_ALL: Policy['finalizers'] = { strip: ['*'], after: 0 };

const namespaceSpec = z.object({ finalizers: z.array(z.string()) });

export interface DeleterOptions {
  readonly cluster: string;
  readonly writer: Writer;
  readonly clock: Clock;
  readonly propagation: Propagation;
  readonly toMeta: ToMeta;
  readonly finalizers: Policy['finalizers'];
  readonly discover: () => Promise<Discovery>;
  /** The unit's Services that an API server calls. Without this, owners alone order the deletes, and none must wait. */
  readonly backends?: readonly Backend[];
  /** An object as it was read for the backup. */
  readonly whole: (meta: ObjectMeta) => KubeObject | undefined;
  readonly differsOnlyInStatus: (meta: ObjectMeta, now: KubeObject) => boolean;
  /** The Namespace around the objects, whose hold stops their deletion. */
  readonly namespace?: ObjectMeta | undefined;
  /** A namespace that is gone, and may be created again if the server refuses to touch what is left stored in it. */
  readonly vanished?: string | undefined;
  /** Shared by the clusters of one unit, so that a hold on one stops them all. */
  readonly held?: ObjectMeta[];
}

/** The writes that take one unit off one cluster. It gathers errors instead of throwing them, and stops at the first. */
export class Deleter {
  /** The objects that a delete may have reached. */
  readonly deleted: ObjectMeta[] = [];
  /** The UIDs of what was seen to go. */
  readonly gone = new Set<string>();
  /** What was found to have gained a hold. Nothing more is written then. */
  readonly held: ObjectMeta[];
  readonly errors: unknown[] = [];
  readonly notes: string[] = [];
  /** What is terminating and not yet gone. */
  left: ObjectMeta[] = [];
  touched = false;
  /** The namespace that was created in place of the vanished one. */
  temporary: ObjectMeta | undefined;
  /** The namespace was looked into before finalizing, and not seen to be empty. */
  isOccupied = false;
  /** The stages that wait for something in `left`. */
  #deferred: readonly Stage[] = [];
  #creating: Promise<void> | undefined;
  readonly #options: DeleterOptions;
  readonly #matchesStrip: (finalizer: string) => boolean;

  constructor(options: DeleterOptions) {
    this.#options = options;
    this.held = options.held ?? [];
    this.#matchesStrip = matcher(options.finalizers.strip);
  }

  get isClear(): boolean {
    return !this.isStopped && this.left.length === 0;
  }

  get isStopped(): boolean {
    return this.errors.length + this.held.length > 0;
  }

  /**
   * Deletes in stages, and gives what must wait for a later call. With `unchanged`, each only if it is as it was read;
   * else the namespace goes as a whole, and each only if it has no hold.
   */
  async delete(metas: readonly ObjectMeta[], unchanged: boolean): Promise<ObjectMeta[]> {
    const { whole, backends, namespace, propagation } = this.#options;
    if (!backends) {
      await this.#deleteStage(metas, unchanged);
      return [];
    }
    const asked = new Set(metas.map(({ uid }) => uid));
    const resumed: Stage[] = this.#deferred.map((stage) => ({
      ...stage,
      objects: stage.objects.filter(({ uid }) => asked.delete(uid)),
    }));
    const stages = stagesOf(
      metas.filter(({ uid }) => asked.has(uid)),
      {
        whole,
        backends,
        isNamespaceNext: !unchanged && namespace !== undefined && !isTerminating(namespace),
        isForeign: (finalizer) => !propagation.ownsFinalizer(finalizer) && !KUBERNETES_FINALIZER.test(finalizer),
        isOverdue: (meta) => this.isOverdue(meta),
      },
    );
    const queue = [...stages, ...resumed];
    for (let stage = queue[0]; stage && !this.isStopped; stage = queue[0]) {
      if (this.left.some(stage.waitsFor) && resumed.indexOf(stage) > 0) await this.release();
      if (this.left.some(stage.waitsFor)) break;
      await this.#deleteStage(stage.objects, unchanged);
      queue.shift();
    }
    this.#deferred = queue;
    return queue.flatMap(({ objects }) => objects);
  }

  /** Dependents go before their owners. */
  async #deleteStage(metas: readonly ObjectMeta[], unchanged: boolean): Promise<void> {
    const ownerUids = ({ owners }: ObjectMeta) => owners?.map(({ uid }) => uid) ?? [];
    const layers = ownersFirst(metas, ({ uid }) => uid, ownerUids).reverse();
    let unchecked = 0;
    for (const some of layers.flatMap((layer) => chunk(layer, CHUNK, () => 0))) {
      if (unchecked >= CHUNK.entries) {
        await this.#checkNamespace();
        unchecked = 0;
      }
      if (this.isStopped) return;
      unchecked += some.length;
      await this.#each(some, async (meta) => this.left.push(...(await this.#deleteGuarded(meta, unchanged))));
    }
  }

  /** Strips the finalizers that are overdue and allowed. What was just deleted or patched gets a moment to go. */
  async release(): Promise<void> {
    if (this.left.some((meta) => this.#strippable(meta).length > 0)) await this.#checkNamespace();
    if (this.isStopped) return;
    await poll(this.#options.clock, async () => {
      const pending = this.left;
      this.left = [];
      await this.#each(pending, async (meta) => {
        try {
          this.left.push(...(await this.#advance(meta)));
        } catch (error) {
          this.left.push(meta);
          if (!isConflict(error)) throw error;
        }
      });
      const mayChange = this.touched || this.left.some((meta) => this.#strippable(meta).length > 0);
      return this.left.length === 0 || this.isStopped || !mayChange;
    });
  }

  /** Deletes a namespace whose known contents are gone, and finalizes it if that is allowed and it is empty. */
  async close(namespace: ObjectMeta): Promise<void> {
    await this.#each([namespace], async () => {
      const [terminating] = await this.#deleteGuarded(namespace, !namespace.temporary);
      if (!terminating) return;
      const mustAdvance = isTerminating(namespace) || this.#options.finalizers.strip.length > 0;
      this.left.push(...(mustAdvance ? await this.#finalize(terminating) : [terminating]));
    });
  }

  /** Whether it has been terminating for too long to expect its controllers to finish. */
  isOverdue(meta: ObjectMeta): boolean {
    const { clock, finalizers } = this.#options;
    const holders = isNamespace(meta) ? this.#ownFinalizers(meta) : (meta.finalizers ?? []);
    const wait = Math.max(finalizers.after, holders.length === 0 ? CONTROLLER_TIME : 0);
    return wait === 0 || clock.now() - (meta.deletedAt ?? Infinity) > wait;
  }

  /** Says by name what holds each object that is left. */
  describeLeft(): string[] {
    const [next] = this.#deferred.flatMap(({ objects }) => objects);
    const waiting =
      next && !this.isStopped ? [`${describeObject(next)} goes later, since what is terminating may need it.`] : [];
    const held = this.left.map((meta) => {
      const holders = meta.finalizers?.join(', ') || (isNamespace(meta) ? 'kubernetes' : 'its grace period');
      return `${describeObject(meta)} is terminating, kept by ${holders}.`;
    });
    return [...held, ...waiting];
  }

  #ownFinalizers({ finalizers = [] }: ObjectMeta): string[] {
    return finalizers.filter((finalizer) => finalizer !== 'kubernetes');
  }

  #mayStrip(finalizer: string): boolean {
    return this.#matchesStrip(finalizer) && !this.#options.propagation.ownsFinalizer(finalizer);
  }

  #strippable(meta: ObjectMeta): string[] {
    return this.isOverdue(meta) ? (meta.finalizers ?? []).filter((finalizer) => this.#mayStrip(finalizer)) : [];
  }

  #stopFor(held: ObjectMeta): void {
    if (!this.held.some(({ uid }) => uid === held.uid)) this.held.push(held);
  }

  async #each(metas: readonly ObjectMeta[], act: (meta: ObjectMeta) => Promise<unknown>): Promise<void> {
    for (const result of await Promise.allSettled(metas.map(act))) {
      if (result.status === 'rejected') this.errors.push(result.reason);
    }
  }

  async #write<T>(send: () => Promise<T>, onEffect?: () => void): Promise<T> {
    const mayHaveTakenEffect = () => {
      this.touched = true;
      onEffect?.();
    };
    try {
      const result = await send();
      mayHaveTakenEffect();
      return result;
    } catch (error) {
      if (!isRefusal(error)) mayHaveTakenEffect();
      throw error;
    }
  }

  /** A server refuses to patch an object whose namespace is gone and, under any admission policy, to delete it. */
  async #writeInNamespace<T>(send: () => Promise<T>, onEffect?: () => void): Promise<T> {
    const { vanished, clock } = this.#options;
    const write = () => this.#write(send, onEffect);
    try {
      return await write();
    } catch (error) {
      if (vanished === undefined || !lacksNamespace(error)) throw error;
      this.#creating ??= this.#createTemporary(vanished);
    }
    await this.#creating;
    return retryBriefly(clock, write, lacksNamespace);
  }

  async #createTemporary(name: string): Promise<void> {
    const { writer, cluster, propagation } = this.#options;
    const labels = { [TEMPORARY]: 'true', [propagation.skipLabel]: 'true' };
    const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
    this.temporary = this.#options.toMeta(
      cluster,
      NAMESPACES,
      await this.#write(() => writer.create(NAMESPACES, undefined, manifest)),
    );
  }

  #remainsOf(meta: ObjectMeta, remains: Remains): ObjectMeta[] {
    if (remains.state === 'gone') this.gone.add(meta.uid);
    return remains.state === 'gone' ? [] : [this.#options.toMeta(meta.cluster, meta.resource, remains.object)];
  }

  async #checkNamespace(): Promise<void> {
    const { namespace, toMeta } = this.#options;
    await this.#each(namespace ? [namespace] : [], async (known) => {
      const now = await this.#look(known);
      const meta = now && toMeta(known.cluster, NAMESPACES, now);
      if (meta?.hold) this.#stopFor(meta);
    });
  }

  /**
   * An owner's controller rewrites its status as soon as a dependent goes, and would do so again in every run. No rule
   * reads a status, so that change alone does not stop the delete.
   */
  async #deleteGuarded(meta: ObjectMeta, unchanged: boolean, attempt = 1): Promise<ObjectMeta[]> {
    try {
      return await this.#deleteOne(meta);
    } catch (error) {
      if (!isConflict(error) || attempt >= MAX_DELETES) throw error;
      const now = await readObject(this.#options.writer, meta, true);
      // Another run's delete, which came first, is a conflict too.
      if (!now) return this.#remainsOf(meta, { state: 'gone' });
      if (now.metadata.uid !== meta.uid) throw error;
      const fresh = this.#options.toMeta(meta.cluster, meta.resource, now);
      if (fresh.hold) {
        this.#stopFor(fresh);
        return [];
      }
      if (isTerminating(fresh)) return [fresh];
      if (this.held.length > 0) return [];
      if (unchanged && !this.#options.differsOnlyInStatus(meta, now)) throw error;
      return this.#deleteGuarded(fresh, unchanged, attempt + 1);
    }
  }

  async #deleteOne(meta: ObjectMeta): Promise<ObjectMeta[]> {
    if (isTerminating(meta)) return [meta];
    const guard = { uid: meta.uid, resourceVersion: meta.resourceVersion };
    const send = () => this.#options.writer.delete(meta, guard);
    return this.#remainsOf(meta, await this.#writeInNamespace(send, () => this.deleted.push(meta)));
  }

  /** The object as it is now, or undefined once it is gone. */
  async #look(meta: ObjectMeta, whole = false) {
    const object = await readObject(this.#options.writer, meta, whole);
    if (object?.metadata.uid !== meta.uid) this.gone.add(meta.uid);
    return object?.metadata.uid === meta.uid ? object : undefined;
  }

  /** Looks at a terminating object again and strips what may be stripped. Returns what is left of it. */
  async #advance(known: ObjectMeta): Promise<ObjectMeta[]> {
    const object = await this.#look(known);
    if (!object) return [];
    const meta = this.#options.toMeta(known.cluster, known.resource, object);
    const strip = this.#strippable(meta);
    if (meta.hold) this.#stopFor(meta);
    if (strip.length === 0 || this.held.length > 0) return [meta];
    const kept = (meta.finalizers ?? []).filter((finalizer) => !strip.includes(finalizer));
    const { uid, resourceVersion } = meta;
    const send = () => this.#options.writer.setFinalizers(meta, { uid, resourceVersion }, kept);
    const remains = await this.#writeInNamespace(send);
    this.notes.push(`Stripped ${strip.join(', ')} from ${describeObject(meta)}.`);
    return this.#remainsOf(meta, remains);
  }

  async #finalize(known: ObjectMeta): Promise<ObjectMeta[]> {
    const { writer } = this.#options;
    const specFinalizers = (spec: unknown) => namespaceSpec.safeParse(spec).data?.finalizers ?? [];
    const before = await this.#look(known, true);
    if (!before) return [];
    const mayStrip = specFinalizers(before.spec).some((name) => this.#mayStrip(name));
    // With its spec already cleared, the last finalizer in its metadata is all that keeps the namespace.
    const isEmpty = (mayStrip || this.#strippable(known).length > 0) && (await this.#becomesEmpty(known.name));
    if (isEmpty && (await this.#advance(known)).length === 0) return [];

    const object = isEmpty ? await this.#look(known, true) : before;
    if (!object) return [];
    const meta = this.#options.toMeta(known.cluster, NAMESPACES, object);
    if (meta.hold) {
      this.#stopFor(meta);
      return [];
    }
    const kept = specFinalizers(object.spec).filter((name) => !(isEmpty && this.#mayStrip(name)));
    if (isEmpty && mayStrip && this.held.length === 0) {
      // The namespace controller may be finishing at the same moment, which serves as well.
      const remains = await this.#write(() => writer.finalize(object, kept)).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
      if (remains?.state === 'gone') return this.#remainsOf(meta, remains);
    }
    return [{ ...meta, finalizers: [...(meta.finalizers ?? []), ...kept] }];
  }

  async #becomesEmpty(namespace: string): Promise<boolean> {
    const { writer, clock, discover } = this.#options;
    const obstacles = await obstaclesToFinalizing(namespace, writer, await discover(), clock);
    this.isOccupied = obstacles.length > 0;
    if (this.isOccupied) this.notes.push(`Namespace ${namespace} was not finalized: ${obstacles.join('; ')}.`);
    return !this.isOccupied;
  }
}
