import { messageOf } from '../model/errors.ts';
import type { Ref } from '../model/kubernetes.ts';
import { type Api, call, METADATA, refused, unanswered } from './api.ts';
import type { Reply, Request } from './http/connection.ts';
import { list } from './list.ts';
import { describeRef, isAddressable, pathOf } from './paths.ts';
import { isObjectAt, metadataOnly, missesInAnyGroup, provesAbsence } from './replies.ts';
import { type Existence, KubeError } from './types.ts';

export async function get(api: Api, ref: Ref, whole = false): Promise<Existence> {
  const action = `get ${describeRef(ref)}`;
  try {
    const reply = await callObject(api, action, ref, { method: 'GET', accept: whole ? undefined : METADATA });
    if (provesAbsence(reply, ref)) return { state: 'absent', date: reply.date };
    if (!api.holdsSources && missesInAnyGroup(reply, ref) && (await isUnlisted(api, ref))) return { state: 'absent' };
    if (reply.status !== 200 || !isObjectAt(reply.body, ref)) throw refused(api, action, reply);
    return { state: 'present', object: whole ? reply.body : metadataOnly(reply.body) };
  } catch (error) {
    return { state: 'unknown', why: messageOf(error), status: error instanceof KubeError ? error.status : undefined };
  }
}

/** Whether a fresh, whole list lacks the object. It asks for no field selector, which aggregated servers may refuse. */
export async function isUnlisted(api: Api, { resource, namespace, name }: Ref): Promise<boolean> {
  const options = { namespace: resource.namespaced ? namespace : undefined };
  return list(api, resource, options, ({ metadata }) => metadata.name === name || undefined).then(
    ({ items }) => items.length === 0,
    () => false,
  );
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
