import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { messageOf, UsageError } from '../../core/index.ts';
import type { ListenAddress } from './address.ts';
import { Exporter } from './exporter.ts';

export interface Monitoring {
  readonly exporter: Exporter;
  readonly url: string;
  close(): void;
}

type MonitoringReply = readonly [status: number, body: string, type?: string];

async function answer(exporter: Exporter, method = '', path = ''): Promise<MonitoringReply> {
  if (method !== 'GET' && method !== 'HEAD') return [405, 'Only GET and HEAD are allowed.\n'];
  switch (path.split('?')[0]) {
    case '/metrics':
      return [200, await exporter.scrape(), exporter.registry.contentType];
    // A restart mends no hub, and would cut off on-call's commands in the pod.
    case '/healthz':
      return [200, 'ok\n'];
    case '/readyz':
      return exporter.whyUnready ? [503, `${exporter.whyUnready}\n`] : [200, 'ok\n'];
    default:
      return [404, 'There is only /metrics, /healthz and /readyz.\n'];
  }
}

export async function serve({ host, port }: ListenAddress): Promise<Monitoring> {
  const exporter = new Exporter();
  const server = createServer(async ({ method, url }, response) => {
    const [status, body, type = 'text/plain; charset=utf-8'] = await answer(exporter, method, url);
    response.writeHead(status, { 'content-type': type, allow: 'GET, HEAD' }).end(body);
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(`--listen: ${messageOf(error)}. Give an address of this machine, and a free port.`);
  });
  return {
    exporter,
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
