// A removal that finds its unit wanted after all. What is created again, and how, is in ../recover/recover.ts.
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Store } from '../../store/types.ts';
import { backupReader } from '../recover/backups.ts';
import { recover } from '../recover/recover.ts';
import type { Removal } from './removal.ts';
import { Stop } from './stop.ts';

const AT_ONCE = 32;

const wholeBackups = (store: Store, removals: readonly Removal[]) => backupReader(store, removals, (saved) => saved);

/** Puts back whatever any run has deleted of the unit, and gives the `Stop` that ends its removal. Never rejects. */
export async function putBack(
  removal: Removal,
  backups = wholeBackups(removal.context.store, [removal]),
  mayCreateNamespace = true,
) {
  const { order, unit, record, backup, context } = removal;
  const request = { record, backups, verdict: unit, survivors: order.recover?.survivors, ...backup.inMemory() };
  removal.recovery = await recover(
    { ...request, mayWrite: order.mayWrite, mayCreateNamespace },
    context.reader.fork(),
    context,
  );
  const { state, notes } = removal.recovery;
  return new Stop(state === 'recovering' || state === 'lost' ? 'failed' : 'none', notes);
}

/** Carries out a plan's orders to put back. That takes no write to the store. */
export async function putBackAll(removals: readonly Removal[], store: Store): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const putBackTenant = async (own: Removal[]) => {
    const backups = wholeBackups(store, own);
    const awaited = new Set<string>();
    const putBackOne = async (removal: Removal) => {
      const { unit, namespace } = removal.unit;
      removal.stop = await putBack(removal, backups, unit === 'namespace' || !awaited.has(namespace));
      if (unit === 'namespace' && removal.recovery?.state === 'recovering') awaited.add(namespace);
    };
    // A tree may have been removed before its namespace was. That comes back first, or the tree would create it bare.
    const { first = [], rest = [] } = Object.groupBy(own, ({ unit }) => (unit.unit === 'namespace' ? 'first' : 'rest'));
    await limit.map(first, putBackOne);
    await limit.map(rest, putBackOne);
  };
  await pMap(Map.groupBy(removals, ({ unit }) => unit.tenant).values(), putBackTenant, { concurrency: AT_ONCE });
}
