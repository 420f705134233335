import { constants } from 'node:os';
import type { Progress } from '../../core/index.ts';
import { warn } from './output.ts';
import { numeral } from './text.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** npm and npx pass on a Ctrl-C that the terminal has delivered already, so one press can arrive twice. */
const SAME_PRESS = 500;
const REDRAW = 100;
const FRAMES = '|/-\\';
const ERASE_LINE = '\r\u001b[K';

const STEPS: Record<Progress['step'], string> = {
  survey: 'Reading the clusters',
  judge: 'Looking for the sources',
  plan: 'Planning',
  remove: 'Removing',
  report: 'Writing the report',
};

/** Spreads into a sweep's `Context`. */
export interface Attendance {
  readonly signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** One line on stderr, only on a terminal. Spinner libraries exit on Ctrl-C, which would lose the report. */
function startProgress(first: string | undefined) {
  const { stderr } = process;
  const isShown = first !== undefined && stderr.isTTY && process.env.TERM !== 'dumb';
  let text = first;
  let frame = 0;
  const draw = () => {
    const line = `${FRAMES[frame++ % FRAMES.length]} ${text}`;
    stderr.write(ERASE_LINE + line.slice(0, (stderr.columns || 80) - 1));
  };
  const timer = isShown ? setInterval(draw, REDRAW) : undefined;
  const erase = () => void (isShown && stderr.write(ERASE_LINE));
  return {
    erase,
    show({ step, done = 0, total }: Progress) {
      text = total === undefined ? STEPS[step] : `${STEPS[step]}: ${numeral(done)} of ${numeral(total)}`;
    },
    end() {
      clearInterval(timer);
      erase();
    },
  };
}

/**
 * Runs slow work with a progress line that starts as `doing`. The first Ctrl-C aborts the signal, says `stopping` and
 * lets the work end in order; the second ends the process.
 */
export async function attend<T>(
  { doing, stopping }: { readonly doing?: string; readonly stopping: string },
  work: (attendance: Attendance) => Promise<T>,
): Promise<T> {
  const progress = startProgress(doing);
  const stop = new AbortController();
  let stoppedAt: number | undefined;
  const onSignal = (signal: (typeof SIGNALS)[number]) => {
    progress.erase();
    if (stoppedAt === undefined) {
      stoppedAt = Date.now();
      warn(signal === 'SIGINT' ? `${stopping} Ctrl-C again quits at once.` : stopping);
      stop.abort();
    } else if (Date.now() - stoppedAt > SAME_PRESS) {
      process.exit(128 + constants.signals[signal]);
    }
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    return await work({ signal: stop.signal, onProgress: progress.show });
  } finally {
    progress.end();
    // After a stop they stay, so that the same press arriving twice cannot cut the output short.
    if (stoppedAt === undefined) for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}
