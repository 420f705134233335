import { reportSchema } from '../../../core/model/report.ts';

export const NOON = '2027-01-10T12:00:00.000Z';

export function finding(project, fields = {}) {
  const namespace = `ns-of-${project}`;
  return {
    key: namespace,
    unit: 'namespace',
    project,
    namespace,
    objects: [{ cluster: 'hub', apiVersion: 'v1', kind: 'Namespace', name: namespace, uid: `uid-of-${project}` }],
    verdict: 'stranded',
    reason: 'project-gone',
    evidence: [],
    firstSeen: NOON,
    dueAt: NOON,
    action: 'due',
    notes: [],
    ...fields,
  };
}

export function findings(count, fields = {}) {
  return Array.from({ length: count }, (_, index) => finding(`project-${index}`, fields));
}

/** A scheduled sweep of the whole hub that ended at noon. */
export function reportOf({ findings = [], ...fields } = {}) {
  const total = (name) => findings.filter(({ verdict, action }) => verdict === name || action === name).length;
  return reportSchema.parse({
    schemaVersion: 1,
    runId: '20270110-120000-000abcd',
    mode: 'apply',
    outcome: 'complete',
    trigger: 'schedule',
    startedBy: 'schedule',
    startedAt: NOON,
    finishedAt: NOON,
    scope: {},
    totals: Object.fromEntries(Object.keys(reportSchema.shape.totals.shape).map((name) => [name, total(name)])),
    members: null,
    halts: [],
    errors: [],
    findings,
    ...fields,
  });
}
