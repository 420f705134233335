import { type Dispatcher, Pool } from 'undici';
import type { Route } from '../auth/access.ts';
import { connectorFor } from './connector.ts';
import { proxyHeaders } from './tunnel.ts';

const CONNECT_TIMEOUT = 10_000;

/** Kept connections to one server. Deadlines are the caller's, since undici's own restart with every chunk. */
export function dispatcherFor(route: Route, connections: number, timeout: number): Dispatcher {
  // Over HTTP/2, one dead connection would stall every request.
  const options = { connections, allowH2: false, headersTimeout: 0, bodyTimeout: 0 };
  // It ends before the request's own deadline, which could not say which hop was silent.
  const patience = Math.min(Math.round(timeout * 0.9), CONNECT_TIMEOUT);
  const server = new URL(route.origin);
  const proxy = route.proxy ? new URL(route.proxy) : undefined;
  // Proxies tunnel only TLS as a rule. They are handed plain HTTP with its whole URL.
  const isForwarded = server.protocol === 'http:' && proxy?.protocol.startsWith('http');
  const connect = connectorFor(route, { proxy, server: isForwarded ? undefined : server }, patience);
  const pool = new Pool(server, { ...options, connect });
  if (!proxy || !isForwarded) return pool;
  return pool.compose((dispatch) => (request, handler) => {
    const headers = Object.assign({}, request.headers, proxyHeaders(proxy));
    return dispatch({ ...request, path: server.origin + request.path, headers }, handler);
  });
}
