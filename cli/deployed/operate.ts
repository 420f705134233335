import { type Check, newRunId, openStore, type RestoreResult } from '../../core/index.ts';
import type { DoctorEvent, OperationReply, RestoreEvent } from '../../lambda/function/operation.ts';
import { type Deployment, type DeploymentTarget, findDeployment } from './deployment.ts';
import { attend } from './invoke.ts';
import { invokeOnce } from './invoke-once.ts';

/** The checks of `doctor`, as the function finds them. */
export async function examineInFunction(
  target: DeploymentTarget,
  doctor: DoctorEvent['doctor'],
  signal: AbortSignal,
): Promise<readonly Check[]> {
  return ask<{ checks: readonly Check[] }>(await findDeployment(target), { doctor }, 'checks', signal);
}

/** `signal` asks the function to stop. What it did until then is still awaited. */
export async function restoreInFunction(
  target: DeploymentTarget,
  restore: RestoreEvent['restore'],
  signal: AbortSignal,
): Promise<RestoreResult> {
  const deployment = await findDeployment(target);
  const runId = newRunId(Date.now());
  return attend(openStore(deployment.settings.store), runId, { signal }, (giveUp) =>
    ask<{ restored: RestoreResult }>(deployment, { restore, runId }, 'restored', giveUp),
  );
}

async function ask<Wanted extends OperationReply>(
  deployment: Deployment,
  event: DoctorEvent | RestoreEvent,
  key: keyof Wanted,
  signal: AbortSignal,
): Promise<Wanted[keyof Wanted]> {
  const { functionName, settings } = deployment;
  const answer = await invokeOnce(deployment, event, signal);
  if ('lost' in answer) {
    throw new Error(
      `${functionName} gave no reply (${answer.lost}), and may still be running. This is safe to repeat.`,
    );
  }
  const { storedAt } = answer.reply;
  const stored = typeof storedAt === 'string' && (await openStore(settings.store).get(storedAt));
  const reply = stored ? JSON.parse(stored.body) : answer.reply;
  if (key in reply) return reply[key];
  throw answer.failure;
}
