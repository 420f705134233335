import assert from 'node:assert/strict';
import pMap from 'p-map';
import { Pool } from 'undici';
import { CONNECTIONS } from '../core/kube/client.ts';
import type { Endpoint } from '../sandbox/http.ts';
import { secondsOf } from './measure.ts';

/** The seconds that bare requests take, on as many connections as the sweeper has. Replies are read and not parsed. */
export async function floorOf(
  { url, ca, token }: Endpoint,
  method: 'GET' | 'DELETE',
  paths: readonly string[],
  status = 200,
) {
  const pool = new Pool(url, { connect: { ca }, connections: CONNECTIONS.main, allowH2: false });
  const send = async (path: string) => {
    const { statusCode, body } = await pool.request({ method, path, headers: { authorization: `Bearer ${token}` } });
    await body.dump();
    assert.equal(statusCode, status, `${method} ${path}`);
  };
  return secondsOf(() => pMap(paths, send, { concurrency: CONNECTIONS.main })).finally(() => pool.close());
}
