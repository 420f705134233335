import { messageOf } from '../model/errors.ts';
import type { Connection, Reply, Request } from './http/connection.ts';
import { explainReply, type Refusal } from './replies.ts';
import { KubeError } from './types.ts';

/** One view of a server: what messages call it, the path that it is served under, and when to give up. */
export interface Api {
  readonly name: string;
  readonly connection: Connection;
  readonly prefix: string;
  readonly signal: AbortSignal;
}

export const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

/** Resolves with a reply of any status. `action` completes "cannot …", such as `list pods`. */
export async function call(api: Api, action: string, request: Request): Promise<Reply> {
  try {
    return await api.connection.send({ ...request, path: api.prefix + request.path }, api.signal);
  } catch (cause) {
    throw unanswered(api, action, cause);
  }
}

export function unanswered({ name, signal }: Api, action: string, cause: unknown): KubeError {
  const why = signal.aborted ? 'the run was stopped' : explainError(cause);
  return new KubeError(`${name}: cannot ${action}: ${why.replace(/\.?$/, '.')}`, undefined, { cause });
}

export function refused({ name }: Api, action: string, reply: Refusal, secrets?: readonly string[]): KubeError {
  return new KubeError(`${name}: cannot ${action} ${explainReply(reply, secrets)}`, reply.status);
}

function explainError(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return explainError(error.errors[0]);
  const code = String((error as NodeJS.ErrnoException | undefined)?.code);
  const message = messageOf(error).trim();
  if (/CERT|SIGNATURE/.test(code)) return `${message}. Check the kubeconfig's certificates and tls-server-name`;
  if (/ECONNREFUSED|ENOTFOUND|UNREACH|CONNECT_TIMEOUT/.test(code)) return `${message}. Check that the server is up`;
  return message;
}
