import { Logger } from '@aws-lambda-powertools/logger';
import type { Report } from '../../core/index.ts';

const ERRORS_LOGGED = 20;

export const logger = new Logger({ serviceName: 'edge-sweeper' });

/** One line for a run. The findings are in the store, and would not fit in a log event. */
export function logReport(report: Report): void {
  const { runId, outcome, mode, trigger, startedBy, totals, halts } = report;
  const errors = report.errors.slice(0, ERRORS_LOGGED);
  const fields = { runId, outcome, mode, trigger, startedBy, totals, halts, errors };
  logger[outcome === 'complete' ? 'info' : 'warn'](`The sweep ended ${outcome}`, fields);
}
