import type { Discovery, Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import type { KubeObject } from '../../model/kubernetes.ts';
import type { Policy } from '../../model/policy.ts';
import type { Action } from '../../model/report.ts';
import type { Clock } from '../context.ts';
import { blindSpots, type Coverage, describeGap, isOffLimits } from '../coverage.ts';
import { HUB, type Item, isShell, isTerminating, isWork, onHub, unique } from '../item.ts';
import { waitBriefly } from '../patience.ts';
import { isConflict, isRefusal } from '../refusals.ts';
import { idsOf, type Subject } from '../unit.ts';
import { Clearing } from './clearing.ts';
import type { Outcome } from './outcome.ts';
import type { Proof } from './prove.ts';
import { Tracking } from './tracking.ts';

/** A unit that was read whole, saved and then proven again. Nothing else can be deleted. */
export interface Condemned {
  readonly subject: Subject;
  readonly proof: (Proof & { readonly verdict: 'stranded' }) | 'deletion-begun';
  readonly whole: (item: Item) => KubeObject;
}

export interface Site {
  readonly sight: Pick<Coverage, 'hubKinds' | 'gaps'>;
  readonly clock: Clock;
  readonly finalizers: Policy['finalizers'];
  cluster(name: string): Writer;
  discover(name: string): Promise<Discovery>;
}

async function filterAsync<T>(things: readonly T[], test: (thing: T) => Promise<boolean>): Promise<T[]> {
  const passed = await Promise.all(things.map(test));
  return things.filter((_, index) => passed[index]);
}

/** Takes one unit off all its clusters, each at its own pace. */
export class Demolition {
  readonly #subject: Subject;
  readonly #site: Site;
  readonly #isFinishing: boolean;
  readonly #whole: Condemned['whole'];
  readonly #clearings = new Map<string, Clearing>();
  /** By cluster. */
  readonly #shells: Map<string, Item>;
  /** What was neither deleted nor seen to go: Karmada's to clean, or a namespace that must stay for now. */
  readonly #standing: Set<Item>;

  constructor({ subject, proof, whole }: Condemned, site: Site) {
    this.#whole = whole;
    this.#subject = subject;
    this.#site = site;
    this.#isFinishing = proof === 'deletion-begun';
    this.#shells = new Map(subject.items.filter(isShell).map((shell) => [shell.cluster, shell]));
    this.#standing = new Set(subject.items);
  }

  /** The objects that a delete may have reached. */
  get deleted(): Item[] {
    return this.#all.flatMap(({ deleted }) => deleted);
  }

  get hasFailed(): boolean {
    return this.#all.some(({ errors }) => errors.length > 0);
  }

  /** Step 3. In a namespace that stays, an object must be unchanged, since operators adopt objects in place. */
  async deleteObjects(): Promise<void> {
    const tracking = this.#track();
    await this.#deleteWhere(async (item) => {
      return !isWork(item) && (onHub(item) || this.#isFinishing || tracking.isUntracked(item));
    });
  }

  /** Step 4. */
  async releaseObjects(): Promise<void> {
    await this.#onEachCluster((clearing) => clearing.release());
  }

  /**
   * Deletes the Works and copies that Karmada will not, now that their hub objects are gone. A Work cannot be put back,
   * so this follows a proof made after those deletes. Returns whether there were any.
   */
  async deleteAbandoned(): Promise<boolean> {
    if (this.hasFailed || [...this.#standing].every(isShell)) return false;
    const tracking = this.#track();
    const before = this.deleted.length;
    await this.#deleteWhere(async (item) =>
      isWork(item)
        ? Boolean(item.cargo?.binding) && tracking.isAbandoned(item)
        : !onHub(item) && tracking.isUntracked(item),
    );
    if (this.deleted.length === before) return false;
    await this.releaseObjects();
    return true;
  }

  /** Step 5. Deleting the hub's namespace deletes it on every member, so all of them must have been seen. */
  async deleteNamespaces(): Promise<void> {
    const { gaps } = this.#site.sight;
    const sawAll = gaps.length === 0 && !this.hasFailed;
    const tracking = this.#track();
    await this.#onEachCluster(async (clearing, cluster) => {
      const shell = this.#shells.get(cluster);
      if (!clearing.isClear) return;
      if (cluster === HUB && sawAll && !this.#isFinishing) {
        const carriers = this.#subject.items.filter((item) => isWork(item) && !item.cargo?.binding);
        await this.#delete(clearing, await filterAsync(carriers, (work) => tracking.isAbandoned(work)));
      }
      if (!shell || !(await this.#mayClose(shell, sawAll, tracking))) return;
      this.#standing.delete(shell);
      await clearing.close(shell);
    });
  }

  /** Gives Karmada a moment to clear the members of what was just deleted on the hub. */
  async watchMembers(): Promise<void> {
    const isExpected = this.#clearings.get(HUB)?.touched && this.#clearings.get(HUB)?.isClear;
    if (!isExpected) return;
    const watch = async ([cluster, copies]: [string, Item[]]) => {
      const writer = this.#site.cluster(cluster);
      await waitBriefly(this.#site.clock, async () => {
        for (const copy of copies.filter((each) => this.#standing.has(each))) {
          const found = await writer.get(copy);
          if (found.state === 'unknown') return true;
          if (found.state === 'present' && found.object.metadata.uid === copy.uid) return false;
          this.#standing.delete(copy);
        }
        return true;
      });
    };
    const copies = [...this.#standing].filter((item) => !onHub(item) && item.managed && !isShell(item));
    await Promise.all([...Map.groupBy(copies, ({ cluster }) => cluster)].map(watch));
  }

  /** `isStopped` tells that requests were given up on purpose, which is no failure of the unit's. */
  outcome(isStopped: boolean): Omit<Outcome, 'key'> {
    const errors = this.#all.flatMap((clearing) => clearing.errors).filter((error) => !isStopped || isRefusal(error));
    // A namespace that was just deleted is empty, and Kubernetes finishes it by itself.
    const lingering = this.#all.filter((clearing) => !this.#isOnlyClosing(clearing));
    const left = lingering.flatMap((clearing) => clearing.left);
    const standing = [...this.#standing].filter((item) => !isWork(item));
    const unseen = blindSpots(this.#site.sight.gaps, this.#subject.unit, idsOf(this.#subject));
    const servedBy = unique([...left, ...standing].filter((item) => !onHub(item)).map(({ cluster }) => cluster));
    const touched = this.#all.some((clearing) => clearing.touched);

    let action: Action = 'removed';
    if (left.length + standing.length + unseen.length > 0 || this.hasFailed) action = 'removing';
    if (lingering.some((clearing) => clearing.left.some((item) => clearing.isOverdue(item)))) action = 'blocked';
    if (errors.length > 0)
      action = errors.every((error) => isRefusal(error) && !isConflict(error)) ? 'blocked' : 'failed';
    const notes = [
      ...unique(errors.map(describeError)),
      ...lingering.flatMap((clearing) => clearing.describeLeft()),
      ...this.#all.flatMap((clearing) => clearing.notes),
      ...unique(unseen.map((gap) => `It is not done until ${describeGap(gap)} can be checked.`)),
    ];
    const terminating = new Map(left.map((item) => [item.uid, item]));
    const items = this.#subject.items.map((item) => terminating.get(item.uid) ?? item);
    return { action, notes, touched, items, servedBy };
  }

  get #all(): Clearing[] {
    return [...this.#clearings.values()];
  }

  #isOnlyClosing({ left, deleted, isOccupied }: Clearing): boolean {
    const isPlainShell = (item: Item) =>
      isShell(item) && (item.finalizers ?? []).every((name) => name === 'kubernetes');
    return !isOccupied && deleted.some(isShell) && left.every(isPlainShell);
  }

  #track(): Tracking {
    const { items } = this.#subject;
    const left = new Set(this.#all.flatMap((clearing) => clearing.left.map(({ uid }) => uid)));
    const remains = (item: Item) => isShell(item) || isWork(item) || this.#standing.has(item) || left.has(item.uid);
    return new Tracking(this.#site.cluster(HUB), this.#site.sight, items.filter(remains));
  }

  async #deleteWhere(isOurs: (item: Item) => Promise<boolean>): Promise<void> {
    await this.#onEachCluster(async (clearing, cluster) => {
      const items = [...this.#standing].filter((item) => item.cluster === cluster && !isShell(item));
      await this.#delete(clearing, await filterAsync(items, isOurs));
    });
  }

  async #delete(clearing: Clearing, items: readonly Item[]): Promise<void> {
    await clearing.delete(items, this.#subject.unit !== 'namespace');
    if (clearing.errors.length === 0) for (const item of items) this.#standing.delete(item);
    // A deleted Work is Karmada's to finish.
    clearing.left = clearing.left.filter((item) => !isWork(item));
  }

  async #mayClose(shell: Item, sawAll: boolean, tracking: Tracking): Promise<boolean> {
    if (this.#isFinishing || (onHub(shell) && isTerminating(shell))) return true;
    // A scaffold was never propagated, so no member loses anything with it.
    if (onHub(shell)) return shell.scaffold ? !this.#site.sight.gaps.some(onHub) : sawAll;
    const { cluster } = shell;
    const hasGap = this.#site.sight.gaps.some((gap) => gap.cluster === cluster || onHub(gap));
    const holdsCopies = [...this.#standing].some((item) => item.cluster === cluster && !isShell(item));
    return !hasGap && !holdsCopies && (shell.scaffold === true || tracking.isUntracked(shell));
  }

  async #onEachCluster(act: (clearing: Clearing, cluster: string) => Promise<void>): Promise<void> {
    const { sight, clock, finalizers } = this.#site;
    const { unit, namespace } = this.#subject;
    const actOn = async (cluster: string) => {
      const writer = this.#site.cluster(cluster);
      const discover = () => this.#site.discover(cluster);
      const vanished = unit === 'namespace' && !this.#shells.has(cluster) ? namespace : undefined;
      const clearing =
        this.#clearings.get(cluster) ??
        new Clearing({ cluster, writer, clock, finalizers, discover, whole: this.#whole, vanished });
      this.#clearings.set(cluster, clearing);
      await act(clearing, cluster).catch((error: unknown) => clearing.errors.push(error));
      if (vanished === undefined || !clearing.scaffold) return;
      this.#shells.set(cluster, clearing.scaffold);
      this.#standing.add(clearing.scaffold);
    };
    const clusters = unique(this.#subject.items.map(({ cluster }) => cluster));
    await Promise.all(clusters.filter((cluster) => !isOffLimits(sight.gaps, cluster)).map(actOn));
  }
}

function describeError(error: unknown): string {
  return `${messageOf(error)}${isConflict(error) ? ' It changed after it was read; the next run judges it again.' : ''}`;
}
