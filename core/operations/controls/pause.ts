import type { Context } from '../../engine/context.ts';
import { ownPause, SELF } from '../../engine/plan/revisions.ts';
import { UsageError } from '../../model/errors.ts';
import { actionEntry, type Requester, recordAction } from '../../store/actions.ts';
import { type Ledger, updateLedger } from '../../store/ledger.ts';

export type ControlContext = Pick<Context, 'store' | 'clock' | 'warn'>;

export interface PauseRequest extends Requester {
  readonly reason: string;
  /** Gives a fuller `by` for the history. It is called only once the pause holds, since it may be slow. */
  readonly identify?: (() => Promise<string>) | undefined;
}

/** Stops all deleting, also in sweeps that are running. */
export async function pause({ reason, by, identify }: PauseRequest, { store, clock, warn }: ControlContext) {
  if (reason.trim() === '') throw new UsageError('--reason is empty. Say why, for whoever finds the sweeper paused.');
  const paused = { reason, by, at: clock.now() };
  const standing = await updateLedger(store, (ledger) => {
    ledger.paused = ledger.paused?.by === SELF ? ownPause(ledger.paused.reason, paused, paused.at) : paused;
    return ledger.paused;
  });
  const identified = (await identify?.().catch(() => undefined)) ?? by;
  await recordAction({ store, warn }, actionEntry('pause', { reason, by: identified }, paused.at));
  return standing;
}

/** Returns the pause that was lifted, if there was one. A restore that no run has found yet pauses the next one. */
export async function resume(
  { store, clock, warn }: ControlContext,
  requester: Requester = { by: 'unknown' },
): Promise<Ledger['paused']> {
  const lifted = await updateLedger(store, (ledger) => {
    const { paused } = ledger;
    ledger.paused = undefined;
    return paused;
  });
  if (lifted) {
    const details = { lifted: { ...lifted, at: new Date(lifted.at).toISOString() } };
    await recordAction({ store, warn }, actionEntry('resume', requester, clock.now(), { details }));
  }
  return lifted;
}
