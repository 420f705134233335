// Lambda tells a caller nothing until the reply, so the two ends of `invoke` talk through the store.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Progress, type Store, UsageError } from '../../core/index.ts';

const INTERVAL = 1_000;

const progressKey = (runId: string) => `work/${runId}/progress.json`;
const stopKey = (runId: string) => `work/${runId}/stop`;

interface Caller extends AsyncDisposable {
  /** Aborts when the caller asks the run to stop. */
  readonly signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** The function's end. It claims the run's ID, since two runs under one ID would overwrite each other's backups. */
export async function answerCaller(store: Store, runId: string): Promise<Caller> {
  let latest: Progress = { step: 'survey' };
  if (!(await store.putIf(progressKey(runId), JSON.stringify(latest), undefined))) {
    throw new UsageError(`Run ${runId} has already started. Read it with "edge-sweeper report ${runId}" once it ends.`);
  }
  const stop = new AbortController();
  const end = repeat(async () => {
    if (await store.get(stopKey(runId))) stop.abort(new Error('its caller stopped it'));
    await store.put(progressKey(runId), JSON.stringify(latest));
  });
  return {
    signal: stop.signal,
    onProgress(progress) {
      latest = progress;
    },
    async [Symbol.asyncDispose]() {
      await end();
      // What cannot be deleted now expires with the run.
      await store.delete([progressKey(runId), stopKey(runId)]).catch(() => {});
    },
  };
}

/** The caller's end. Returns the function that ends it. */
export function followProgress(store: Store, runId: string, onProgress: (progress: Progress) => void) {
  return repeat(async () => {
    const progress = await readProgress(store, runId);
    if (progress) onProgress(progress);
  });
}

/** Undefined before the run starts and after it ends. */
export async function readProgress(store: Store, runId: string): Promise<Progress | undefined> {
  const stored = await store.get(progressKey(runId));
  return stored && JSON.parse(stored.body);
}

export function askToStop(store: Store, runId: string): Promise<void> {
  return store.put(stopKey(runId), '{}');
}

/** A step that fails is tried again at the next turn: progress is never worth failing a run for. */
function repeat(step: () => Promise<void>): () => Promise<void> {
  const ended = new AbortController();
  const turns = (async () => {
    while (await sleep(INTERVAL, true, { signal: ended.signal }).catch(() => false)) await step().catch(() => {});
  })();
  return () => {
    ended.abort();
    return turns;
  };
}
