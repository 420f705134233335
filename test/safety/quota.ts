import type { Policy } from '../../core/model/policy.ts';
import type { Report } from '../../core/model/report.ts';
import { type Entry, isTerminating } from './model/server.ts';
import { isWhole, type Observed, type SavedUnit } from './observed.ts';
import type { Oracle } from './oracle.ts';
import { idOf, type Origin, placeOf } from './origin.ts';

/** `maxPercent` lets fewer than this many go, whatever their share. */
const SMALLEST_SHARE = 5;

const shareOf = (what: 'namespaces' | 'roots', origin: Origin | undefined) =>
  `${origin?.isDeclared ? 'declared ' : ''}${what}`;

function isUnderWay(unit: SavedUnit): boolean {
  const onHub = unit.objects.filter(({ cluster, object }) => cluster === 'hub' && object.kind !== 'Work');
  const namespaces = onHub.filter(({ object }) => isWhole(unit) && object.kind === 'Namespace');
  const leading = [namespaces, onHub].find(({ length }) => length > 0);
  return leading?.every(({ object }) => object.metadata.deletionTimestamp) ?? false;
}

/** The hub objects of a unit that nothing owns, without the anchors that own nothing. */
function rootsOf({ objects }: SavedUnit): string[] {
  const onHub = objects.flatMap(({ cluster, object }) =>
    cluster === 'hub' && object.kind !== 'Work' ? object.metadata : [],
  );
  const owners = new Set(onHub.flatMap(({ ownerReferences = [] }) => ownerReferences.map(({ uid }) => uid)));
  return onHub
    .filter(
      ({ name, uid, ownerReferences }) => !ownerReferences?.length && (owners.has(uid) || !name.startsWith('anchor-')),
    )
    .map(({ uid }) => uid);
}

/** Counts the deletes that really took effect, over all runs, against the limits. It never reads the ledger. */
export class Quota {
  /** The keys of units. */
  readonly approved = new Set<string>();
  readonly #oracle: Oracle;
  /** By UID or by the name of a namespace, the run that first touched its unit. */
  readonly #begun = new Map<string, Observed>();
  /** By what is counted, the run that last counted each. */
  readonly #counted = new Map<string, Map<string, Observed>>();
  /** All that each full run can have counted. */
  readonly #totals = new Map<Observed, Map<string, Set<string>>>();
  /** When a person last swept each project by name. Any run may finish what that one reserved, whatever its share. */
  readonly #named = new Map<string, number>();
  /** The hub's namespaces that each run can have seen terminating. They may be gone by the time of its backup. */
  readonly #closing = new Map<Observed, Set<string>>();
  #hasFullRunEnded = false;

  constructor(oracle: Oracle) {
    this.#oracle = oracle;
  }

  /** Called at the start of a run, and after each change during it. */
  observe(run: Observed, { maxPercent }: Policy['limits']): void {
    const { apply, trigger, projects = [] } = run.request;
    if (apply && trigger === 'manual') for (const project of projects) this.#named.set(project, run.startedAt);
    const namespaces = this.#oracle
      .inSight()
      .filter(({ kind, server }) => kind === 'Namespace' && server.name === 'hub');
    const closing = new Set(namespaces.filter(isTerminating).map(({ name }) => name));
    this.#closing.set(run, closing.union(this.#closing.get(run) ?? closing));
    if (run.request.projects || maxPercent === 100) return;
    const totals = this.#totals.get(run) ?? new Map<string, Set<string>>();
    this.#totals.set(run, totals);
    const add = (share: string, id: string) => totals.set(share, (totals.get(share) ?? new Set<string>()).add(id));
    for (const entry of this.#oracle.inSight()) {
      const origin = entry.origin as Origin;
      const isRoot = !['namespace', 'content', 'outsider'].includes(origin.role) && this.#oracle.isRoot(entry);
      if (isRoot) add(shareOf('roots', origin), idOf(origin));
      if (!['claim', 'record', 'tenant', 'outsider'].includes(origin.role))
        add(shareOf('namespaces', origin), placeOf(origin));
    }
  }

  end(run: Observed, report: Report | undefined): void {
    const isSound =
      report?.errors.length === 0 &&
      !report.paused &&
      !run.isMisled &&
      !report.halts.some(({ limit }) => limit === 'witness');
    if (!run.request.projects && isSound) this.#hasFullRunEnded = true;
  }

  /** Gives the first run that sent this unit a delete which may have taken effect. */
  touch(run: Observed, unit: SavedUnit): Observed {
    const parts = [...unit.objects.map(({ object }) => object.metadata.uid), ...(isWhole(unit) ? [unit.key] : [])];
    const first = parts.map((part) => this.#begun.get(part)).find(Boolean) ?? run;
    for (const part of parts) this.#begun.set(part, first);
    return first;
  }

  /**
   * Tells which limit this delete passes, and whether it does so only through objects that no survey had shown. A unit
   * counts in the first run to touch it.
   */
  count(run: Observed, entry: Entry, unit: SavedUnit, limits: Policy['limits']) {
    if (this.touch(run, unit) !== run || isUnderWay(unit) || this.approved.has(unit.key)) return undefined;
    if (isWhole(unit) && this.#closing.get(run)?.has(unit.key)) return undefined;

    const add = (what: string, ids: readonly string[], counts = (_: Observed) => true) => {
      const counted = this.#counted.get(what) ?? new Map<string, Observed>();
      this.#counted.set(what, counted);
      for (const id of ids) counted.set(id, run);
      const isRecent = (other: Observed) => run.startedAt - other.startedAt < limits.window && counts(other);
      return ids.length === 0 ? 0 : [...counted.values()].filter(isRecent).length;
    };
    const objects = entry.kind === 'Namespace' || entry.kind === 'Work' ? [] : [idOf(entry)];
    const namespaces = isWhole(unit) ? [unit.key] : [];
    const isSignal = ({ request }: Observed) => request.trigger === 'signal';
    const share = shareOf(isWhole(unit) ? 'namespaces' : 'roots', entry.origin);
    const isNamed = run.startedAt - (this.#named.get(entry.origin?.project ?? '') ?? -Infinity) < limits.window;
    const part = add(`share of ${share}`, isNamed ? [] : isWhole(unit) ? namespaces : rootsOf(unit), (other) =>
      isSignal(run) ? isSignal(other) : other === run,
    );
    const totals = isSignal(run) && this.#hasFullRunEnded ? [...this.#totals.values()] : [this.#totals.get(run)];
    const whole = Math.max(...totals.map((each) => (each ? (each.get(share)?.size ?? 0) : Infinity)));
    const passed = Object.entries({
      maxNamespaces: add('namespaces', namespaces) > limits.maxNamespaces,
      maxObjects: add('surveyed objects', run.surveyed(entry) ? objects : []) > limits.maxObjects,
      maxPercent: limits.maxPercent < 100 && part >= SMALLEST_SHARE && part * 100 > limits.maxPercent * whole,
    }).find(([, isPassed]) => isPassed);
    const isOver = add('objects', objects) > limits.maxObjects;
    if (passed) return { limit: passed[0], isUnsurveyed: false };
    return isOver ? { limit: 'maxObjects', isUnsurveyed: true } : undefined;
  }
}
