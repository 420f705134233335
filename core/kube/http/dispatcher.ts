import { createSecureContext } from 'node:tls';
import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import type { Route } from '../auth/access.ts';

const CONNECT_TIMEOUT = 10_000;

/** Kept connections to one server. Deadlines are the caller's, since undici's own restart with every chunk. */
export function dispatcherFor({ origin, tls, proxy }: Route, connections: number, timeout: number): Dispatcher {
  const options = {
    connections,
    // Over HTTP/2, one dead connection would stall every request.
    allowH2: false,
    connectTimeout: Math.min(timeout, CONNECT_TIMEOUT),
    headersTimeout: 0,
    bodyTimeout: 0,
  };
  // Otherwise each connection parses the certificates again.
  const connect = { ...tls, secureContext: createSecureContext(tls), allowH2: false };
  return proxy
    ? new ProxyAgent({ ...options, uri: proxy, requestTls: connect })
    : new Pool(origin, { ...options, connect });
}
