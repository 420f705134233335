import { warnOfClock } from '../../engine/clock-check.ts';
import type { Context } from '../../engine/context.ts';
import type { Gap } from '../../engine/coverage.ts';
import { problemOfGap } from '../../engine/report/problems.ts';
import { inspect } from '../../engine/sweep.ts';
import { sum, unique } from '../../model/collections.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { HUB } from '../../model/object.ts';
import type { Finding, Problem, Report } from '../../model/report.ts';
import type { Scan } from '../../model/scan.ts';
import type { Store } from '../../store/types.ts';
import { Census, type Traces } from './census.ts';

export interface ScanRequest {
  readonly systems: readonly Traces[];
  /** Also says what each convention matched, which takes keeping every live unit in memory. */
  readonly isTrial: boolean;
  readonly startedBy: string;
}

export type ScanReport = Report & { readonly scan: Scan };

const refuse = () => Promise.reject(new Error('A scan writes to no store.'));

const NO_STORE: Store = {
  location: 'none',
  get: async () => undefined,
  list: async () => [],
  put: refuse,
  putIf: refuse,
  delete: refuse,
};

/** One problem names all the kinds that a cluster forbids, since a user of one namespace may lack dozens. */
function problemsOfKinds(gaps: readonly Gap[]): Problem[] {
  const ofKinds = gaps.filter((gap) => problemOfGap(gap).cause === 'kind');
  const { forbidden = [], failed = [] } = Object.groupBy(ofKinds, ({ kind, status }) =>
    kind && status === 403 ? 'forbidden' : 'failed',
  );
  const refusals = [...Map.groupBy(forbidden, ({ cluster }) => cluster)].map(([cluster, own]): Problem => {
    const kinds = unique(own.map(({ kind, group }) => (group ? `${kind}.${group}` : kind))).sort();
    const where = cluster === HUB ? '' : ` on ${cluster}`;
    return { cause: 'kind', cluster, message: `You may not list these kinds${where}: ${kinds.join(', ')}.` };
  });
  return [...refusals, ...failed.map(problemOfGap)];
}

function trialOf(convention: string, findings: readonly Finding[]): NonNullable<Scan['trials']>[number] {
  const own = findings.filter((finding) => finding.convention === convention);
  const verdicts = [...Map.groupBy(own, ({ verdict }) => verdict)].map(([verdict, same]) => {
    const { key = '', evidence = [], notes = [] } = same[0] ?? {};
    const read = evidence.at(-1);
    return {
      verdict,
      objects: sum(same.map(({ alsoKeys = [] }) => 1 + alsoKeys.length)),
      example: key,
      because: read ? `${read.request} → ${read.answer}${read.detail ? `: ${read.detail}` : ''}` : (notes[0] ?? ''),
    };
  });
  return { convention, verdicts };
}

/** A plan with no store, and what else its lists showed. It writes nothing. */
export async function scan(request: ScanRequest, context: Omit<Context, 'store'>): Promise<ScanReport> {
  const { clusters, within, conventions, clock, signal } = context;
  const hub = signal ? clusters.hub.until(signal) : clusters.hub;
  const census = new Census(request.systems, within);
  const counting = { ...context, store: NO_STORE, clusters: { ...clusters, hub: census.counting(clusters.hub) } };
  const [{ report, gaps }] = await Promise.all([
    inspect({}, counting, { keepLive: request.isTrial }),
    warnOfClock(context),
  ]);

  const own = within === undefined ? undefined : await hub.get({ resource: NAMESPACES, name: within });
  if (own?.state === 'present') census.add(NAMESPACES, own.object);
  const isCutShort = report.outcome === 'failed' || signal?.aborted;
  const namespaces = isCutShort ? [] : await census.namespaces(hub, clock.now());
  // The limits bound what a sweep removes, and say nothing of what is there.
  const halts = [...report.halts, ...(report.haltsAhead ?? [])].filter(({ limit }) => limit === 'witness');
  return {
    ...report,
    startedBy: request.startedBy,
    outcome: halts.length > 0 && report.outcome === 'complete' ? 'incomplete' : report.outcome,
    halts,
    haltsAhead: undefined,
    errors: [...report.errors.filter(({ cause }) => cause !== 'kind'), ...problemsOfKinds(gaps)],
    findings: report.findings.filter(({ reason }) => reason !== 'exists'),
    scan: {
      namespace: within,
      objects: census.objects,
      systems: census.systems(),
      namespaces,
      trials: request.isTrial ? conventions.map(({ name }) => trialOf(name, report.findings)) : undefined,
    },
  };
}
