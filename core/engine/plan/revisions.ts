// An upstream that was restored from a backup answers 404 for all that was made since, and those copies would all be
// deleted. Each run therefore compares upstream's resourceVersion with the last run's.
import { describeResource } from '../../kube/paths.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { SourceRef } from '../../model/convention.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { CLOCK_SKEW } from '../../model/time.ts';
import type { Ledger } from '../../store/ledger.ts';
import type { Observations, RevisionRate } from '../../store/observations.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import type { Run } from '../run.ts';
import { conventionOfPool } from './witness.ts';

/** A restore may raise the revision on purpose, so that clients drop their caches. Both figures must be reached. */
const JUMP = { leastRise: 1_000_000, timesAverageRate: 100 };

const isLower = (revision: string, than = '0'): boolean => BigInt(revision) < BigInt(than);

/** One list on each server that holds the sources of these pools: that of its tenants, or of its namespaces. */
export async function readRevisions(pools: ReadonlySet<string>, run: Run): Promise<Observations['revisions']> {
  const names = new Set(pools.values().map(conventionOfPool));
  const conventions = run.conventions.filter(({ name }) => names.has(name));
  const servers = conventions.flatMap(({ asks = [] }) => asks.filter(({ underPath }) => !underPath));
  const tenants = run.conventions.flatMap((convention) => convention.tenants ?? []);
  const reader = UpstreamReader.open(run, run.signal);
  const read = async ({ on }: Pick<SourceRef, 'on'>) => {
    const resource = await reader.resolve(tenants.find((each) => each.on === on) ?? { on, kind: NAMESPACES });
    if ('evidence' in resource) throw new Error(resource.evidence.detail);
    return [`${describeResource(resource)} on ${on}`, await reader.revision({ on }, resource)] as const;
  };
  const revisions = await Promise.all(uniqueBy(servers, ({ on }) => on).map(read));
  // Kubernetes promises no order among resourceVersions, but every server on etcd keeps one.
  return Object.fromEntries(revisions.filter(([, revision]) => /^\d+$/.test(revision)));
}

/** How far a list's revision has moved since it was stored, and in how many milliseconds. */
function changeOf(list: string, revision: string, known: Observations, now: number) {
  const [before, history] = [known.revisions[list], known.revisionRates?.[list]];
  if (before === undefined || !history) return undefined;
  const rise = Number(BigInt(revision) - BigInt(before));
  // The clock of the machine that stored it may be a little ahead of ours.
  const elapsed = now > history.at ? now - history.at : CLOCK_SKEW;
  // Some servers' revisions are timestamps, so a large rise alone shows nothing.
  const isFast = history.elapsed > 0 && rise / elapsed > (JUMP.timesAverageRate * history.rise) / history.elapsed;
  return { history, rise, elapsed, isJump: rise >= JUMP.leastRise && isFast };
}

/** Why upstream seems to have been restored from a backup. `known` must have been read before the lists were sent. */
export function whyRestored(
  revisions: Observations['revisions'],
  known: Observations,
  now: number,
): string | undefined {
  for (const [list, revision] of Object.entries(revisions)) {
    const before = known.revisions[list];
    const move = isLower(revision, before) ? 'went back' : changeOf(list, revision, known, now)?.isJump && 'jumped';
    if (!move) continue;
    return `The list of ${list} ${move} from resourceVersion ${before} to ${revision}, as after a restore from a backup. All that was made since would look stranded. Resume once it is back, or to accept this state.`;
  }
  return undefined;
}

/** A restore is left out of the average, or it would hide the next one. */
function rateAfter(list: string, revision: string, known: Observations, now: number): RevisionRate {
  const change = changeOf(list, revision, known, now);
  const unmeasured = { at: now, rise: 0, elapsed: 0 };
  if (!change) return unmeasured;
  const { history, rise, elapsed, isJump } = change;
  // A timestamp stands still while nothing is written, and then rises by all the time since.
  if (rise === 0) return history.elapsed > 0 ? history : { ...history, elapsed };
  if (rise >= 0 && !isJump) return { at: now, rise: history.rise + rise, elapsed: history.elapsed + elapsed };
  // A server that jumps twice in a row now counts in another way, so its rate is measured again.
  return isJump && history.jumped ? unmeasured : { ...history, at: now, jumped: isJump || undefined };
}

/** Stores each revision with its time, unless a run beside this one has stored a later revision. */
export function rememberRevisions(
  stored: Observations,
  { revisions, known, now }: { revisions: Observations['revisions']; known: Observations; now: number },
): void {
  for (const [list, revision] of Object.entries(revisions)) {
    if (stored.revisions[list] !== known.revisions[list] && isLower(revision, stored.revisions[list])) continue;
    stored.revisionRates = { ...stored.revisionRates, [list]: rateAfter(list, revision, known, now) };
    stored.revisions[list] = revision;
  }
}

/** Who paused, when upstream seems to have been restored. */
export const SELF = 'edge-sweeper';

/** The pause for a restored upstream. It keeps the reason of any other pause, since one `resume` lifts both. */
export function ownPause(why: string, other: Ledger['paused'], at: number): NonNullable<Ledger['paused']> {
  const also = other && other.by !== SELF ? ` Also paused by ${other.by}: ${other.reason}` : '';
  return { reason: other?.by === SELF ? `${other.reason} Also: ${why}` : why + also, by: SELF, at };
}
