import { randomBytes } from 'node:crypto';

const RUN_ID = /^\d{8}-\d{6}-\d{3}[0-9a-f]{4}$/;

/** What the IDs of runs started at this time begin with. IDs sort by time. */
export function runIdPrefix(now: number): string {
  return new Date(now).toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
}

export const newRunId = (now: number): string => `${runIdPrefix(now)}${randomBytes(2).toString('hex')}`;

/** When a run started, by the clock of its machine. */
export const startOf = (runId: string): number =>
  Date.parse(runId.replace(/^(....)(..)(..)-(..)(..)(..)-(...).*/, '$1-$2-$3T$4:$5:$6.$7Z'));

export const isRunId = (text: string): boolean => RUN_ID.test(text);
