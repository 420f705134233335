import { findServed } from '../../kube/discovery.ts';
import { KubeError, type Reader } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject } from '../../model/kubernetes.ts';
import type { ListKind } from '../../model/sharing.ts';
import type { Context } from '../context.ts';
import { clusterNamed } from '../members.ts';

export const UPSTREAM = 'upstream';

export type ListContext = Pick<Context, 'clusters' | 'upstream' | 'conventions'>;

function listerOf(reader: Reader): ListKind {
  let discovery: ReturnType<Reader['discover']> | undefined;
  return async ({ kind, isOptional, ...options }, pick) => {
    discovery ??= reader.discover();
    const resource = findServed(await discovery, kind);
    if (!resource) return [];
    const isNamed = ({ metadata }: KubeObject) => (options.name ?? metadata.name) === metadata.name;
    // A list by name makes the server walk the whole kind, which is quick only in its cache.
    return reader
      .list(resource, { ...options, cached: options.name !== undefined }, (object) =>
        isNamed(object) ? pick(object, resource) : undefined,
      )
      .catch((error: unknown) => {
        if (isOptional && error instanceof KubeError && error.status === 403) return [];
        throw error;
      });
  };
}

/** Gives the way to list kinds on the hub, a member or the upstream. Each is asked once what it serves. */
export function listersOf({ clusters, upstream }: ListContext, signal: AbortSignal): (server: string) => ListKind {
  const listers = new Map<string, ListKind>();
  const readerOf = (server: string) =>
    server === UPSTREAM && upstream ? upstream.until(signal) : clusterNamed(clusters, server, signal);
  return (server) => cached(listers, server, () => listerOf(readerOf(server)));
}

/** The context with conventions that have read how their systems are installed. Call it before any object is read. */
export async function settled<Given extends ListContext & Pick<Context, 'signal'>>(context: Given): Promise<Given> {
  const listOn = listersOf(context, context.signal ?? new AbortController().signal);
  const conventions = await Promise.all(context.conventions.map((each) => each.settle?.(listOn) ?? each));
  return { ...context, conventions };
}
