/**
 * Emptied when its listener leaves. A Set's outgrown tables keep their entries until a full collection, and through a
 * listener they would keep a whole reply.
 */
interface Slot {
  listener: (() => void) | undefined;
}

const listeners = new WeakMap<AbortSignal, Set<Slot>>();

function tellAll(this: AbortSignal): void {
  for (const { listener } of listeners.get(this) ?? []) listener?.();
}

/** Returns the way to stop listening. An EventTarget scans its listeners on each change, and a sweep has thousands. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const all = listeners.get(signal) ?? new Set();
  listeners.set(signal, all);
  if (all.size === 0) signal.addEventListener('abort', tellAll);
  const slot: Slot = { listener };
  all.add(slot);
  return () => {
    slot.listener = undefined;
    // Node never collects a signal from `AbortSignal.any` while it has a listener.
    if (all.delete(slot) && all.size === 0) signal.removeEventListener('abort', tellAll);
  };
}

/** Stops waiting for `work` once `signal` aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    const forget = onAbort(signal, () => reject(signal.reason));
    work.then(resolve, reject).then(forget, forget);
  });
}

export async function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await abortable(new Promise((resolve) => (timer = setTimeout(resolve, milliseconds))), signal);
  } finally {
    clearTimeout(timer);
  }
}
