import { APPROVAL_LIFE, isApproved, isRecovering } from '../../engine/record/record.ts';
import { UsageError } from '../../model/errors.ts';
import type { Finding, Report } from '../../model/report.ts';
import { checkProjectNames } from '../../model/request.ts';
import { actionEntry, type Requester, recordAction } from '../../store/actions.ts';
import { migrate } from '../../store/migrate.ts';
import { type UnitRecord, updateRecords } from '../../store/records.ts';
import { loadReport } from '../../store/reports.ts';
import type { ControlContext } from './pause.ts';

export interface ApprovalRequest extends Requester {
  readonly runId: string;
  /** Each of these three selects, and so also answers `needsApproval`. A finding must fit all that are given. */
  readonly projects?: readonly string[] | undefined;
  readonly units?: readonly string[] | undefined;
  readonly conventions?: readonly string[] | undefined;
  /** Projects and keys to leave out. Their units then need an approval of their own, whatever the limits allow. */
  readonly except?: readonly string[] | undefined;
  readonly max?: number | undefined;
  readonly revoke?: boolean | undefined;
}

export interface Approval {
  readonly runId: string;
  readonly revoked: boolean;
  /** The units whose approval was given or taken back. */
  readonly keys: readonly string[];
  /** The units that could not be put back, and are now given up. */
  readonly closed: readonly string[];
  /** The units that `except` left out. */
  readonly excepted: readonly string[];
  /** How many more of the report's units `max` left out. */
  readonly remaining: number;
  /** How many need approval, and were left out since nothing selected them. */
  readonly unselected: number;
  /** How many were left out since their convention had no witness. */
  readonly unwitnessed: number;
  readonly expiresAt?: string | undefined;
}

const isUnrecovered = ({ recovery }: Finding) => recovery === 'recovering' || recovery === 'lost';

/** A record that is younger than the report is another stranding than the one that was reviewed. */
export const isOf = (finding: Finding, { key, firstSeen }: UnitRecord) =>
  key === finding.key && firstSeen <= Date.parse(finding.firstSeen ?? '');

/** Whether its run found no witness for it, so that it may be wrong. Earlier releases' halts name no convention. */
export const lacksWitness = ({ halts }: Pick<Report, 'halts'>, finding: Finding): boolean =>
  halts.some(({ limit, convention = finding.convention }) => limit === 'witness' && convention === finding.convention);

function select({ runId, findings }: Report, { projects, units, conventions }: ApprovalRequest): Finding[] {
  const open = findings.filter(
    (each) =>
      (each.verdict === 'stranded' && each.action !== 'held' && !each.recovery) || (units && isUnrecovered(each)),
  );
  const criteria: [readonly string[] | undefined, string, (finding: Finding) => (string | null | undefined)[]][] = [
    [projects, 'in project', ({ project }) => [project]],
    [units, 'with the key', ({ key, alsoKeys = [] }) => [key, ...alsoKeys]],
    [conventions, 'under the convention', ({ convention }) => [convention]],
  ];
  for (const [values, what, of] of criteria) {
    const absent = values?.find((value) => !open.some((finding) => of(finding).includes(value)));
    if (absent !== undefined) throw new UsageError(`Run ${runId} found nothing stranded and unheld ${what} ${absent}.`);
  }
  return open.filter((finding) =>
    criteria.every(([values, , of]) => values?.some((value) => of(finding).includes(value)) ?? true),
  );
}

/** A name that matches nothing is a slip, which would approve what was meant to stay. */
function exceptedIn({ runId, findings }: Report, { except = [] }: ApprovalRequest): Set<Finding> {
  const named = (name: string) => {
    const found = findings.filter(
      ({ verdict, project, key, alsoKeys = [] }) =>
        verdict === 'stranded' && [project, key, ...alsoKeys].includes(name),
    );
    if (found.length === 0) throw new UsageError(`--except: run ${runId} found no stranded project or unit ${name}.`);
    return found;
  };
  return new Set(except.flatMap(named));
}

/** Lets a report's findings past the limits, or takes that back. Each call takes the next ones, so it works in steps. */
export async function approve(request: ApprovalRequest, { store, clock, warn }: ControlContext): Promise<Approval> {
  const { runId, by, projects, units, conventions, max = Infinity, revoke = false } = request;
  checkProjectNames(projects);
  if (max !== Infinity && !(Number.isInteger(max) && max > 0))
    throw new UsageError('--max takes a whole number above 0.');
  const report = await loadReport(store, runId);
  if (!report)
    throw new UsageError(`${store.location} has no run ${JSON.stringify(runId)}. "edge-sweeper runs" lists them.`);
  const excepted = exceptedIn(report, request);
  const meant = select(report, request).filter((finding) => !excepted.has(finding));
  const isByName = (projects ?? units) !== undefined;
  const selects = isByName || conventions !== undefined;
  const findings = meant.filter((each) => revoke || each.recovery || !lacksWitness(report, each));
  const chosen = findings.filter(({ needsApproval }) => !needsApproval || revoke || selects);

  await migrate(store);
  const now = clock.now();
  const nothing = () => ({
    ...{ keys: [] as string[], closed: [] as string[], excepted: [] as string[] },
    ...{ remaining: 0, unselected: 0 },
  });
  const total = { ...nothing(), unselected: findings.length - chosen.length };
  // Exceptions come first: each approval takes the rest closer to fitting the limits.
  const byTenant = (some: Iterable<Finding>) => Map.groupBy(some, ({ project }) => project ?? '');
  for (const [tenant, own] of [...byTenant(revoke ? [] : excepted), ...byTenant(chosen)]) {
    const ofTenant = await updateRecords(store, tenant, (document) => {
      const done = nothing();
      const byKey = Map.groupBy(document.records, ({ key }) => key);
      for (const finding of own) {
        const isWanted = (record: UnitRecord) =>
          finding.recovery ? isRecovering(record) : Object.keys(record.roots).length > 0 && record.state !== 'removed';
        // An exception also covers a later stranding of the same unit, which `--plan` would let go.
        const isMeant = (each: UnitRecord) => excepted.has(finding) || isOf(finding, each);
        const record = byKey.get(finding.key)?.find((each) => isMeant(each) && isWanted(each));
        if (!record) continue;
        const selected = finding.needsApproval || record.exceptedBy ? true : undefined;
        if (excepted.has(finding)) {
          Object.assign(record, { approval: undefined, exceptedBy: by });
          done.excepted.push(finding.key);
        } else if (record.exceptedBy && !isApproved(record, now) && !revoke && !isByName) done.unselected++;
        else if (finding.recovery && !revoke) {
          document.records = document.records.filter((each) => each !== record);
          done.closed.push(finding.key);
        } else if (revoke ? !record.approval : isApproved(record, now) && (record.approval?.selected || !selected))
          continue;
        else if (total.keys.length + done.keys.length >= max) done.remaining++;
        else {
          record.approval = revoke ? undefined : { at: now, by, reason: request.reason, selected };
          done.keys.push(finding.key);
        }
      }
      return done;
    });
    for (const list of ['keys', 'closed', 'excepted'] as const) total[list].push(...ofTenant[list]);
    for (const number of ['remaining', 'unselected'] as const) total[number] += ofTenant[number];
  }
  if (total.keys.length + total.closed.length + total.excepted.length > 0) {
    const details = { units: total.keys, closed: total.closed, excepted: request.except && total.excepted };
    const what = { target: { run: runId }, details };
    await recordAction({ store, warn }, actionEntry(revoke ? 'revoke' : 'approve', request, now, what));
  }
  const expiresAt = revoke ? undefined : new Date(now + APPROVAL_LIFE).toISOString();
  return { runId, revoked: revoke, ...total, unwitnessed: meant.length - findings.length, expiresAt };
}
