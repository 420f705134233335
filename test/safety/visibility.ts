import type { Report } from '../../core/model/report.ts';
import { parentsOf } from './model/controllers.ts';
import type { Platform } from './model/platform.ts';
import { type Entry, ownersOf } from './model/server.ts';
import type { Exchange, Moment, Observed } from './observed.ts';
import type { Oracle } from './oracle.ts';

/** A look is repeated once it is 30 s old. The rest is for the time that the look and the backup take. */
const OLDEST_LOOK = 60_000;

export type Blindness = 'late' | 'unlisted kind' | 'unreachable member' | 'unchecked member';

/** A delete must rest on a look that began within these bounds. */
export interface Bounds {
  readonly from: Moment;
  readonly to: Moment;
  readonly isTree?: boolean;
}

const ownershipsOf = (entry: Entry) => ownersOf(entry).map(({ kind }) => `${kind} owns ${entry.kind}`);

const holdOf = ({ uid, heldSince }: Entry) => `${uid} held since ${heldSince}`;

/** Tells why a run could not know of one object, from the requests that would have shown it. */
export class Visibility {
  readonly #platform: Platform;
  readonly #oracle: Oracle;
  /** Which kinds own which, and which holds there are, as finished runs have seen it. */
  readonly #known = new Set<string>();
  readonly #knownAtStart = new Map<Observed, ReadonlySet<string>>();

  constructor(platform: Platform, oracle: Oracle) {
    this.#platform = platform;
    this.#oracle = oracle;
  }

  begin(run: Observed): void {
    this.#knownAtStart.set(run, new Set(this.#known));
  }

  end(run: Observed, report: Report | undefined): void {
    if (report) this.#noteHolds(run, report);
    if (report?.outcome !== 'complete' || run.request.projects) return;
    for (const entry of this.#platform.hub.all()) {
      const news = entry.origin?.role === 'mirror' ? ownershipsOf(entry).filter((each) => !this.#known.has(each)) : [];
      if (news.length > 0 && run.surveyed(entry)) for (const each of news) this.#known.add(each);
    }
  }

  /** Whether a run that ended before this one began has seen the object's hold. */
  isHoldKnown(run: Observed, entry: Entry): boolean {
    return this.#knownAtStart.get(run)?.has(holdOf(entry)) ?? false;
  }

  /** A run that could write to the store has seen a hold if it reports it, or if it surveyed the whole hub with it. */
  #noteHolds(run: Observed, { errors, findings }: Report): void {
    if (!run.planned || errors.some(({ cause }) => cause === 'store' || cause === 'stopped')) return;
    const sawAll = !run.request.projects && !errors.some(({ cause }) => cause === 'hub');
    for (const entry of this.#oracle.inSight()) {
      const { heldSince, uid } = entry;
      const lead = this.#oracle.lead(entry);
      // A copy's hold that its hub object has too is the hub's, and ends with that.
      if (!heldSince || (lead !== entry && lead.heldSince)) continue;
      const isShown = ({ outcome, revision }: Exchange) => outcome === 'answered' && revision >= heldSince;
      const isReported = findings.some(
        ({ action, objects }) => action === 'held' && objects.some((each) => each.uid === uid),
      );
      if ((isReported || sawAll) && run.looksAt(entry, sawAll ? run.planned : run.now).some(isShown))
        this.#known.add(holdOf(entry));
    }
  }

  /** Why it missed that the object is there, or has changed. An object is also missed when an owner that links it is. */
  explain(run: Observed, entry: Entry, bounds: Bounds, changedAt = 0): Blindness | undefined {
    const own = this.#explain(run, entry, bounds, Math.max(entry.arrived, changedAt));
    if (own) return own;
    const lead = this.#oracle.lead(entry);
    const links = lead === entry ? parentsOf(entry) : [lead];
    return links.map((link) => this.explain(run, link, bounds)).find(Boolean);
  }

  /** Whether the object is on a member that the run had given up by then, and not before `since`. */
  isCutOff(run: Observed, { server }: Entry, moment: Moment, since?: Moment): boolean {
    const cutsOff = ({ call, outcome, index }: Exchange) =>
      outcome === 'failed' &&
      index >= (since?.index ?? 0) &&
      index < moment.index &&
      'server' in call &&
      (call.server === server
        ? call.verb === 'discover' || call.verb === 'revision' || ('kind' in call && call.kind === 'Namespace')
        : call.verb === 'list' && call.kind === 'Cluster');
    return server !== this.#platform.hub && run.exchanges.some(cutsOff);
  }

  #explain(run: Observed, entry: Entry, { from, to, isTree }: Bounds, since: number): Blindness | undefined {
    if (entry.server !== this.#platform.hub && !this.#oracle.checksMembers) return 'unchecked member';
    const all = run.looksAt(entry, to);
    // Each tree reads its Namespace again for itself, so only the look that they share is sure to be this one's.
    const shared = isTree && entry.kind === 'Namespace' ? all.find(({ index }) => index >= from.index) : undefined;
    const looks = all.filter(({ index }) => index <= (shared?.index ?? index));
    if (looks.some(({ outcome, revision }) => outcome === 'answered' && revision >= since)) return undefined;

    const last = looks.at(-1);
    const isFresh = last && last.index >= from.index;
    if (isFresh && last.outcome === 'answered') return to.at - last.at <= OLDEST_LOOK ? 'late' : undefined;
    if (this.isCutOff(run, entry, to)) return 'unreachable member';
    const isKnown = ownershipsOf(entry).some((each) => this.#knownAtStart.get(run)?.has(each));
    return last?.outcome === 'failed' && !isKnown ? 'unlisted kind' : undefined;
  }
}
