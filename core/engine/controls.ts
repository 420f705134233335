import { UsageError } from '../model/errors.ts';
import type { Finding } from '../model/report.ts';
import { type Ledger, updateLedger } from '../store/ledger.ts';
import { loadReport } from '../store/reports.ts';
import type { Context } from './context.ts';
import { APPROVAL_LIFE } from './plan/decide.ts';
import { checkProjectNames } from './request.ts';

type Desk = Pick<Context, 'store' | 'clock'>;

export interface ApprovalRequest {
  readonly runId: string;
  readonly by: string;
  readonly projects?: readonly string[] | undefined;
  readonly max?: number | undefined;
  readonly revoke?: boolean | undefined;
}

export interface Approval {
  readonly runId: string;
  readonly revoked: boolean;
  /** The units whose approval was given or taken back. */
  readonly keys: readonly string[];
  /** How many more of the report's units `max` left out. */
  readonly remaining: number;
  readonly expiresAt?: string | undefined;
}

const sightingsOf = (ledger: Ledger, { key, alsoKeys = [] }: Finding) =>
  [key, ...alsoKeys].flatMap((each) => ledger.sightings[each] ?? []);

/** Lets a report's findings past the limits, or takes that back. Each call takes the next ones, so it works in steps. */
export async function approve(request: ApprovalRequest, { store, clock }: Desk): Promise<Approval> {
  const { runId, by, projects, max, revoke = false } = request;
  checkProjectNames(projects);
  if (max !== undefined && !(Number.isInteger(max) && max > 0))
    throw new UsageError('--max takes a whole number above 0.');
  const report = await loadReport(store, runId);
  if (!report)
    throw new UsageError(`${store.location} has no run ${JSON.stringify(runId)}. "edge-sweeper runs" lists them.`);
  const stranded = report.findings.filter(({ verdict, action }) => verdict === 'stranded' && action !== 'held');
  const absent = projects?.find((project) => !stranded.some((finding) => finding.project === project));
  if (absent) throw new UsageError(`Run ${runId} found nothing stranded and unheld in project ${absent}.`);
  const findings = stranded.filter(({ project }) => !projects || projects.includes(project ?? ''));

  const now = clock.now();
  return updateLedger(store, (ledger) => {
    const open = findings.filter((finding) => {
      const sightings = sightingsOf(ledger, finding);
      // A sighting later than the report is another stranding than the one that was reviewed.
      const isSame = sightings.every(({ firstSeen }) => firstSeen <= Date.parse(finding.firstSeen ?? ''));
      const isApproved = sightings.every(({ approval }) => approval && now - approval.at < APPROVAL_LIFE);
      const isRemoved = sightings.every(({ removal }) => removal?.state === 'removed');
      return !isRemoved && isSame && isApproved === revoke;
    });
    const chosen = open.slice(0, max);
    for (const sighting of chosen.flatMap((finding) => sightingsOf(ledger, finding))) {
      sighting.approval = revoke ? undefined : { at: now, by };
    }
    const expiresAt = revoke ? undefined : new Date(now + APPROVAL_LIFE).toISOString();
    return {
      runId,
      revoked: revoke,
      keys: chosen.map(({ key }) => key),
      remaining: open.length - chosen.length,
      expiresAt,
    };
  });
}

/** Stops all deleting, also in sweeps that are running. */
export async function pause({ reason, by }: { reason: string; by: string }, { store, clock }: Desk) {
  if (reason.trim() === '') throw new UsageError('--reason is empty. Say why, for whoever finds the sweeper paused.');
  const paused = { reason, by, at: clock.now() };
  await updateLedger(store, (ledger) => {
    ledger.paused = paused;
  });
  return paused;
}

/** Returns the pause that was lifted, if there was one. */
export function resume({ store }: Pick<Desk, 'store'>): Promise<Ledger['paused']> {
  return updateLedger(store, (ledger) => {
    const { paused } = ledger;
    ledger.paused = undefined;
    return paused;
  });
}
