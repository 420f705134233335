import { messageOf } from '../model/errors.ts';
import type { Connection, Reply, Request } from './http/connection.ts';
import { deniedBy, explainReply, type Refusal, refusesImpersonation } from './replies.ts';
import { KubeError } from './types.ts';

/** One view of a server: what messages call it, the path that it is served under, and when to give up. */
export interface Api {
  readonly name: string;
  readonly connection: Connection;
  readonly prefix: string;
  readonly signal: AbortSignal;
  readonly timeout?: number | undefined;
  /** What is absent here gets its copies deleted, so no list has a say in that. */
  readonly holdsSources: boolean;
  /** No config describes it, so the roles that `rbac` prints are not for it. */
  readonly isAdHoc: boolean;
}

export const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

/** Resolves with a reply of any status. `action` completes "cannot …", such as `list pods`. */
export async function call(api: Api, action: string, request: Request): Promise<Reply> {
  try {
    const sent = { ...request, path: api.prefix + request.path, timeout: api.timeout };
    const reply = await api.connection.send(sent, api.signal);
    // Some aggregated servers refuse the metadata form, and overlook that plain JSON would do.
    if (reply.status !== 406 || !request.accept) return reply;
    return await api.connection.send({ ...sent, accept: undefined }, api.signal);
  } catch (cause) {
    throw unanswered(api, action, cause);
  }
}

/** Why a signal aborted, when that is the server's silence and not the end of the run. */
export function unanswered({ name, signal }: Api, action: string, cause: unknown): KubeError {
  const why = signal.aborted ? 'the run was stopped' : messageOf(cause).trim();
  return new KubeError(`${name}: cannot ${action}: ${why.replace(/\.?$/, '.')}`, undefined, { cause, server: name });
}

export function refused(
  { name, isAdHoc }: Api,
  action: string,
  reply: Refusal,
  secrets?: readonly string[],
): KubeError {
  const by = deniedBy(reply);
  if (by && isAdHoc) {
    const advice = "These credentials lack a role. Use an administrator's: the sweeper's roles do not cover a rescue.";
    return new KubeError(`${name}: cannot ${action} (403). ${advice}`, reply.status, { server: name });
  }
  const message = `${name}: cannot ${action} ${explainReply(reply, secrets)}`;
  return new KubeError(message, reply.status, {
    server: name,
    denial: by && { action, by },
    isImpersonation: refusesImpersonation(reply),
  });
}
