import type { ConnectionSettings } from './connection.ts';
import { dispatcherFor } from './dispatcher.ts';
import { MOST_REPLY_BYTES, ReplyTooLarge } from './exchange.ts';

export interface Stream {
  readonly path: string;
  readonly accept: string;
  /** How many milliseconds without a byte mean that the connection is dead. */
  readonly silence: number;
}

/** The lines of a long reply, on a connection of its own. A last line without an end comes only from a refusal. */
export async function* readLines({ access: source, timeout }: ConnectionSettings, stream: Stream, signal: AbortSignal) {
  const access = await source.current();
  const { 'accept-encoding': _, ...headers } = access.headers;
  const dispatcher = dispatcherFor(access.route, 1, timeout);
  try {
    const { statusCode: status, body } = await dispatcher.request({
      origin: access.route.origin,
      method: 'GET',
      path: access.prefix + stream.path,
      headers: { ...headers, accept: stream.accept },
      headersTimeout: timeout,
      bodyTimeout: stream.silence,
      signal,
    });
    const reply = { status, authorization: access.headers.authorization };
    let rest = '';
    body.setEncoding('utf8');
    for await (const chunk of body) {
      rest += chunk;
      if (rest.length > MOST_REPLY_BYTES) throw new ReplyTooLarge();
      if (status !== 200 || !chunk.includes('\n')) continue;
      const lines = rest.split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines.filter(Boolean)) yield { ...reply, line };
    }
    if (status === 401) await source.renew(access);
    if (status !== 200) yield { ...reply, line: rest };
  } finally {
    await dispatcher.destroy();
  }
}
