import { isRunId } from '../model/request.ts';
import { runIdPrefix } from './run-id.ts';
import type { Store } from './types.ts';

/** Deletes what runs started before `cutoff` stored. Summaries go first, so that every listed run has its report. */
export async function expire(store: Store, cutoff: number): Promise<void> {
  const oldestKept = runIdPrefix(Math.max(0, cutoff));
  for (const prefix of ['runs/', 'reports/', 'backups/', 'work/']) {
    const expired = (await store.list(prefix)).filter((key) => {
      const [runId = ''] = key.slice(prefix.length).split(/[/.]/);
      return isRunId(runId) && runId < oldestKept;
    });
    if (expired.length > 0) await store.delete(expired);
  }
}
