import { uniqueBy } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { leftAndClosing } from '../../model/left.ts';
import type { Finding, Problem, Report } from '../../model/report.ts';
import { reportedScope, tenantsIn } from '../../model/request.ts';
import { VERSION } from '../../model/version.ts';
import { updateLedger } from '../../store/ledger.ts';
import { loadRecords } from '../../store/records.ts';
import { saveReport } from '../../store/reports.ts';
import { keepFrom } from '../../store/retention.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Decision } from '../plan/decide.ts';
import type { Plan } from '../plan/plan.ts';
import { lastKnownRecovery } from '../plan/rechecks.ts';
import type { Judgement } from '../prove/judgement.ts';
import { isWrongDeletion } from '../record/record.ts';
import type { Removals } from '../remove/outcome.ts';
import type { Run } from '../run.ts';
import { findingOf, isoOf } from './findings.ts';
import { recordLeftovers } from './leftovers.ts';
import { problemOfGap, problemsOfFindings, silencer } from './problems.ts';

/** What a run's steps gave, as far as it got. */
export interface Results {
  readonly inventory?: Inventory | undefined;
  readonly judgement?: Judgement | undefined;
  readonly plan?: Plan | undefined;
  readonly removals?: Removals | undefined;
  readonly problems?: readonly Problem[] | undefined;
  /** Its steps may have gone further than is known. */
  readonly isLost?: boolean | undefined;
  /** For a run that got no plan: the wrong deletions that the store has. */
  readonly wrongDeletions?: readonly Decision[] | undefined;
  /** Why it could not run. */
  readonly failure?: Problem | undefined;
}

function findingsOf({ inventory, plan, removals, wrongDeletions = [] }: Results, run: Run): Finding[] {
  const gaps = [...(inventory?.coverage.gaps ?? []), ...(removals?.gaps ?? [])];
  const outcomes = new Map(removals?.outcomes.map((outcome) => [outcome.id, outcome]));
  const findings = (plan?.decisions ?? wrongDeletions).flatMap((decision) =>
    findingOf(decision, outcomes.get(decision.record?.id ?? ''), gaps, run),
  );
  // Within a project, shared objects come last, as they go last.
  const order = ({ project, unit, key }: Finding) => `${project ?? '~'} ${Number(unit === 'shared')} ${key}`;
  return findings.sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

function stoppedEarly({ judgement, plan, failure }: Results, run: Run): Problem[] {
  const undecided = judgement?.undecided.length ?? 0;
  if (failure || (plan && undecided === 0 && !run.signal.aborted)) return [];
  const unjudged = undecided > 0 ? `, with ${undecided} of its projects not judged` : '';
  const next = judgement ? 'goes on from there' : 'reads the hub from the start';
  return [{ cause: 'stopped', message: `The run stopped before it was done${unjudged}. The next one ${next}.` }];
}

function totalsOf({ inventory, plan }: Results, findings: readonly Finding[]): Report['totals'] {
  const withVerdict = (verdict: Finding['verdict']) => findings.filter((finding) => finding.verdict === verdict).length;
  const withAction = (action: Finding['action']) => findings.filter((finding) => finding.action === action).length;
  return {
    ...(inventory?.totals ?? { projects: 0, namespaces: 0, objects: 0 }),
    live: (plan?.live ?? 0) + withVerdict('live'),
    stranded: withVerdict('stranded'),
    unknown: withVerdict('unknown'),
    unattributed: withVerdict('unattributed'),
    waiting: withAction('waiting'),
    held: withAction('held'),
    due: withAction('due'),
    removing: withAction('removing'),
    removed: withAction('removed'),
    blocked: withAction('blocked'),
    failed: withAction('failed'),
  };
}

/** Unknown if an order has no outcome, since nobody knows how far it got. */
function touchedBy({ plan, removals, isLost }: Results): number | undefined {
  const outcomes = removals?.outcomes ?? [];
  if (isLost || outcomes.length < (plan?.orders.length ?? 0)) return undefined;
  return outcomes.filter(({ touched }) => touched).length;
}

function outcomeOf(
  { plan, failure = plan?.failure }: Results,
  errors: readonly Problem[],
  { request }: Run,
): Report['outcome'] {
  if (failure) return 'failed';
  if (request.apply && plan?.paused) return 'paused';
  if (request.apply && plan?.halts.length) return 'halted';
  return errors.some(({ silenced }) => !silenced) ? 'incomplete' : 'complete';
}

export function reportOf(results: Results, run: Run): Report {
  const { inventory, judgement, plan, removals, failure = plan?.failure } = results;
  const { request, clock } = run;
  const isSilenced = silencer(run.policy.silence, clock.now());
  const flag = <T extends Problem | Finding>(each: T): T => (isSilenced(each) ? { ...each, silenced: true } : each);
  const findings = findingsOf(results, run);
  const general = [
    ...(failure ? [failure] : []),
    ...[...(inventory?.coverage.gaps ?? []), ...(removals?.gaps ?? [])].map(problemOfGap),
    ...(judgement?.problems ?? []),
    ...(plan?.problems ?? []),
    ...(removals?.problems ?? []),
    ...(results.problems ?? []),
    ...stoppedEarly(results, run),
  ];
  const errors = uniqueBy([...general, ...problemsOfFindings(findings, general)]).map(flag);
  return {
    schemaVersion: 1,
    version: VERSION,
    runId: run.id,
    mode: request.apply ? 'apply' : 'plan',
    outcome: outcomeOf(results, errors, run),
    trigger: request.trigger,
    startedBy: request.startedBy,
    startedAt: isoOf(run.startedAt),
    finishedAt: isoOf(clock.now()),
    scope: reportedScope(request),
    conventions: run.conventions.map(({ name }) => name),
    totals: totalsOf(results, findings),
    ...leftAndClosing(findings),
    recoveries: findings.filter(({ recovery }) => recovery).length || undefined,
    members:
      run.clusters.members && inventory?.coverage.members !== null ? [...(inventory?.coverage.members ?? [])] : null,
    halts: [...(plan?.halts ?? [])],
    haltsAhead: plan?.haltsAhead?.length ? [...plan.haltsAhead] : undefined,
    paused: plan?.paused && { ...plan.paused, at: isoOf(plan.paused.at) },
    touched: touchedBy(results),
    errors,
    findings: findings.map(flag),
  };
}

/** Gives back the share of the limits of the units that were not touched, and tells whether sweeping is now paused. */
function refund(removals: Removals | undefined, { store, id }: Run): Promise<Plan['paused']> {
  // A unit with no outcome stays reserved, since nobody knows how far it got.
  const untouched = removals?.outcomes.filter(({ touched, action }) => !touched && action !== 'removing');
  const unused = new Set(untouched?.map((outcome) => outcome.id));
  return updateLedger(store, (ledger) => {
    ledger.reservations = ledger.reservations.filter((each) => each.runId !== id || !unused.has(each.id));
    return ledger.paused;
  });
}

/** A backup's retention counts from the end of its removal. */
function extendRetention({ decisions, orders }: Plan, removals: Removals | undefined, run: Run): Promise<void> {
  const touched = new Set(removals?.outcomes.flatMap(({ id, touched }) => (touched ? id : [])));
  const inUse = [
    ...decisions.flatMap(({ record }) => record?.removal?.runs ?? []),
    // A unit that had not changed was not saved again.
    ...orders.flatMap(({ record }) => (touched.has(record.id) && record.savedBy) || []),
  ];
  return keepFrom(run.store, inUse, run.clock.now());
}

/** A run that fails still reports these, so that their pages are sent. If the store fails too, it has none to report. */
async function storedWrongDeletions({ store, request }: Run): Promise<Decision[]> {
  const loaded = await loadRecords(store, tenantsIn(request)).catch(() => undefined);
  return loaded?.documents.flatMap(({ records }) => records.filter(isWrongDeletion).map(lastKnownRecovery)) ?? [];
}

/** Closes a run: settles its reservations and saves the report. Never rejects. */
export async function report(given: Results, run: Run): Promise<Report> {
  const results = given.plan ? given : { ...given, wrongDeletions: await storedWrongDeletions(run) };
  const { removals } = results;
  run.onProgress?.({ step: 'report' });
  // A report that is saved under a wrong time would be listed out of order, and expire too soon or too late.
  if (results.failure?.cause === 'clock') return reportOf(results, run);
  const problems = [...(results.problems ?? [])];
  let { plan } = results;
  let built: Report | undefined;
  /** The report as it now stands. A step that fails is a problem, which the report must then be built again to show. */
  const current = () => (built ??= reportOf({ ...results, plan, problems }, run));
  const attempt = (what: string, act: () => Promise<unknown>) =>
    act().catch((error: unknown) => {
      problems.push({ cause: 'store', message: `${what}: ${messageOf(error)}` });
      built = undefined;
    });

  await attempt('The ledger could not be updated', async () => {
    if (plan?.orders.length) plan = { ...plan, paused: await refund(removals, run) };
  });
  await attempt(
    'The retention of backups could not be extended',
    async () => plan && extendRetention(plan, removals, run),
  );
  await attempt('The history of leaks could not be updated', () =>
    recordLeftovers(current(), plan?.decisions ?? [], removals?.outcomes ?? [], run),
  );
  await attempt('The report could not be saved', () => saveReport(run.store, current()));
  return current();
}
