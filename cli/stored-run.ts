import {
  count,
  listRuns,
  loadAction,
  loadReport,
  type Report,
  type Store,
  type Summary,
  UsageError,
} from '../core/index.ts';
import { warn, warnOnce } from './terminal/output.ts';

/** How many runs to read, in turn, in search of one that no signal started. */
const DEPTHS = [1, 50, 2000];

/** A watcher's run for one signal shows only what that signal named, so it is passed over. */
async function latestRunId(store: Store): Promise<string | undefined> {
  let runs: Summary[] = [];
  for (const depth of DEPTHS) {
    runs = await listRuns(store, depth, { warn: warnOnce, onFuture: warnOnce });
    const later = runs.findIndex(({ trigger }) => trigger !== 'signal');
    if (later > 0) warn(`Deletion signals have started ${count(later, 'run')} since this one. "runs" lists them.`);
    if (later >= 0) return runs[later]?.runId;
    if (runs.length < depth) break;
  }
  return runs[0]?.runId;
}

/** The report of a run that a person named or, with no ID, of the latest. */
export async function storedReport(store: Store, runId: string | undefined): Promise<Report> {
  const wanted = runId ?? (await latestRunId(store));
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
