import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { parseExactly } from '../../model/json.ts';
import { onAbort } from './abort.ts';

export const MOST_REPLY_BYTES = 64 * 1024 * 1024;

export class ReplyTooLarge extends Error {
  override name = 'ReplyTooLarge';
  override message = `the reply is larger than ${MOST_REPLY_BYTES / 1024 / 1024} MB`;
}

export interface Answer {
  readonly status: number;
  /** The parsed JSON, or undefined for anything else. */
  readonly body: unknown;
  /** In milliseconds. */
  readonly retryAfter: number | undefined;
  /** Its `Date` header, in milliseconds since the epoch. The server rounds it down to a second. */
  readonly date?: number | undefined;
  /** Where a redirect points. */
  readonly location?: string | undefined;
}

interface Received {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly bytes: Buffer;
}

/** One request and its whole reply, within `timeout`. */
export async function exchange(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeout: number,
  signal: AbortSignal,
): Promise<Answer> {
  signal.throwIfAborted();
  const { status, headers, bytes } = await receive(dispatcher, request, timeout, signal);
  const text = headers['content-encoding'] === 'gzip' && bytes.length > 0 ? await decompress(bytes) : bytes.toString();
  const location = status >= 300 && status < 400 ? headers.location?.toString() : undefined;
  const date = Date.parse(String(headers.date)) || undefined;
  return { status, body: parseJson(text), retryAfter: delayOf(headers['retry-after']), date, location };
}

export function parseJson(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

/** Uses undici's handler interface, which spares each request a stream and an AbortController. */
function receive(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeout: number,
  signal: AbortSignal,
): Promise<Received> {
  const { promise, resolve, reject } = Promise.withResolvers<Received>();
  const chunks: Buffer[] = [];
  let size = 0;
  let head: Omit<Received, 'bytes'> = { status: 0, headers: {} };
  let running: Dispatcher.DispatchController | undefined;
  let failure: Error | undefined;

  const giveUp = (error: Error) => {
    failure = error;
    reject(error);
    running?.abort(error);
  };
  const timer = setTimeout(() => giveUp(new Error(`no whole answer within ${timeout / 1000}s`)), timeout);
  const forget = onAbort(signal, () => giveUp(new Error('aborted')));

  dispatcher.dispatch(request, {
    onRequestStart(controller) {
      running = controller;
      // A request that was given up while it was connecting must never be sent.
      if (failure) controller.abort(failure);
    },
    onResponseStart(_, status, headers) {
      head = { status, headers };
      if (Number(headers['content-length']) > MOST_REPLY_BYTES) giveUp(new ReplyTooLarge());
    },
    onResponseData(_, chunk) {
      size += chunk.length;
      if (size > MOST_REPLY_BYTES) giveUp(new ReplyTooLarge());
      else chunks.push(chunk);
    },
    onResponseEnd: () => resolve({ ...head, bytes: Buffer.concat(chunks.splice(0)) }),
    onResponseError: (_, error) => reject(error),
  });

  return promise.finally(() => {
    clearTimeout(timer);
    forget();
  });
}

async function decompress(bytes: Buffer): Promise<string> {
  try {
    return String(await promisify(gunzip)(bytes, { maxOutputLength: MOST_REPLY_BYTES }));
  } catch (error) {
    throw error instanceof RangeError ? new ReplyTooLarge() : error;
  }
}

function delayOf(retryAfter: string | string[] | undefined): number | undefined {
  if (typeof retryAfter !== 'string') return undefined;
  const delay = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(0, delay);
}
