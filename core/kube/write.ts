import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, NAMESPACES, type Ref, type Resource } from '../model/kubernetes.ts';
import { type Api, call, refused, unanswered } from './api.ts';
import { callObject, get, isUnlisted } from './get.ts';
import type { Reply } from './http/connection.ts';
import { collectionPathOf, describeRef, describeResource } from './paths.ts';
import { isObjectAt, isSuccess, missesNoOther, provesAbsence, statusOf } from './replies.ts';
import type { Guard, Remains } from './types.ts';

const GONE: Remains = { state: 'gone' };

interface Write {
  readonly action: string;
  readonly ref: Ref;
  readonly uid: string;
  /** Whether an object that is still there shows this write's effect. */
  tookEffect(object: KubeObject): boolean;
}

export async function remove(api: Api, ref: Ref, { uid, resourceVersion }: Guard): Promise<Remains> {
  const action = `delete ${describeRef(ref)}`;
  if (!uid) throw unanswered(api, action, 'its UID is not known');
  const preconditions = { uid, resourceVersion };
  const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', preconditions };
  const reply = await callObject(api, action, ref, { method: 'DELETE', body });
  if (reply.status === 200 && statusOf(reply.body)?.status === 'Success') return GONE;
  if (isSuccess(reply) && isObjectAt(reply.body, ref)) return remainsOf(reply.body);
  return settle(api, reply, { action, ref, uid, tookEffect: () => true });
}

export async function setFinalizers(
  api: Api,
  ref: Ref,
  { uid, resourceVersion }: Required<Guard>,
  finalizers: readonly string[],
): Promise<Remains> {
  const action = `remove finalizers from ${describeRef(ref)}`;
  if (!uid || !resourceVersion) throw unanswered(api, action, 'its UID or resourceVersion is not known');
  const body = { metadata: { uid, resourceVersion, finalizers } };
  const reply = await callObject(api, action, ref, { method: 'PATCH', body });
  // With the right resourceVersion, a wrong UID is refused as an attempt to change it.
  const replaced =
    reply.status === 422 && statusOf(reply.body)?.details?.causes?.some(({ field }) => field === 'metadata.uid');
  const tookEffect = ({ metadata }: KubeObject) => isDeepStrictEqual(metadata.finalizers ?? [], finalizers);
  return settle(api, replaced ? { ...reply, status: 409 } : reply, { action, ref, uid, tookEffect });
}

export async function finalize(api: Api, namespace: KubeObject, finalizers: readonly string[]): Promise<Remains> {
  const { name, uid } = namespace.metadata;
  const ref = { resource: NAMESPACES, name };
  const action = `finalize ${describeRef(ref)}`;
  const body = { ...namespace, apiVersion: 'v1', kind: 'Namespace', spec: { finalizers } };
  const reply = await callObject(api, action, ref, { method: 'PUT', body }, '/finalize');
  const tookEffect = (object: KubeObject) => isDeepStrictEqual(specFinalizersOf(object), finalizers);
  return settle(api, reply, { action, ref, uid, tookEffect });
}

export async function create(api: Api, resource: Resource, namespace: string | undefined, manifest: object) {
  const name = (manifest as Partial<KubeObject>).metadata?.name;
  const ref = name === undefined ? undefined : { resource, namespace, name };
  const action = `create ${ref ? describeRef(ref) : describeResource(resource)}`;
  const reply = await call(api, action, {
    method: 'POST',
    path: collectionPathOf(resource, namespace),
    body: manifest,
  });
  const created = reply.body as KubeObject | undefined;
  if (isSuccess(reply) && created?.kind === resource.kind && created.metadata) return created;

  if (ref && reply.status === 409 && reply.repeated) {
    const found = await get(api, ref, true);
    if (found.state === 'present' && includes(found.object, { ...manifest, status: undefined })) return found.object;
  }
  throw refused(api, action, reply, resource.kind === 'Secret' ? valuesOfSecret(manifest) : []);
}

export async function setManagers(api: Api, ref: Ref, uid: string, managedFields: readonly object[]): Promise<void> {
  const action = `patch ${describeRef(ref)}`;
  const reply = await callObject(api, action, ref, { method: 'PATCH', body: { metadata: { uid, managedFields } } });
  if (!isSuccess(reply)) throw refused(api, action, reply);
}

async function settle(api: Api, reply: Reply, { action, ref, uid, tookEffect }: Write): Promise<Remains> {
  if (provesAbsence(reply, ref)) return GONE;
  if (missesNoOther(reply, ref) && (await isUnlisted(api, ref))) return GONE;
  if (isSuccess(reply) && isObjectAt(reply.body, ref)) {
    if (!reply.body.metadata.deletionTimestamp) throw unanswered(api, action, 'it is not being deleted');
    return remainsOf(reply.body);
  }
  // An attempt whose reply was lost changed the resourceVersion, so its retry conflicts with it. Some
  // aggregated servers answer a success with no object, or with the one behind their alias.
  if ((reply.status === 409 && reply.repeated) || isSuccess(reply)) {
    const found = await get(api, ref, true);
    if (found.state === 'absent') return GONE;
    const object = found.state === 'present' ? found.object : undefined;
    if (object?.metadata.uid === uid && object.metadata.deletionTimestamp && tookEffect(object)) {
      return { state: 'terminating', object };
    }
  }
  throw refused(api, action, reply);
}

/** Some kinds answer with the object even though it has just left storage. */
function remainsOf(object: KubeObject): Remains {
  const { metadata } = object;
  const held = metadata.finalizers?.length || metadata.deletionGracePeriodSeconds || specFinalizersOf(object).length;
  return metadata.deletionTimestamp && held ? { state: 'terminating', object } : GONE;
}

function specFinalizersOf({ apiVersion, kind, spec }: KubeObject): readonly string[] {
  const isNamespace = apiVersion === 'v1' && kind === 'Namespace';
  return (isNamespace && (spec as { finalizers?: string[] } | undefined)?.finalizers) || [];
}

/** Whether all that was sent is in what is stored, to which the server adds defaults. */
function includes(stored: unknown, sent: unknown): boolean {
  if (sent === undefined || sent === null) return true;
  if (typeof sent !== 'object') return stored === sent;
  return Object.entries(sent).every(([key, value]) =>
    includes((stored as Record<string, unknown> | undefined)?.[key], value),
  );
}

function valuesOfSecret(manifest: { data?: Record<string, string>; stringData?: Record<string, string> }): string[] {
  const encoded = Object.values(manifest.data ?? {});
  const decoded = encoded.map((value) => Buffer.from(value, 'base64').toString());
  return [...encoded, ...decoded, ...Object.values(manifest.stringData ?? {})];
}
