import type { KubeObject, Resource } from '../model/kubernetes.ts';
import { type Api, METADATA, refused, unanswered } from './api.ts';
import { sleep } from './http/abort.ts';
import { parseJson } from './http/exchange.ts';
import { readLines } from './http/lines.ts';
import { backOff } from './http/retry.ts';
import { list } from './list.ts';
import { collectionPathOf, describeResource } from './paths.ts';
import { metadataOnly, statusOf } from './replies.ts';
import { KubeError } from './types.ts';

export interface WatchEvent {
  /** `INITIAL` is an object of the first list, and so no change. */
  readonly type: 'INITIAL' | 'ADDED' | 'MODIFIED' | 'DELETED';
  /** Its metadata only. */
  readonly object: KubeObject;
  /** It was not heard, but found by listing again. */
  readonly relisted?: true;
}

export interface WatchOptions {
  /** Ends the watch, without an error. */
  readonly signal: AbortSignal;
  /** Called once the first list has been yielded. No later change is missed. */
  readonly onListed?: (() => void) | undefined;
  /** Told of each failure that the watch goes on after. */
  readonly onError?: ((error: KubeError) => void) | undefined;
  /** Reconnects after this many milliseconds without a byte. Servers send a bookmark about every minute. */
  readonly silence?: number | undefined;
}

const SILENCE = 90_000;
const LONGEST_PAUSE = 30_000;
/** Each stream is ended after this, so that credentials are checked afresh. */
const STREAM_SECONDS = 600;

interface Position {
  known: Map<string, KubeObject>;
  /** Undefined once the server has forgotten it. */
  resourceVersion: string | undefined;
}

/** Throws only if the first list fails, as it does with status 404 for a kind that is not served. */
export async function* watch(server: Api, resource: Resource, options: WatchOptions): AsyncGenerator<WatchEvent> {
  const api = { ...server, signal: AbortSignal.any([server.signal, options.signal]) };
  const position: Position = { known: new Map(), resourceVersion: undefined };
  try {
    for await (const { object } of relist(api, resource, position)) yield { type: 'INITIAL', object };
    options.onListed?.();
    yield* keepFollowing(api, resource, position, options);
  } catch (error) {
    if (!api.signal.aborted) throw error;
  }
}

async function* keepFollowing(api: Api, resource: Resource, position: Position, options: WatchOptions) {
  for (let failures = 0; ; failures++) {
    const started = performance.now();
    try {
      if (position.resourceVersion === undefined) yield* relist(api, resource, position);
      for await (const event of follow(api, resource, position, options.silence ?? SILENCE)) {
        failures = 0;
        yield event;
      }
    } catch (cause) {
      api.signal.throwIfAborted();
      const error = cause instanceof KubeError ? cause : unanswered(api, `watch ${describeResource(resource)}`, cause);
      // 410 is a version that is too old. 504 is one that is too new, as after a restore of etcd.
      if (error.status === 410 || error.status === 504) position.resourceVersion = undefined;
      if (error.status !== 410 && !isSilence(cause)) options.onError?.(error);
    }
    if (performance.now() - started > LONGEST_PAUSE) failures = 0;
    await sleep(backOff(failures, LONGEST_PAUSE), api.signal);
  }
}

/** Lists, and yields how that differs from what was known. */
async function* relist(api: Api, resource: Resource, position: Position): AsyncGenerator<WatchEvent> {
  const { items, resourceVersion } = await list(api, resource, {}, (object) => object);
  const before = position.known;
  position.known = new Map(items.map((object) => [object.metadata.uid, object]));
  position.resourceVersion = resourceVersion;

  for (const [uid, object] of before) {
    if (!position.known.has(uid)) yield { type: 'DELETED', object, relisted: true };
  }
  for (const object of items) {
    const old = before.get(object.metadata.uid);
    if (!old) yield { type: 'ADDED', object, relisted: true };
    else if (old.metadata.resourceVersion !== object.metadata.resourceVersion)
      yield { type: 'MODIFIED', object, relisted: true };
  }
}

/** Yields the changes of one stream. */
async function* follow(api: Api, resource: Resource, position: Position, silence: number): AsyncGenerator<WatchEvent> {
  const query = new URLSearchParams({
    watch: 'true',
    allowWatchBookmarks: 'true',
    resourceVersion: position.resourceVersion ?? '',
    timeoutSeconds: String(STREAM_SECONDS),
  });
  const stream = { path: `${api.prefix}${collectionPathOf(resource)}?${query}`, accept: METADATA, silence };

  for await (const { line, status, authorization } of readLines(api.connection.settings, stream, api.signal)) {
    const parsed = parseJson(line);
    const { type, object } = (parsed ?? {}) as { type?: string; object?: KubeObject };
    if (status !== 200 || type === 'ERROR' || !object?.metadata?.resourceVersion) {
      const body = object ?? parsed;
      const reply = { status: statusOf(body)?.code ?? status, body, authorization };
      throw refused(api, `watch ${describeResource(resource)}`, reply);
    }
    position.resourceVersion = object.metadata.resourceVersion;
    if (type !== 'ADDED' && type !== 'MODIFIED' && type !== 'DELETED') continue;

    const changed = metadataOnly(object);
    if (type === 'DELETED') position.known.delete(changed.metadata.uid);
    else position.known.set(changed.metadata.uid, changed);
    yield { type, object: changed };
  }
}

/** A server without a watch cache sends no bookmarks, so silence is no failure. */
function isSilence(error: unknown): boolean {
  return (error as NodeJS.ErrnoException | undefined)?.code === 'UND_ERR_BODY_TIMEOUT';
}
