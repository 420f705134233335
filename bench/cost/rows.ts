// The rows that count requests, bytes and memory. None of them depends on the machine's speed.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { connect } from '../../core/config/connect.ts';
import { loadConfig } from '../../core/config/file.ts';
import { MOST_OBJECTS } from '../../core/engine/unit.ts';
import { restore } from '../../core/operations/restore/restore.ts';
import { loadBackups, saveBackup } from '../../core/store/backups.ts';
import { pauseReader, updateLedger } from '../../core/store/ledger.ts';
import { openStore } from '../../core/store/open.ts';
import { newRunId } from '../../core/store/run-id.ts';
import { type Sandbox, startSandbox } from '../../sandbox/index.ts';
import { temporaryDirectory } from '../../sandbox/processes.ts';
import { type Figure, figure, range, rounds } from '../measure.ts';
import { plantLive, plantStranded } from '../plant.ts';
import { countSweep, meterStore } from './count.ts';
import { sweepLarge } from './large.ts';
import { blockedUnits, manyNamespaces, manyTrees, scopedPlan, strandedContexts } from './scenes.ts';

const MEGABYTE = 2 ** 20;

/** Gives a row servers of its own. */
const onServers = (row: (sandbox: Sandbox) => AsyncGenerator<Figure>) =>
  async function* () {
    const sandbox = await startSandbox({ controllers: false });
    try {
      yield* row(sandbox);
    } finally {
      await sandbox.close();
    }
  };

export const unit = onServers(async function* (sandbox) {
  const { large, neighbour, megabytes } = await sweepLarge(sandbox, { count: 600 });
  assert.deepEqual([large?.action, neighbour?.action], ['removed', 'removed']);
  yield figure('600 objects of 1 MB and a neighbour go: peak memory', megabytes, 'MB', { most: 512 });
});

export const limits = onServers(async function* (sandbox) {
  for (const [what, size] of [
    ['1,100 objects of 1 MB', { count: 1100, invent: 'data' }],
    ['600 Secrets of 1 MB', { count: 600, kind: 'Secret', invent: 'data' }],
    ['50,000 more objects', { count: MOST_OBJECTS, invent: 'objects' }],
  ] as const) {
    const { large, neighbour, megabytes, seconds } = await sweepLarge(sandbox, size);
    assert.deepEqual([large?.action, neighbour?.action], ['held', 'removed']);
    yield figure(`${what} are held: peak memory`, megabytes, 'MB', { most: 512 });
    yield figure(`${what} are held: the whole run`, seconds, 's');
  }
});

export const namespaces = onServers(async function* (sandbox) {
  const [few, many] = [await manyNamespaces(sandbox, 100), await manyNamespaces(sandbox, 1000)];
  yield figure('1,000 namespaces in one project: upstream sends', many.upstream.bytes / MEGABYTE, 'MB');
  const lists = many.upstream.calls.filter(({ path }) => path.endsWith('/control-plane/api/v1/namespaces'));
  yield figure('Lists of its namespaces', lists.length, '');
  yield figure('Upstream bytes, 100 to 1,000', many.upstream.bytes / few.upstream.bytes, 'x', { most: 12 });
});

export const trees = onServers(async function* (sandbox) {
  const [few, many] = [await manyTrees(sandbox, 80), await manyTrees(sandbox, 800)];
  yield figure('800 stranded trees in one namespace: the hub sends', many.hub.bytes / MEGABYTE, 'MB');
  yield figure('Hub bytes, 80 to 800', many.hub.bytes / few.hub.bytes, 'x', { most: 12 });
});

export const network = onServers(async function* (sandbox) {
  const sweepAway = await strandedContexts(sandbox, 2000);
  const [one, ten] = [await sweepAway(1), await sweepAway(10)];
  yield figure('One NetworkContext among 2,000 namespaces: GETs', one.gets, '');
  yield figure('GETs, one to ten contexts of that Network', ten.gets / one.gets, 'x', { most: 1.1 });
  yield figure('Entries in the evidence of each', ten.evidence, '', { most: 10 });
});

export const scoped = onServers(async function* (sandbox) {
  await sandbox.hub.installKinds(...range(0, 300).map((index) => ({ group: 'example.com', kind: `Kind${index}` })));
  // The first list of a new kind waits for its cache, and may be told to come again.
  await countSweep(sandbox, { request: { apply: false } });
  const { scoped, full } = await scopedPlan(sandbox, 20);
  yield figure('A full plan with 300 CRDs: hub requests', full, '');
  yield figure('A scoped plan of 20 namespaces: hub requests', scoped, '', { most: full });
});

export const blocked = onServers(async function* (sandbox) {
  const [first = 0, ...later] = await blockedUnits(sandbox, 200);
  yield figure('200 blocked units: backups by the first run', first, '');
  yield figure('Backups by each of the next two', Math.max(...later), '', { most: 0 });
});

/** A real backup is copied under 2,999 other projects, each in a run of its own. */
export const restoring = onServers(async function* (sandbox) {
  await Promise.all([plantLive(sandbox, ['alive']), plantStranded(sandbox, ['shop'])]);
  await countSweep(sandbox);
  const connected = await connect(loadConfig(sandbox.writeConfig()));
  const units = await loadBackups(connected.store, undefined, () => true);
  await rounds(2999, (round) =>
    saveBackup(
      connected.store,
      newRunId(Date.now() - round),
      units.map((each) => ({ ...each, project: `other-${round}` })),
    ),
  );
  const { store, reads } = meterStore(connected.store);
  const { objects } = await restore({ projects: ['shop'], apply: false, by: 'bench' }, { ...connected, store }).finally(
    connected.close,
  );
  assert.equal(objects.length, 10);
  const backups = reads.filter((key) => key.startsWith('backups/'));
  yield figure('restore --project over 3,000 runs: backups read', backups.length, '', { most: 1 });
});

export async function* pause(): AsyncGenerator<Figure> {
  const directory = temporaryDirectory();
  for (const reservations of [1000, 10_000]) {
    const metered = meterStore(openStore(join(directory.path, String(reservations))));
    const reservationOf = (id: number) => ({ id: String(id), runId: newRunId(0), at: 0, namespaces: 1, objects: 9 });
    await updateLedger(metered.store, (ledger) =>
      ledger.reservations.push(...range(0, reservations).map(reservationOf)),
    );
    const check = pauseReader(metered.store);
    await check();
    metered.bytesRead = 0;
    await rounds(10, check);
    yield figure(
      `${reservations.toLocaleString('en')} reservations: bytes of ten more pause checks`,
      metered.bytesRead,
      '',
      {
        most: 0,
      },
    );
  }
  await directory.remove();
}
