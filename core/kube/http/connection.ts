import { isDeepStrictEqual } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Dispatcher } from 'undici';
import type { Access, AccessSource, Route } from '../auth/access.ts';
import { abortable, sleep } from './abort.ts';
import { dispatcherFor } from './dispatcher.ts';
import { type Answer, exchange } from './exchange.ts';
import { explainFailure, hintFor } from './hints.ts';
import type { PoolLimit } from './pool-limit.ts';
import { delayAfterAnswer, delayAfterError } from './retry.ts';
import { Throttle } from './throttle.ts';

export interface ConnectionSettings {
  readonly access: AccessSource;
  /** 0 means no cap. */
  readonly qps: number;
  readonly connections: number;
  /** Shared with the other servers whose sockets count together. */
  readonly pools?: PoolLimit | undefined;
  /** In milliseconds, for each attempt. No retry starts later than this after the first attempt. */
  readonly timeout: number;
}

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept?: string | undefined;
  readonly body?: object;
  /** In place of the connection's, if it is shorter. */
  readonly timeout?: number | undefined;
}

export interface Reply extends Answer {
  /** An earlier attempt got no clear answer, so it may have taken effect. */
  readonly repeated: boolean;
  /** The Authorization header that was sent, to keep it out of messages. */
  readonly authorization: string | undefined;
  /** Why it was refused, where the way it was sent tells more than the reply. */
  readonly hint?: string | undefined;
}

type RequestAttempt = { readonly access: Access; readonly took: number } & (
  | { readonly answer: Answer }
  | { readonly answer?: undefined; readonly error: unknown }
);

/** The pooled connections to one server, with its rate, retries and credentials. */
export class Connection {
  readonly settings: ConnectionSettings;
  readonly #slots: LimitFunction;
  readonly #throttle: Throttle;
  readonly #through: Connection | undefined;
  #pool: { route: Route; readonly dispatcher: Dispatcher } | undefined;

  /** `through` is the connection to the server that proxies this one. Each request counts toward its rate too. */
  constructor(settings: ConnectionSettings, through?: Connection) {
    this.settings = settings;
    this.#through = through;
    this.#slots = pLimit(settings.connections);
    this.#throttle = new Throttle(settings.qps);
  }

  /** Resolves with the last answer, whatever its status, and rejects when there was none. */
  async send(request: Request, signal: AbortSignal): Promise<Reply> {
    const timeout = Math.min(this.settings.timeout, request.timeout ?? Infinity);
    let patience = timeout;
    let repeated = false;
    let renewed = false;

    for (let retries = 0; ; retries++) {
      const send = () => this.#slots(() => this.#attempt(request, timeout, signal));
      const attempt = await abortable(this.settings.pools?.use(this, send) ?? send(), signal);
      const { answer, access } = attempt;
      if (answer?.status === 401 && !renewed) {
        renewed = true;
        if (await abortable(this.settings.access.renew(access), signal)) continue;
      }
      if (answer && isOverloaded(answer)) this.#throttle.slowDown();

      const delay = answer ? delayAfterAnswer(answer, retries) : delayAfterError(attempt.error, retries);
      patience -= attempt.took + (delay ?? 0);
      if (delay === undefined || patience <= 0) {
        if (!answer) throw explainFailure(access.route, attempt.error);
        return { ...answer, repeated, authorization: access.headers.authorization, hint: hintFor(access, answer) };
      }
      repeated ||= answer?.status !== 429;
      await sleep(delay, signal);
    }
  }

  async close(): Promise<void> {
    await this.#pool?.dispatcher.destroy();
  }

  /** Closes its sockets. The next request opens new ones. */
  async disconnect(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await pool?.dispatcher.destroy();
  }

  async #attempt(
    { method, path, accept, body }: Request,
    timeout: number,
    signal: AbortSignal,
  ): Promise<RequestAttempt> {
    signal.throwIfAborted();
    for (const connection of this.#through ? [this, this.#through] : [this]) {
      const wait = connection.#throttle.reserve();
      if (wait > 0) await sleep(wait, signal);
    }
    const access = await this.settings.access.current();
    signal.throwIfAborted();

    const headers: Record<string, string | string[]> = { ...access.headers, accept: accept ?? 'application/json' };
    if (body) headers['content-type'] = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const { origin } = access.route;
    const payload = body && JSON.stringify(body);
    // Unless told not to, undici closes the connection after each DELETE that has a body.
    const request = { origin, method, path: access.prefix + path, headers, body: payload, reset: false };

    const started = performance.now();
    try {
      const answer = await exchange(this.#dispatcher(access.route), request, timeout, signal);
      return { access, answer, took: performance.now() - started };
    } catch (error) {
      return { access, error, took: performance.now() - started };
    }
  }

  /** A renewed client certificate or a moved server needs new connections. */
  #dispatcher(route: Route): Dispatcher {
    if (this.#pool && (this.#pool.route === route || isDeepStrictEqual(this.#pool.route, route))) {
      this.#pool.route = route;
    } else {
      this.#pool?.dispatcher.close(() => {});
      this.#pool = { route, dispatcher: dispatcherFor(route, this.settings.connections, this.settings.timeout) };
    }
    return this.#pool.dispatcher;
  }
}

/** A cache that is still filling also answers 429. Milo has one per project and kind, so that says nothing of load. */
function isOverloaded({ status, body }: Answer): boolean {
  return status === 429 && !JSON.stringify(body ?? '').includes('storage is (re)initializing');
}
