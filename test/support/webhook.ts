import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** The part of a webhook's URL that no output may have. */
export const SECRET_PATH = '/services/T0/B0/s3cr3t';

/** A receiver on loopback. It answers with each of `statuses` in turn, and then with the last one. */
export async function startWebhook(...statuses: number[]) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ path: request.url, headers: request.headers, body: await json(request) });
    response.writeHead(statuses[posts.length - 1] ?? statuses.at(-1) ?? 200, { location: '/elsewhere' }).end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}${SECRET_PATH}`;
  return { url, posts, close, texts: () => posts.map(({ body }) => body.text) };
}
