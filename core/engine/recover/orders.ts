// Carries out a plan's orders to put back. They come before any removal, and need no write to the store.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import pMap from 'p-map';
import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import type { Coverage } from '../coverage.ts';
import { metaReader } from '../observe/meta.ts';
import type { Order } from '../plan/orders.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import { recordOutcomes } from '../record/removals.ts';
import type { Outcome, Removals } from '../remove/outcome.ts';
import type { Run } from '../run.ts';
import { verdictOf } from '../unit.ts';
import { type BackupReader, backupReader } from './backups.ts';
import { recover } from './recover.ts';

const AT_ONCE = 32;

export async function recoverAll(orders: readonly Order[], coverage: Coverage, run: Run): Promise<Removals> {
  const context = { ...run, coverage, toMeta: metaReader(run.conventions, run.clusters.propagation) };
  const reader = UpstreamReader.open(run, run.lastCall);
  const recoverOne = async ({ unit, record, recover: wanted, mayWrite }: Order, backups: BackupReader) => {
    const request = { record, backups, verdict: unit, survivors: wanted?.survivors, mayWrite };
    const recovery = await recover({ ...request, inMemory: [], isAllInMemory: false }, reader.fork(), context);
    const { state, notes, objects } = recovery;
    const action = state === 'recovering' || state === 'lost' ? 'failed' : 'none';
    const outcome: Outcome = {
      id: record.id,
      action,
      notes,
      objects,
      touched: false,
      verdict: verdictOf(unit),
      recovery: state,
    };
    return { record, unit, recovery, outcome, seenHolds: [] };
  };
  const limit = pLimit(AT_ONCE);
  const recoverTenant = async ([tenant, own]: [string, Order[]]) => {
    const backups = backupReader(run.store, tenant);
    const recoverEach = (some: Order[]) => Promise.all(some.map((order) => limit(recoverOne, order, backups)));
    // A tree may have been removed before its namespace was, and needs that namespace back first.
    const namespaces = await recoverEach(own.filter(({ unit }) => unit.unit === 'namespace'));
    const awaited = namespaces
      .filter(({ recovery }) => recovery.state === 'recovering')
      .map(({ unit }) => unit.namespace);
    const others = own
      .filter(({ unit }) => unit.unit !== 'namespace')
      .map((order) => (awaited.includes(order.unit.namespace) ? { ...order, mayWrite: false } : order));
    return [...namespaces, ...(await recoverEach(others))];
  };
  const tenants = Map.groupBy(orders, ({ unit }) => unit.tenant ?? '');
  const ended = (await pMap(tenants, recoverTenant, { concurrency: AT_ONCE })).flat();
  const problems: Problem[] = [];
  await recordOutcomes(ended, randomUUID(), run).catch((error: unknown) => {
    problems.push({ cause: 'store', message: `The records could not be updated: ${messageOf(error)}` });
  });
  return { outcomes: ended.map(({ outcome }) => outcome), gaps: [], problems };
}
