import { listRuns, loadAction, loadReport, type Report, type Store, UsageError } from '../core/index.ts';
import { warnOnce } from './terminal/output.ts';

/** The report of a run that a person named or, with no ID, of the latest. */
export async function storedReport(store: Store, runId: string | undefined): Promise<Report> {
  const wanted = runId ?? (await listRuns(store, 1, { warn: warnOnce, onFuture: warnOnce }))[0]?.runId;
  if (wanted === undefined) throw new UsageError(`${store.location} has no runs yet. "edge-sweeper sweep" makes one.`);
  const report = await loadReport(store, wanted);
  if (report) return report;
  const entry = await loadAction(store, wanted);
  if (entry)
    throw new UsageError(
      `${wanted} is no sweep (${entry.action}), and has no report. "edge-sweeper runs --actions -o json" has it.`,
    );
  throw new UsageError(`${store.location} has no run ${JSON.stringify(wanted)}. "edge-sweeper runs" lists them.`);
}
