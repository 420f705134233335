import { type SweepRequest, UsageError } from '../../core/index.ts';

export const MODES = ['report', 'manual', 'apply'] as const;

/** The most that a deployment may do, whatever an event or a command with `--stack` asks. */
export type Mode = (typeof MODES)[number];

export function checkMode(request: Pick<SweepRequest, 'apply' | 'projects'>, mode: Mode): void {
  if (!request.apply || mode === 'apply') return;
  if (mode === 'report') {
    throw new UsageError(
      'This sweeper is deployed in mode "report", which never deletes. Run without apply, or deploy it in mode "manual" or "apply".',
    );
  }
  if (!request.projects?.length) {
    throw new UsageError(
      'This sweeper is deployed in mode "manual", which deletes only for named projects. Name them in a sweep, or deploy it in mode "apply".',
    );
  }
}
