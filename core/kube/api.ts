import { messageOf } from '../model/errors.ts';
import type { Connection, Reply, Request } from './http/connection.ts';
import { deniedBy, explainReply, type Refusal } from './replies.ts';
import { KubeError, type Reader } from './types.ts';

/** One view of a server: what messages call it, the path that it is served under, and when to give up. */
export interface Api {
  readonly name: string;
  readonly connection: Connection;
  readonly prefix: string;
  readonly signal: AbortSignal;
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
    const path = api.prefix + request.path;
    const reply = await api.connection.send({ ...request, path }, api.signal);
    // Some aggregated servers refuse the metadata form, and overlook that plain JSON would do.
    if (reply.status !== 406 || !request.accept) return reply;
    return await api.connection.send({ ...request, path, accept: undefined }, api.signal);
  } catch (cause) {
    throw unanswered(api, action, cause);
  }
}

/** Why a signal aborted, when that is the server's silence and not the end of the run. */
class NoAnswer extends Error {}

/** Gives up the requests of `read` after so many milliseconds. Their errors then say that the server did not answer. */
export function answerWithin<T>(
  milliseconds: number,
  reader: Reader,
  read: (reader: Reader) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const giveUp = () => controller.abort(new NoAnswer(`no answer within ${milliseconds / 1000}s`));
  const timer = setTimeout(giveUp, milliseconds).unref();
  return read(reader.until(controller.signal)).finally(() => clearTimeout(timer));
}

export function unanswered({ name, signal }: Api, action: string, cause: unknown): KubeError {
  const stopped = signal.reason instanceof NoAnswer ? signal.reason.message : 'the run was stopped';
  const why = signal.aborted ? stopped : messageOf(cause).trim();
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
  return new KubeError(message, reply.status, { server: name, denial: by && { action, by } });
}
