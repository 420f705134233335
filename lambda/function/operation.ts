// `doctor` and `restore` in the function, with its role and its network.
import * as z from 'zod';
import {
  ACCESSES,
  type Check,
  connect,
  examine,
  isRunId,
  messageOf,
  newRunId,
  openStore,
  type RestoreResult,
  restore,
  type Store,
  setupOf,
  UsageError,
} from '../../core/index.ts';
import { answerCaller } from './caller.ts';
import type { Deadline } from './deadline.ts';
import { readDeployedConfig } from './deployed-config.ts';
import { parseEvent } from './event.ts';
import { logger } from './logger.ts';
import { fitsReply } from './reply.ts';
import type { Settings } from './settings.ts';

const names = z.array(z.string().min(1)).min(1).optional();

const doctorSchema = z.strictObject({
  doctor: z.strictObject({ access: z.enum(ACCESSES).default('read'), force: z.boolean().optional() }),
});

const restoreSchema = z.strictObject({
  restore: z.strictObject({
    runId: z.string().optional(),
    projects: names,
    units: names,
    since: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
    apply: z.boolean().default(false),
    by: z.string().min(1).max(2048).default('lambda invoke'),
    reason: z.string().min(1).optional(),
  }),
  /** Under which the caller can stop it. */
  runId: z.string().refine(isRunId, 'must be a run ID; leave it out to get a new one').optional(),
});

export type DoctorEvent = z.input<typeof doctorSchema>;
export type RestoreEvent = z.input<typeof restoreSchema>;

export type OperationReply =
  | { readonly checks: readonly Check[] }
  | { readonly restored: RestoreResult }
  /** The key in the store of a reply that is too large to return. */
  | { readonly storedAt: string }
  | { readonly errorType: string; readonly errorMessage: string };

export const isOperation = (event: unknown): event is object =>
  typeof event === 'object' && event !== null && ('doctor' in event || 'restore' in event);

/** Never rejects. Whoever asked hears of a failure, so it is not to count toward the alarm on Lambda's errors. */
export async function operate(event: object, settings: Settings, limit: Deadline): Promise<OperationReply> {
  try {
    if ('restore' in event) {
      return await putBack(parseEvent(restoreSchema, event, '{"restore": {"projects": ["shop"]}}'), settings, limit);
    }
    const { doctor } = parseEvent(doctorSchema, event, '{"doctor": {"access": "apply"}}');
    return { checks: await examine(setupOf(await readDeployedConfig(settings)), doctor, limit.signal) };
  } catch (error) {
    logger.warn(messageOf(error));
    return { errorType: error instanceof UsageError ? 'UsageError' : 'Error', errorMessage: messageOf(error) };
  }
}

/** It deletes nothing, so no mode forbids it: a deployment that is taken back to `report` can still undo its work. */
async function putBack(event: z.output<typeof restoreSchema>, settings: Settings, limit: Deadline) {
  const { restore: request, runId = newRunId(Date.now()) } = event;
  const store = openStore(settings.store);
  const config = await readDeployedConfig(settings);
  await using caller = await answerCaller(store, runId);
  const connection = await connect(config);
  const signal = AbortSignal.any([limit.signal, caller.signal]);
  const warn = (message: string) => logger.warn(message);
  const restored = await restore(request, { ...connection, signal, warn }).finally(connection.close);
  logger.info('The restore ended', { request, objects: restored.objects.length });
  return returnable({ restored }, store, runId);
}

/** What is stored expires with the rest of `work/`. */
export async function returnable(reply: OperationReply, store: Store, runId: string): Promise<OperationReply> {
  if (fitsReply(reply)) return reply;
  const storedAt = `work/${runId}/reply.json`;
  await store.put(storedAt, JSON.stringify(reply));
  return { storedAt };
}
