import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';

export interface AwsCall {
  /** As it is signed for, such as `s3`. */
  readonly service: string;
  readonly accessKeyId: string;
  readonly method: string;
  readonly url: URL;
  readonly body: string;
}

/** Stands before moto, which checks no credentials. `refuse(call)` may give the message of an AccessDenied. */
export async function startGate(moto, refuse: (call: AwsCall) => string | undefined) {
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = await buffer(request);
    const [accessKeyId, , , service] = /Credential=([^,]+)/.exec(headers.authorization)[1].split('/');
    const url = new URL(request.url, moto.url);
    const message = refuse({ service, accessKeyId, method, url, body: body.toString() });
    if (message === undefined) {
      const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      return void forward(url, { method, headers: { ...headers, host: url.host } }, relay).end(body);
    }
    const error = `<Error><Code>AccessDenied</Code><Message>${message}</Message></Error>`;
    response.writeHead(403).end(service === 's3' ? error : `<ErrorResponse>${error}</ErrorResponse>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => void server.close().closeAllConnections(),
  };
}
