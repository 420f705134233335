import { randomBytes } from 'node:crypto';

/** What the IDs of runs started at this time begin with. IDs sort by time. */
export function runIdPrefix(now: number): string {
  return new Date(now).toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
}

export const newRunId = (now: number): string => `${runIdPrefix(now)}${randomBytes(2).toString('hex')}`;

/** When a run started, by the clock of its machine. */
export const startOf = (runId: string): number =>
  Date.parse(runId.replace(/^(....)(..)(..)-(..)(..)(..)-(...).*/, '$1-$2-$3T$4:$5:$6.$7Z'));
