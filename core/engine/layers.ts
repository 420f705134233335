/**
 * Groups things so that each comes in a later layer than its owners. Those on a cycle of owners, or below one, share
 * the last layer.
 */
export function ownersFirst<T>(
  things: readonly T[],
  idOf: (thing: T) => string,
  ownersOf: (thing: T) => string[],
): T[][] {
  const layers: T[][] = [];
  let left = [...things];
  while (left.length > 0) {
    const waiting = new Set(left.map(idOf));
    const { free, owned = [] } = Object.groupBy(left, (thing) =>
      ownersOf(thing).some((owner) => waiting.has(owner)) ? 'owned' : 'free',
    );
    layers.push(free ?? owned);
    left = free ? owned : [];
  }
  return layers;
}
