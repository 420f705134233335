import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { messageOf } from '../../model/errors.ts';
import { type Hop, HopError } from './hop-error.ts';
import { portOf, withoutBrackets } from './proxy.ts';

/** Asks the proxy at the other end of `socket` to join it to `server`. */
export async function tunnel(socket: Socket, proxy: URL, server: URL, hop: Hop): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const refusal = await (proxy.protocol.startsWith('socks') ? bySocks : byConnect)(socket, proxy, server);
  if (refusal) throw new HopError(hop, `did not connect to ${target} ${refusal}`);
}

async function byConnect(socket: Socket, proxy: URL, server: URL): Promise<string | undefined> {
  const path = `${server.hostname}:${portOf(server)}`;
  const headers = { host: path, ...proxyHeaders(proxy) };
  const asked = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }] = (await once(asked, 'connect')) as [IncomingMessage];
  if (statusCode >= 200 && statusCode < 300) return undefined;
  return `(${statusCode})${statusCode === 407 ? '. Check the user and password in its URL' : ''}`;
}

/** undici's own SOCKS client prints a warning that it is experimental. */
async function bySocks(socket: Socket, proxy: URL, server: URL): Promise<string | undefined> {
  const [userId, password] = loginOf(proxy);
  const { SocksClient } = (await import('socks')).default;
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { type: 5, host: proxy.hostname, port: portOf(proxy), userId, password },
      destination: { host: withoutBrackets(server.hostname), port: portOf(server) },
    });
    return undefined;
  } catch (error) {
    // The error itself holds the password.
    return `(${messageOf(error)})`;
  }
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  const login = Buffer.from(loginOf(proxy).join(':')).toString('base64');
  return proxy.username || proxy.password ? { 'proxy-authorization': `Basic ${login}` } : {};
}

function loginOf({ username, password }: URL): [string, string] {
  return [percentDecode(username), percentDecode(password)];
}
