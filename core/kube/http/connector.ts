import { once } from 'node:events';
import { connect as dial, type Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { type ConnectionOptions, createSecureContext, type SecureContext, connect as secure } from 'node:tls';
import type { buildConnector } from 'undici';
import type { Route } from '../auth/access.ts';
import { abortable } from './abort.ts';
import { codeOf, failedAt, type Hop, HopError } from './hop-error.ts';
import { portOf, withoutBrackets } from './proxy.ts';
import { trustOf } from './trust.ts';
import { tunnel } from './tunnel.ts';

/** As kubectl's: sooner than a load balancer's usual idle limit of a minute. */
const KEEP_ALIVE = 30_000;

/** The first hop is dialled, and a second is reached through it. */
interface End {
  readonly url: URL;
  readonly hop: Hop;
  /** Empty without TLS. */
  readonly trust: readonly ConnectionOptions[];
}

/** What the connections of one pool share, since parsing certificates and a full handshake cost more than a request. */
const shared = new WeakMap<ConnectionOptions, { readonly secureContext: SecureContext; session?: Buffer }>();

function secureOver(socket: Socket, host: string, tls: ConnectionOptions): Socket {
  const own = shared.get(tls) ?? { secureContext: tls.secureContext ?? createSecureContext(tls) };
  shared.set(tls, own);
  const secured = secure({ ...tls, ...own, host, socket });
  // A resumed session is not verified again, so only one whose peer has passed may be kept.
  return secured.once('secureConnect', () => secured.on('session', (session) => Object.assign(own, { session })));
}

export function hopOf(url: URL, role: Hop['role'], { authority = 'certificate-authority' }: Route): Hop {
  return { role, address: `${url.hostname}:${portOf(url)}`, authority };
}

/** Opens connections for undici, each within `timeout`. Every failure is a `HopError`. */
export function connectorFor(route: Route, urls: Record<Hop['role'], URL | undefined>, timeout: number) {
  const ends = (['proxy', 'server'] as const).flatMap((role) => {
    const url = urls[role];
    if (!url) return [];
    const trust = url.protocol === 'https:' ? trustOf(route.tls, url.hostname, role) : [];
    return { url, hop: hopOf(url, role, route), trust };
  });

  const connector: buildConnector.connector = (_, callback) => {
    const attempt = new AbortController();
    const late = Object.assign(new Error(`no answer within ${timeout / 1000}s`), { code: 'ETIMEDOUT' });
    const timer = setTimeout(() => attempt.abort(late), timeout);
    open(ends, attempt.signal)
      .finally(() => clearTimeout(timer))
      .then(
        (socket) => callback(null, socket),
        (error) => callback(error, null),
      );
    // undici gives up an attempt by destroying the stream that it was handed.
    return new PassThrough().once('close', () => attempt.abort());
  };
  return connector;
}

async function open(ends: readonly End[], signal: AbortSignal): Promise<Socket> {
  const choices = ends.map(() => 0);
  for (;;) {
    try {
      return await openWith(ends, choices, signal);
    } catch (error) {
      const at = ends.findIndex(({ hop }) => error instanceof HopError && error.hop === hop);
      const next = (choices[at] ?? 0) + 1;
      const isWrongKey = /^(CERT_SIGNATURE_FAILURE|UNABLE_TO_)/.test(codeOf(error));
      if (!isWrongKey || !ends[at]?.trust[next]) throw error;
      choices[at] = next;
    }
  }
}

async function openWith(ends: readonly End[], choices: readonly number[], signal: AbortSignal): Promise<Socket> {
  const sockets: Socket[] = [];
  async function step(hop: Hop, work: Promise<unknown>): Promise<void> {
    try {
      await abortable(work, signal);
    } catch (error) {
      for (const socket of sockets) socket.destroy();
      throw failedAt(hop, error);
    }
  }
  async function layer(hop: Hop, socket: Socket, ready: string): Promise<Socket> {
    // Between two steps nobody listens, and an error would end the process.
    sockets.unshift(socket.on('error', () => {}));
    await step(hop, once(socket, ready));
    return socket;
  }

  let socket: Socket | undefined;
  for (const [index, { url, hop, trust }] of ends.entries()) {
    const host = withoutBrackets(url.hostname);
    const proxy = ends[index - 1];
    if (socket && proxy) await step(proxy.hop, tunnel(socket, proxy.url, url, proxy.hop));
    const options = { host, port: portOf(url), noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE };
    socket ??= await layer(hop, dial(options), 'connect');
    const tls = trust[choices[index] ?? 0];
    if (tls) socket = await layer(hop, secureOver(socket, host, tls), 'secureConnect');
  }
  return socket as Socket;
}
