import type { Report, Summary } from '../../core/index.ts';

/** Lambda refuses a reply of more than 6 MiB. */
const MAX_REPLY_BYTES = 6_000_000;

export const fitsReply = (reply: object): boolean => Buffer.byteLength(JSON.stringify(reply)) <= MAX_REPLY_BYTES;

/** Stands for a report that is too large to return. */
interface Pointer extends Summary {
  /** The store that holds the whole report, under this run's ID. */
  readonly storedIn: string;
}

export type SweepReply = Report | Pointer;

export class SweepFailed extends Error {
  override name = 'SweepFailed';
}

/** Throws for a sweep that could not run, so that Lambda counts the invocation as failed. */
export function replyWith(report: Report, storeLocation: string): SweepReply {
  if (report.outcome === 'failed') {
    const causes = report.errors.slice(0, 3).map((problem) => problem.message);
    throw new SweepFailed(`Run ${report.runId} failed: ${causes.join(' ')}`);
  }
  if (fitsReply(report)) return report;
  const { members, halts, paused, errors, findings, ...summary } = report;
  return { ...summary, storedIn: storeLocation };
}
