import { messageOf } from '../model/errors.ts';
import type { Ref } from '../model/kubernetes.ts';
import { type Api, call, METADATA, refused, unanswered } from './api.ts';
import type { Reply, Request } from './http/connection.ts';
import { describeRef, isAddressable, pathOf } from './paths.ts';
import { isObjectAt, metadataOnly, provesAbsence } from './replies.ts';
import type { Existence } from './types.ts';

export async function get(api: Api, ref: Ref, whole = false): Promise<Existence> {
  const action = `get ${describeRef(ref)}`;
  try {
    const reply = await callObject(api, action, ref, { method: 'GET', accept: whole ? undefined : METADATA });
    if (provesAbsence(reply, ref)) return { state: 'absent' };
    if (reply.status !== 200 || !isObjectAt(reply.body, ref)) throw refused(api, action, reply);
    return { state: 'present', object: whole ? reply.body : metadataOnly(reply.body) };
  } catch (error) {
    return { state: 'unknown', why: messageOf(error) };
  }
}

/** Sends a request to one object, or to its subresource, and never anywhere else. */
export function callObject(
  api: Api,
  action: string,
  ref: Ref,
  request: Omit<Request, 'path'>,
  subresource = '',
): Promise<Reply> {
  if (!isAddressable(ref)) return Promise.reject(unanswered(api, action, 'its name or namespace is not valid'));
  return call(api, action, { ...request, path: pathOf(ref) + subresource });
}
