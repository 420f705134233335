import { type Report, reportSchema, type SweepRequest, VERSION } from '../../core/index.ts';

/** The report of a run that never reached the engine, or died in it. */
export function failedReport(request: SweepRequest & { runId: string }, startedAt: number, message: string): Report {
  const { runId, trigger, startedBy, apply, projects, now, force, plan } = request;
  const counters = Object.keys(reportSchema.shape.totals.shape);
  return reportSchema.parse({
    schemaVersion: 1,
    version: VERSION,
    runId,
    mode: apply ? 'apply' : 'plan',
    outcome: 'failed',
    trigger,
    startedBy,
    startedAt: new Date(startedAt).toISOString(),
    finishedAt: new Date().toISOString(),
    scope: { projects, now, force, plan },
    totals: Object.fromEntries(counters.map((counter) => [counter, 0])),
    members: null,
    halts: [],
    errors: [{ cause: 'internal', message }],
    findings: [],
  });
}
