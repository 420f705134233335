import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { awsSession, messageOf, UsageError } from '../../core/index.ts';
import type { Deployment } from './deployment.ts';

export type InvocationResult =
  /** `failure` is what to tell the user if the reply is not the one that was asked for. */
  | { readonly reply: Readonly<Record<string, unknown>>; readonly failure: Error }
  /** Why no reply came. The function may be running, may have run, or may never have been reached. */
  | { readonly lost: string };

const COLD_START_ALLOWANCE = 60_000;
/** Probes keep a NAT from dropping a connection that is silent for the length of a sweep. */
const AGENT = { keepAlive: true, keepAliveMsecs: 30_000 };

export async function invokeOnce(
  deployment: Deployment,
  event: object,
  abortSignal: AbortSignal,
): Promise<InvocationResult> {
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
    return answerOf(functionName, Payload?.transformToString() ?? '', FunctionError);
  } catch (cause) {
    abortSignal.throwIfAborted();
    const status = (cause as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;
    if (status >= 400 && status < 500) throw new Error(`Cannot invoke ${functionName}: ${messageOf(cause)}`, { cause });
    return { lost: messageOf(cause) };
  } finally {
    client.destroy();
  }
}

/** A handler's error arrives as HTTP 200, and from AWS's emulator even without `FunctionError`. */
function answerOf(functionName: string, payload: string, functionError: string | undefined): InvocationResult {
  const reply = Object(parseJson(payload));
  const hint = functionError ? 'Read its log' : 'Check that it and this CLI are of the same version';
  const message = String(reply.errorMessage ?? `replied with no report (${payload.slice(0, 200)}). ${hint}.`);
  const failure = reply.errorType === 'UsageError' ? new UsageError(message) : new Error(`${functionName}: ${message}`);
  return { reply, failure };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
