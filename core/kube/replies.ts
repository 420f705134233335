import * as z from 'zod';
import type { KubeObject, Ref } from '../model/kubernetes.ts';
import type { Reply } from './http/connection.ts';

const statusSchema = z.object({
  kind: z.literal('Status'),
  status: z.string().optional(),
  message: z.string().optional(),
  code: z.number().optional(),
  details: z
    .object({
      name: z.string().optional(),
      group: z.string().optional(),
      kind: z.string().optional(),
      causes: z.array(z.object({ field: z.string().optional() })).nullish(),
    })
    .nullish(),
});

export type Refusal = Pick<Reply, 'status' | 'body' | 'authorization' | 'hint'>;

const LONGEST_REASON = 500;

export function statusOf(body: unknown): z.output<typeof statusSchema> | undefined {
  return (body as { kind?: unknown } | undefined)?.kind === 'Status' ? statusSchema.safeParse(body).data : undefined;
}

export function isSuccess({ status }: Refusal): boolean {
  return status >= 200 && status < 300;
}

export function isObject(body: unknown): body is KubeObject {
  return typeof (body as Partial<KubeObject> | undefined)?.metadata?.name === 'string';
}

export function isObjectAt(body: unknown, { resource, namespace, name }: Ref): body is KubeObject {
  if (!isObject(body) || body.metadata.name !== name || !body.metadata.uid) return false;
  return !resource.namespaced || body.metadata.namespace === namespace;
}

/** Other 404s come from a proxy, a version that is not served, an absent namespace or an unknown member. */
export function provesAbsence(reply: Reply, { resource, name }: Ref): boolean {
  const details = reply.status === 404 ? statusOf(reply.body)?.details : undefined;
  return details?.name === name && details.kind === resource.plural && (details.group ?? '') === resource.group;
}

/** A 404 for this name and kind, in whatever group. An alias group passes on that of the group behind it. */
export function missesInAnyGroup(reply: Reply, { resource, name }: Ref): boolean {
  const details = reply.status === 404 ? statusOf(reply.body)?.details : undefined;
  return (
    details?.name === name && [resource.plural, resource.kind.toLowerCase()].includes(details.kind?.toLowerCase() ?? '')
  );
}

/** A server's 404 that blames nothing else, such as the namespace. */
export function missesNoOther(reply: Reply, { name }: Ref): boolean {
  const status = reply.status === 404 ? statusOf(reply.body) : undefined;
  return status !== undefined && (status.details?.name ?? name) === name;
}

/** `managedFields` is often most of an object's metadata, and nothing here reads it. */
export function metadataOnly({ metadata }: KubeObject): KubeObject {
  const { managedFields: _, ...rest } = metadata as KubeObject['metadata'] & { managedFields?: unknown };
  return { metadata: rest };
}

/** Set if RBAC refused it: by the server's own roles or, on the way there, by those of the cluster that proxies it. */
export function deniedBy({ status, body }: Refusal): 'server' | 'proxy' | undefined {
  const reason = (status === 403 && statusOf(body)?.message) || '';
  if (!/User ".*" cannot (?!impersonate)\w+ (resource|path)/.test(reason)) return undefined;
  return /resource "[^"]*\/proxy"/.test(reason) ? 'proxy' : 'server';
}

/** True if whoever passed the request on, such as the hub's proxy, may not act as our user or for one of its groups. */
export const refusesImpersonation = ({ status, body }: Refusal): boolean =>
  status === 403 && /cannot impersonate resource/.test(statusOf(body)?.message ?? '');

/** The end of a sentence that starts "cannot list pods": the status, and the server's reason or the fix. */
export function explainReply(reply: Refusal, secrets: readonly string[] = []): string {
  const { status } = reply;
  const reason = statusOf(reply.body)?.message;
  if (isSuccess(reply)) return `(${status}): the reply is not what an API server would send. Check the server's URL.`;
  if (reply.hint && (status === 401 || !reason)) return `(${status}). ${reply.hint}`;
  if (status === 401) return '(401). The server refused the credentials. Renew them.';
  if (deniedBy(reply)) return '(403). Run "edge-sweeper rbac" for the role it needs.';
  // Any other body may be a page that echoes the request.
  if (!reason) return `(${status}), and the reply gives no Kubernetes status.`;
  return `(${status}): ${redact(reason, [reply.authorization?.split(' ')[1] ?? '', ...secrets])}`;
}

function redact(reason: string, secrets: readonly string[]): string {
  // The refusal of a patch can quote the whole patched object.
  let safe = reason.replace(/(Invalid value): "?\{.*/s, '$1');
  for (const secret of secrets.filter(({ length }) => length > 3)) safe = safe.replaceAll(secret, '[hidden]');
  return safe.replace(/\s+/g, ' ').slice(0, LONGEST_REASON);
}
