import { type Check, newRunId, openStore, type RestoreResult, UsageError } from '../../core/index.ts';
import type { DoctorEvent, OperationReply, RestoreEvent } from '../../lambda/function/operation.ts';
import { type Deployment, findDeployment, type Target } from './deployment.ts';
import { attend } from './invoke.ts';
import { callFunction, failureOf } from './invoke-once.ts';

/** The checks of `doctor`, as the function finds them. */
export async function examineInFunction(
  target: Target,
  doctor: DoctorEvent['doctor'],
  signal: AbortSignal,
): Promise<readonly Check[]> {
  return ask<{ checks: readonly Check[] }>(await findDeployment(target), { doctor }, 'checks', signal);
}

/** `signal` asks the function to stop. What it did until then is still awaited. */
export async function restoreInFunction(
  target: Target,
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
  const answer = await callFunction(deployment, event, signal);
  if (answer.kind === 'lost') {
    throw new Error(`${functionName} gave no reply (${answer.why}), and may still be running. This is safe to repeat.`);
  }
  const direct = Object(answer.reply);
  const stored = typeof direct.storedAt === 'string' && (await openStore(settings.store).get(direct.storedAt));
  const reply = stored ? JSON.parse(stored.body) : direct;
  if (key in reply) return reply[key];

  const { type, message } = failureOf(answer);
  throw type === 'UsageError' ? new UsageError(message) : new Error(`${functionName}: ${message}`);
}
