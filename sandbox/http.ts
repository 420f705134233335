import { setMaxListeners } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Pool } from 'undici';

/** An API server, or something in front of one, with the token to use on it. */
export interface Endpoint {
  readonly url: string;
  /** The serving certificate and its authority, in PEM. */
  readonly ca: string;
  /** The certificate's key, so that a front can serve under the same authority. */
  readonly key: string;
  readonly token: string;
}

export interface Call {
  readonly method: string;
  /** Without the query. */
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body?: string | Buffer | undefined;
}

export interface Reply<Body = string | Readable> {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Body;
}

const HOP_HEADERS = new Set(['host', 'connection', 'keep-alive', 'transfer-encoding', 'content-length']);

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.has(name)));
}

/** Shared by all links to one server, since TLS handshakes would otherwise take a third of a test's time. */
const pools = new Map<string, Pool>();

/** Kept connections to one endpoint. It adds no credentials to a call. */
export class Link {
  readonly #pool: Pool;
  readonly #prefix: string;
  readonly #open = new AbortController();

  constructor({ url, ca }: Endpoint) {
    const { origin, pathname } = new URL(url);
    const options = { connect: { ca }, allowH2: false, bodyTimeout: 0, keepAliveTimeout: 30_000 };
    this.#pool = pools.get(origin + ca) ?? new Pool(origin, options);
    pools.set(origin + ca, this.#pool);
    setMaxListeners(0, this.#open.signal);
    this.#prefix = pathname.replace(/\/$/, '');
  }

  async stream({ method, path, query, headers, body }: Call): Promise<Reply<Readable>> {
    const reply = await this.#pool.request({
      method,
      path: this.#prefix + path + (query.size > 0 ? `?${query}` : ''),
      headers: endToEnd(headers),
      body: body?.length ? body : null,
      signal: this.#open.signal,
    });
    return { status: reply.statusCode, headers: endToEnd(reply.headers), body: reply.body };
  }

  /** The whole reply, uncompressed. */
  async read(call: Call): Promise<Reply<string>> {
    const reply = await this.stream({ ...call, headers: { ...call.headers, 'accept-encoding': 'identity' } });
    return { ...reply, body: await text(reply.body) };
  }

  /** Gives up its own calls. Idle connections keep no process alive. */
  async close(): Promise<void> {
    this.#open.abort();
  }
}

export function jsonReply(status: number, value: unknown): Reply<string> {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

/** A failure as an API server words it. */
export function statusReply(code: number, reason: string, message: string, details: object = {}): Reply<string> {
  const status = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure' };
  return jsonReply(code, { ...status, message, reason, details, code });
}
