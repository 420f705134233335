// What leaked in a period, from the store alone.
import { sum, unique } from '../model/collections.ts';
import { UsageError } from '../model/errors.ts';
import type { LeakFigures, Leaks } from '../model/leaks.ts';
import { count } from '../model/words.ts';
import { LEAK_MONTHS, type Leftover, leaksKeptFrom, type RunTotals, readLeaks } from '../store/leaks.ts';
import type { Store } from '../store/types.ts';

const DAY = 24 * 60 * 60 * 1000;
const MOST_OLDEST = 5;
/** The share by which two counts may differ and still be steady. */
const STEADY = 0.1;
/** What leaks is found only by a later run. So a span counts only with a run in this last share of it. */
const TAIL = 0.2;
const SHORTEST_HALF = DAY;

/** In milliseconds since the epoch. `until` is not part of it. */
export interface Period {
  readonly since: number;
  readonly until: number;
}

type Spans = readonly [earlier: Period, recent: Period];

const isoOf = (time: number) => new Date(time).toISOString();
const dateOf = (time: number) => isoOf(time).slice(0, 10);
const within = ({ since, until }: Period, time: number | undefined) =>
  time !== undefined && time >= since && time < until;
const foundIn = (period: Period, all: readonly Leftover[]) => all.filter(({ firstSeen }) => within(period, firstSeen));
const leftAt = (time: number, all: readonly Leftover[]) =>
  all.filter(({ firstSeen, end }) => firstSeen < time && (end?.at ?? time) >= time);
const endings = (all: readonly Leftover[]) => ({
  removed: all.filter(({ end }) => end?.how === 'removed').length,
  cleared: all.filter(({ end }) => end?.how === 'cleared').length,
});
const isTotalsOnly = ({ removed, outcome }: RunTotals) => removed !== undefined && outcome !== 'failed';
const sawHub = ({ left }: RunTotals) => left !== undefined;

function staysOf(ended: readonly Leftover[]): LeakFigures['staySeconds'] {
  const seconds = ended.map(({ firstSeen, end }) => Math.max(0, Math.round(((end?.at ?? 0) - firstSeen) / 1000)));
  seconds.sort((a, b) => a - b);
  const rank = (share: number) => seconds[Math.ceil(share * seconds.length) - 1] ?? 0;
  return seconds.length > 0 ? { median: rank(0.5), p90: rank(0.9), longest: rank(1) } : null;
}

/** The first run finds all that ever leaked before it, so the spans begin after it. */
function spansOf({ since, until }: Period, runs: readonly RunTotals[]): Spans | undefined {
  const full = runs.filter((run) => sawHub(run) && !isTotalsOnly(run));
  const afterFirst = (full[0]?.at ?? Infinity) + 1;
  const from = Math.max(afterFirst, since - (until - since));
  const middle = Math.round((from + until) / 2);
  if (from === afterFirst && !(until - from >= 2 * SHORTEST_HALF)) return undefined;
  const isWatched = (end: number) =>
    full.some(({ at }) => within({ since: end - TAIL * (middle - from), until: end }, at));
  if (!isWatched(middle) || !isWatched(until)) return undefined;
  return [
    { since: from, until: middle },
    { since: middle, until },
  ];
}

function trendOf(all: readonly Leftover[], spans: Spans): LeakFigures['trend'] {
  const [earlier, recent] = [foundIn(spans[0], all).length, foundIn(spans[1], all).length];
  const isSteady = Math.abs(recent - earlier) <= STEADY * earlier;
  return { direction: isSteady ? 'steady' : recent < earlier ? 'improving' : 'worsening', earlier, recent };
}

function figuresOf(all: readonly Leftover[], period: Period, spans: Spans | undefined): LeakFigures {
  const found = foundIn(period, all);
  const ended = all.filter(({ end }) => within(period, end?.at));
  return {
    found: found.length,
    ...endings(ended),
    left: leftAt(period.until, all).length,
    projects: unique(found.map(({ project }) => project)).length,
    staySeconds: staysOf(ended),
    trend: spans ? trendOf(all, spans) : null,
  };
}

function daysOf(all: readonly Leftover[], runs: readonly RunTotals[], period: Period): Leaks['days'] {
  const byDay = <T>(things: readonly T[], timeOf: (thing: T) => number | undefined) =>
    Map.groupBy(
      things.filter((thing) => within(period, timeOf(thing))),
      (thing) => Math.floor((timeOf(thing) ?? 0) / DAY),
    );
  const [found, ended, ran] = [
    byDay(all, ({ firstSeen }) => firstSeen),
    byDay(all, ({ end }) => end?.at),
    byDay(runs, ({ at }) => at),
  ];
  const days: Leaks['days'] = [];
  const first = Math.floor(Math.max(period.since, runs[0]?.at ?? period.until) / DAY);
  let left = leftAt(Math.max(period.since, first * DAY), all).length;
  for (let day = first; day * DAY < period.until && runs.length > 0; day++) {
    const counts = { found: found.get(day)?.length ?? 0, ...endings(ended.get(day) ?? []) };
    left += counts.found - counts.removed - counts.cleared;
    const last = ran.get(day)?.findLast(sawHub);
    const known = last && isTotalsOnly(last) ? last.left : last && left;
    days.push({ date: dateOf(day * DAY), runs: ran.get(day)?.length ?? 0, ...counts, left: known ?? null });
  }
  return days;
}

function notesOn(leaks: Omit<Leaks, 'notes'>, period: Period, first: RunTotals | undefined, now: number): string[] {
  const { days, totalsOnly, compared, runs } = leaks;
  if (sum(Object.values(runs)) === 0) return ['No run ended in this period, so nothing is known of what leaked in it.'];
  const unswept = days.filter(({ date, left }) => left === null && Date.parse(date) + DAY <= period.until);
  // The period's first day is a part of one, in which a daily sweep may not have come.
  const gaps = unswept.filter(({ date }) => Date.parse(date) >= period.since).length;
  const partial = runs.incomplete + runs.failed;
  return [
    period.since < leaksKeptFrom(now) && `The history is kept for ${LEAK_MONTHS} months.`,
    first &&
      first.at > period.since &&
      `The history begins on ${dateOf(first.at)}. What its first run found may have leaked long before.`,
    totalsOnly.runs > 0 &&
      `${count(totalsOnly.runs, 'run')} stored only totals: no conventions, kinds, reasons or stays. ` +
        `The ${count(totalsOnly.removed, 'removal')} that they counted ${totalsOnly.removed === 1 ? 'is' : 'are'} in no other figure.`,
    gaps > 0 && `On ${count(gaps, 'day')}, there was no full sweep.`,
    partial > 0 && `${count(partial, 'run')} failed or fell short, and may have missed leftovers.`,
    !compared && 'There is no trend: it takes two days of history, with full sweeps up to their end.',
  ].filter((note) => typeof note === 'string');
}

/** Which conventions, kinds and reasons leaked in a period, how long the leftovers stayed, and whether that improves. */
export async function summarizeLeaks(store: Store, asked: Period, now: number): Promise<Leaks> {
  const period = { since: asked.since, until: Math.min(asked.until, now) };
  if (period.since >= period.until) {
    const end = asked.until < now ? `its end, ${isoOf(asked.until)}` : 'now';
    throw new UsageError(`The period is empty: it starts at ${isoOf(period.since)}, which is not before ${end}.`);
  }
  const length = period.until - period.since;
  const history = await readLeaks(store, period.since - length - Math.max(TAIL * length, DAY));
  // Two machines' clocks may put an end before its beginning.
  const all = history.leftovers.map((each) => ({
    ...each,
    firstSeen: Math.min(each.firstSeen, each.end?.at ?? Infinity),
  }));
  const known = history.runs.filter(({ at }) => at < period.until);
  const runs = known.filter(({ at }) => within(period, at));
  const spans = spansOf(period, known);

  const groupedBy = (namesOf: (leftover: Leftover) => readonly string[]) => {
    const named = all.flatMap((leftover) => namesOf(leftover).map((name) => ({ name, leftover })));
    const groups = [...Map.groupBy(named, ({ name }) => name)].map(([name, group]) => {
      const leftovers = group.map(({ leftover }) => leftover);
      return { name, ...figuresOf(leftovers, period, spans) };
    });
    return groups
      .filter(
        ({ found, removed, cleared, left, trend }) => found + removed + cleared + left + (trend?.earlier ?? 0) > 0,
      )
      .sort((a, b) => b.found - a.found || b.left - a.left || (a.name < b.name ? -1 : 1));
  };
  const withOutcome = (outcome: RunTotals['outcome']) => runs.filter((run) => run.outcome === outcome).length;
  const totalsOnly = runs.filter(isTotalsOnly);
  const leaks: Omit<Leaks, 'notes'> = {
    schemaVersion: 1,
    since: isoOf(period.since),
    until: isoOf(period.until),
    runs: {
      complete: withOutcome('complete'),
      incomplete: withOutcome('incomplete'),
      failed: withOutcome('failed'),
      halted: withOutcome('halted'),
      paused: withOutcome('paused'),
    },
    totals: { ...figuresOf(all, period, spans), leftBefore: leftAt(period.since, all).length },
    compared: spans ? { from: isoOf(spans[0].since), middle: isoOf(spans[1].since), to: isoOf(spans[1].until) } : null,
    conventions: groupedBy(({ convention }) => [convention]),
    kinds: groupedBy(({ kinds }) => kinds),
    reasons: groupedBy(({ reason }) => [reason]),
    days: daysOf(all, known, period),
    oldest: leftAt(period.until, all)
      .sort((a, b) => a.firstSeen - b.firstSeen)
      .slice(0, MOST_OLDEST)
      .map(({ project, key, convention, reason, firstSeen }) => ({
        project,
        key,
        convention,
        reason,
        firstSeen: isoOf(firstSeen),
      })),
    totalsOnly: { runs: totalsOnly.length, removed: sum(totalsOnly.map(({ removed = 0 }) => removed)) },
    damaged: [...history.damaged],
  };
  return { ...leaks, notes: notesOn(leaks, period, known[0], now) };
}
