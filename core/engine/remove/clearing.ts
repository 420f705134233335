import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Discovery, Remains, Writer } from '../../kube/types.ts';
import { matcher } from '../../model/globs.ts';
import { type KubeObject, NAMESPACES } from '../../model/kubernetes.ts';
import { SCAFFOLD } from '../../model/labels.ts';
import type { Policy } from '../../model/policy.ts';
import { isKarmadaFinalizer, SKIP_PROPAGATION_LABEL } from '../../propagation/karmada.ts';
import type { Clock } from '../context.ts';
import { describeItem, type Item, isShell, isTerminating, toItem } from '../item.ts';
import { ownersFirst } from '../layers.ts';
import { retryBriefly, waitBriefly } from '../patience.ts';
import { isConflict, isRefusal, lacksNamespace } from '../refusals.ts';
import { obstaclesToFinalizing } from './emptiness.ts';

/** The namespace controller, or a kubelet that is stopping a Pod, takes its time however low `finalizers.after` is. */
const CONTROLLER_PATIENCE = 5 * 60 * 1000;

/** How often a delete is sent to an object whose status keeps changing. */
const MAX_DELETES = 5;

export const STRIP_ALL: Policy['finalizers'] = { strip: ['*'], after: 0 };

const namespaceSpec = z.object({ finalizers: z.array(z.string()) });

function differsOnlyInStatus(before: KubeObject, now: KubeObject): boolean {
  const rest = (object: KubeObject) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: undefined, managedFields: undefined },
    status: undefined,
  });
  return now.status !== undefined && isDeepStrictEqual(rest(before), rest(now));
}

export interface ClearingOptions {
  readonly cluster: string;
  readonly writer: Writer;
  readonly clock: Clock;
  readonly finalizers: Policy['finalizers'];
  readonly discover: () => Promise<Discovery>;
  /** An object as it was read for the backup. */
  readonly whole: (item: Item) => KubeObject | undefined;
  /** A namespace that is gone, and may be created again if the server refuses to touch what is left stored in it. */
  readonly vanished?: string | undefined;
}

/** The writes that take one unit off one cluster. It gathers errors instead of throwing them, and stops at the first. */
export class Clearing {
  /** The objects that a delete may have reached. */
  readonly deleted: Item[] = [];
  readonly errors: unknown[] = [];
  readonly notes: string[] = [];
  /** What is terminating and not yet gone. */
  left: Item[] = [];
  touched = false;
  /** The namespace that was created in place of the vanished one. */
  scaffold: Item | undefined;
  /** The namespace was looked into before finalizing, and not seen to be empty. */
  isOccupied = false;
  #scaffolding: Promise<void> | undefined;
  readonly #options: ClearingOptions;
  readonly #matchesStrip: (finalizer: string) => boolean;

  constructor(options: ClearingOptions) {
    this.#options = options;
    this.#matchesStrip = matcher(options.finalizers.strip);
  }

  get isClear(): boolean {
    return this.errors.length === 0 && this.left.length === 0;
  }

  /** Deletes dependents before their owners. With `unchanged`, only if each is still as it was read. */
  async delete(items: readonly Item[], unchanged: boolean): Promise<void> {
    const ownerUids = ({ owners }: Item) => owners?.map(({ uid }) => uid) ?? [];
    for (const layer of ownersFirst(items, ({ uid }) => uid, ownerUids).reverse()) {
      if (this.errors.length > 0) return;
      await this.#each(layer, async (item) =>
        this.left.push(...(await (unchanged ? this.#deleteUnchanged(item) : this.#deleteOne(item)))),
      );
    }
  }

  /** Strips the finalizers that are overdue and allowed. What was just deleted or patched gets a moment to go. */
  async release(): Promise<void> {
    if (this.errors.length > 0) return;
    await waitBriefly(this.#options.clock, async () => {
      const pending = this.left;
      this.left = [];
      await this.#each(pending, async (item) => {
        try {
          this.left.push(...(await this.#advance(item)));
        } catch (error) {
          this.left.push(item);
          if (!isConflict(error)) throw error;
        }
      });
      const mayChange = this.touched || this.left.some((item) => this.#strippable(item).length > 0);
      return this.left.length === 0 || this.errors.length > 0 || !mayChange;
    });
  }

  /** Deletes a namespace whose known contents are gone, and finalizes it if that is allowed and it is empty. */
  async close(shell: Item): Promise<void> {
    await this.#each([shell], async () => {
      const [terminating] = await this.#deleteOne(shell);
      if (!terminating) return;
      const mustAdvance = isTerminating(shell) || this.#options.finalizers.strip.length > 0;
      this.left.push(...(mustAdvance ? await this.#finalize(terminating) : [terminating]));
    });
  }

  /** Whether it has been terminating for too long to expect its controllers to finish. */
  isOverdue(item: Item): boolean {
    const { clock, finalizers } = this.#options;
    const holders = isShell(item) ? this.#ownFinalizers(item) : (item.finalizers ?? []);
    const patience = Math.max(finalizers.after, holders.length === 0 ? CONTROLLER_PATIENCE : 0);
    return patience === 0 || clock.now() - (item.deletedAt ?? Infinity) > patience;
  }

  /** Says by name what holds each object that is left. */
  describeLeft(): string[] {
    return this.left.map((item) => {
      const holders = item.finalizers?.join(', ') || (isShell(item) ? 'kubernetes' : 'its grace period');
      return `${describeItem(item)} is terminating, held by ${holders}.`;
    });
  }

  #ownFinalizers({ finalizers = [] }: Item): string[] {
    return finalizers.filter((finalizer) => finalizer !== 'kubernetes');
  }

  #mayStrip(finalizer: string): boolean {
    return this.#matchesStrip(finalizer) && !isKarmadaFinalizer(finalizer);
  }

  #strippable(item: Item): string[] {
    return this.isOverdue(item) ? (item.finalizers ?? []).filter((finalizer) => this.#mayStrip(finalizer)) : [];
  }

  async #each(items: readonly Item[], act: (item: Item) => Promise<unknown>): Promise<void> {
    for (const result of await Promise.allSettled(items.map(act))) {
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
      this.#scaffolding ??= this.#createScaffold(vanished);
    }
    await this.#scaffolding;
    return retryBriefly(clock, write, lacksNamespace);
  }

  async #createScaffold(name: string): Promise<void> {
    const { writer, cluster } = this.#options;
    const labels = { [SCAFFOLD]: 'true', [SKIP_PROPAGATION_LABEL]: 'true' };
    const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
    this.scaffold = toItem(
      cluster,
      NAMESPACES,
      await this.#write(() => writer.create(NAMESPACES, undefined, manifest)),
    );
  }

  #remainsOf(item: Item, remains: Remains): Item[] {
    return remains.state === 'gone' ? [] : [toItem(item.cluster, item.resource, remains.object)];
  }

  /**
   * An owner's controller rewrites its status as soon as a dependent goes, and would do so again in every run. No rule
   * reads a status, so that change alone does not stop the delete.
   */
  async #deleteUnchanged(item: Item, version = item.resourceVersion, attempt = 1): Promise<Item[]> {
    try {
      return await this.#deleteOne(item, version);
    } catch (error) {
      const before = isConflict(error) && attempt < MAX_DELETES && this.#options.whole(item);
      const now = before && (await this.#look(item, true));
      if (!before || !now || !differsOnlyInStatus(before, now)) throw error;
      return this.#deleteUnchanged(item, now.metadata.resourceVersion, attempt + 1);
    }
  }

  async #deleteOne(item: Item, resourceVersion?: string): Promise<Item[]> {
    if (isTerminating(item)) return [item];
    const guard = { uid: item.uid, resourceVersion };
    const send = () => this.#options.writer.delete(item, guard);
    return this.#remainsOf(item, await this.#writeInNamespace(send, () => this.deleted.push(item)));
  }

  /** The object as it is now, or undefined once it is gone. */
  async #look(item: Item, whole = false) {
    const found = await this.#options.writer.get(item, { whole });
    if (found.state === 'unknown') throw new Error(found.why);
    return found.state === 'present' && found.object.metadata.uid === item.uid ? found.object : undefined;
  }

  /** Looks at a terminating object again and strips what may be stripped. Returns what is left of it. */
  async #advance(known: Item): Promise<Item[]> {
    const object = await this.#look(known);
    if (!object) return [];
    const item = toItem(known.cluster, known.resource, object);
    const strip = this.#strippable(item);
    if (strip.length === 0 || item.hold) return [item];
    const kept = (item.finalizers ?? []).filter((finalizer) => !strip.includes(finalizer));
    const { uid, resourceVersion } = item;
    const send = () => this.#options.writer.setFinalizers(item, { uid, resourceVersion }, kept);
    const remains = await this.#writeInNamespace(send);
    this.notes.push(`Stripped ${strip.join(', ')} from ${describeItem(item)}.`);
    return this.#remainsOf(item, remains);
  }

  async #finalize(known: Item): Promise<Item[]> {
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
    const kept = specFinalizers(object.spec).filter((name) => !(isEmpty && this.#mayStrip(name)));
    if (isEmpty && mayStrip) {
      // The namespace controller may be finishing at the same moment, which serves as well.
      const remains = await this.#write(() => writer.finalize(object, kept)).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
      if (remains?.state === 'gone') return [];
    }
    const item = toItem(known.cluster, NAMESPACES, object);
    return [{ ...item, finalizers: [...(item.finalizers ?? []), ...kept] }];
  }

  async #becomesEmpty(namespace: string): Promise<boolean> {
    const { writer, clock, discover } = this.#options;
    const obstacles = await obstaclesToFinalizing(namespace, writer, await discover(), clock);
    this.isOccupied = obstacles.length > 0;
    if (this.isOccupied) this.notes.push(`Namespace ${namespace} was not finalized: ${obstacles.join('; ')}.`);
    return !this.isOccupied;
  }
}
