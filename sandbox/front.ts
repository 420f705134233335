import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type Call, type Endpoint, type Reply, statusReply } from './http.ts';

/** The user agent of the sandbox's own clients, which plant and inspect without leaving a trace. */
export const SANDBOX_AGENT = 'edge-sweeper-sandbox';

export interface Front extends Endpoint {
  /** Every call but the sandbox's own, oldest first. Set its `length` to 0 to count afresh. */
  readonly requests: Call[];
  /** How many connections were ever opened. */
  connections(): number;
  dropConnections(): void;
  close(): Promise<void>;
}

/** `reset` closes the connection without an answer. */
export type Handler = (call: Call) => Promise<Reply | 'reset'>;

/** Serves HTTPS on loopback with the certificate of the server that it stands in front of. */
export async function startFront(behind: Endpoint, handle: Handler): Promise<Front> {
  const requests: Call[] = [];
  let connections = 0;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = await readCall(request);
    if (call.headers['user-agent'] !== SANDBOX_AGENT) requests.push(call);
    const reply = await handle(call).catch((error) => statusReply(502, 'InternalError', `sandbox: ${error}`));
    if (reply === 'reset') response.destroy();
    else writeReply(reply, response);
  }

  const server = createServer({ cert: behind.ca, key: behind.key, keepAliveTimeout: 90_000 }, (request, response) => {
    serve(request, response).catch(() => response.destroy());
  });
  server.on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    ca: behind.ca,
    key: behind.key,
    token: behind.token,
    requests,
    connections: () => connections,
    dropConnections: () => server.closeAllConnections(),
    async close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

async function readCall(request: IncomingMessage): Promise<Call> {
  const [path = '/', ...query] = (request.url ?? '/').split('?');
  const body = await buffer(request);
  return {
    method: request.method ?? 'GET',
    path,
    query: new URLSearchParams(query.join('?')),
    headers: request.headers,
    body: body.length > 0 ? body : undefined,
  };
}

function writeReply({ status, headers, body }: Reply, response: ServerResponse): void {
  response.writeHead(status, headers);
  if (typeof body === 'string') return void response.end(body);
  // A watch may have nothing to say for a long time. Other replies send their headers with their first bytes.
  const silence = setTimeout(() => response.flushHeaders(), 10);
  const end = () => {
    clearTimeout(silence);
    if (!body.readableEnded) body.destroy();
  };
  // `pipeline` makes an error, with its stack, at the end of every reply.
  body.on('error', () => response.destroy()).pipe(response);
  if (response.destroyed) end();
  else response.once('close', end);
}
