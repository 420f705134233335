import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../kube/client.ts';
import type { WatchEvent } from '../../kube/watch.ts';
import { messageOf } from '../../model/errors.ts';
import type { Resource } from '../../model/kubernetes.ts';

/** How long to wait before asking again for a kind that is not served or cannot be listed. */
const RETRY = 30_000;

export interface Listener {
  readonly signal: AbortSignal;
  onDeletion(event: WatchEvent): void;
  onNote(text: string): void;
  /** The first attempt is over: either no later deletion is missed, or a note has said why not. */
  onSettled(): void;
}

/** Picks the signals out of events: a deletion, and the first update of an object that a finalizer holds. */
async function* deletionsIn(events: AsyncIterable<WatchEvent>): AsyncGenerator<WatchEvent> {
  const terminating = new Set<string>();
  for await (const event of events) {
    const { type, object } = event;
    const { uid, deletionTimestamp } = object.metadata;
    if (type === 'DELETED') {
      terminating.delete(uid);
      yield event;
    } else if (deletionTimestamp && !terminating.has(uid)) {
      terminating.add(uid);
      if (type !== 'INITIAL') yield event;
    }
  }
}

/** Reports one kind's deletions until the signal aborts. `resolve` gives undefined while the kind is not served. */
export async function listen(
  server: Pick<Client, 'name' | 'watch'>,
  kind: string,
  resolve: () => Promise<Resource | undefined>,
  { signal, onDeletion, onNote, onSettled }: Listener,
): Promise<void> {
  let lastNote: string | undefined;
  const note = (text: string) => {
    if (text !== lastNote && !signal.aborted) onNote(text);
    lastNote = text;
  };
  const onListed = () => {
    note(`${server.name}: watching for deleted ${kind}s.`);
    onSettled();
  };
  const onError = (error: unknown) => note(`${messageOf(error)} Trying again; the resync covers the gap.`);

  while (!signal.aborted) {
    try {
      const resource = await resolve();
      if (!resource) note(`${server.name}: ${kind}s are not served, so they are not watched.`);
      else
        for await (const each of deletionsIn(server.watch(resource, { signal, onListed, onError }))) onDeletion(each);
    } catch (error) {
      onError(error);
    }
    onSettled();
    await sleep(RETRY, undefined, { signal }).catch(() => {});
  }
}
