import type { Report } from '../core/index.ts';

export const EXIT = {
  complete: 0,
  incomplete: 1,
  failed: 1,
  usage: 2,
  halted: 3,
  paused: 3,
  findings: 4,
} as const satisfies Record<Report['outcome'] | 'usage' | 'findings', number>;
