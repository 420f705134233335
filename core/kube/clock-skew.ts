import { type Api, call, refused } from './api.ts';

/** How many milliseconds this machine's clock is ahead of the server's `Date` header. Negative if it is behind. */
export async function clockSkew(api: Api): Promise<number> {
  const action = 'discover /api';
  const sent = Date.now();
  const reply = await call(api, action, { method: 'GET', path: '/api' });
  if (reply.status !== 200) throw refused(api, action, reply);
  if (reply.date === undefined) return 0;
  // The server read its clock at some time between the request and the reply, so a slow reply is no skew.
  return Math.min(Math.max(reply.date, sent), Date.now()) - reply.date;
}
