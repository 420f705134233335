import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import * as z from 'zod';
import { awsSession, messageOf, type Report, reportSchema } from '../../core/index.ts';
import type { ManualEvent } from '../../lambda/function/event.ts';
import type { Deployment } from './deployment.ts';

export type Answer =
  { readonly kind: 'report'; readonly report: Report } | { readonly kind: 'stored' } | Failure | Lost;

interface Failure {
  readonly kind: 'error';
  readonly type: string | undefined;
  readonly message: string;
}

/** The function may be running, may have run, or may never have been reached. */
interface Lost {
  readonly kind: 'lost';
  readonly why: string;
}

interface Replied {
  readonly kind: 'replied';
  readonly payload: string;
  /** Undefined if the payload is not JSON. */
  readonly reply: unknown;
  readonly functionError: string | undefined;
}

const COLD_START_ALLOWANCE = 60_000;
/** Probes keep a NAT from dropping a connection that is silent for the length of a sweep. */
const AGENT = { keepAlive: true, keepAliveMsecs: 30_000 };

const errorSchema = z.object({ errorType: z.string().optional(), errorMessage: z.string() });
const pointerSchema = z.object({ storedIn: z.string() });

/** Asks for a sweep. */
export async function invokeOnce(
  deployment: Deployment,
  event: ManualEvent,
  abortSignal: AbortSignal,
): Promise<Answer> {
  const answer = await callFunction(deployment, event, abortSignal);
  if (answer.kind === 'lost') return answer;
  const { data: report } = reportSchema.safeParse(answer.reply);
  if (report) return { kind: 'report', report };
  return pointerSchema.safeParse(answer.reply).success ? { kind: 'stored' } : failureOf(answer);
}

export async function callFunction(
  deployment: Deployment,
  event: object,
  abortSignal: AbortSignal,
): Promise<Replied | Lost> {
  const { functionName, timeout } = deployment;
  const client = new LambdaClient({
    ...awsSession,
    // The SDK would answer a reset connection by starting a second sweep.
    maxAttempts: 1,
    requestHandler: {
      connectionTimeout: 10_000,
      requestTimeout: timeout + COLD_START_ALLOWANCE,
      throwOnRequestTimeout: true,
      httpAgent: AGENT,
      httpsAgent: AGENT,
    },
  });
  try {
    const command = new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(event) });
    const { Payload, FunctionError } = await client.send(command, { abortSignal });
    const payload = Payload?.transformToString() ?? '';
    return { kind: 'replied', payload, reply: parseJson(payload), functionError: FunctionError };
  } catch (cause) {
    abortSignal.throwIfAborted();
    const status = (cause as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;
    if (status >= 400 && status < 500) throw new Error(`Cannot invoke ${functionName}: ${messageOf(cause)}`, { cause });
    return { kind: 'lost', why: messageOf(cause) };
  } finally {
    client.destroy();
  }
}

/** A handler's error arrives as HTTP 200, and from AWS's emulator even without `FunctionError`. */
export function failureOf({ payload, reply, functionError }: Replied): Failure {
  const { data: error } = errorSchema.safeParse(reply);
  if (error) return { kind: 'error', type: error.errorType, message: error.errorMessage };
  const hint = functionError ? 'Read its log' : 'Check that it and this CLI are of the same version';
  return { kind: 'error', type: undefined, message: `replied with no report (${payload.slice(0, 200)}). ${hint}.` };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
