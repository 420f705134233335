import type { Order } from '../../engine/plan/plan.ts';
import { phasesOf } from '../../engine/remove/remove.ts';
import { chunk } from '../../model/collections.ts';

/** By phase of the removal: the orders of each worker. A single worker gets them all, and sees to their sequence itself. */
export function dealOrders(orders: readonly Order[], workers: number): (readonly Order[])[][] {
  if (workers === 1) return [[orders]];
  return phasesOf(orders).map((phase) => {
    // One worker puts everything back, since a namespace must return before the trees that were in it.
    const { wanted = [], going = [] } = Object.groupBy(phase, ({ recover }) => (recover ? 'wanted' : 'going'));
    const size = { entries: Math.ceil(going.length / workers), objects: Infinity };
    const [first = [], ...rest] = chunk(going, size, () => 0);
    return phase.length > 0 ? [[...wanted, ...first], ...rest] : [];
  });
}
