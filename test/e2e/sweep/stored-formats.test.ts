import { cpSync, globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect } from 'vitest';
import { restore } from '../../../core/engine/restore/restore.ts';
import { loadBackups } from '../../../core/store/backups.ts';
import { listRuns, loadReport } from '../../../core/store/reports.ts';
import { test } from '../../support/sandbox.ts';
import { plantPurged, sweeperOf } from '../../support/sweeper.ts';

// Released versions wrote these stores. Never edit one: add another for a new format.
describe.each(globSync('test/fixtures/store-v*'))('%s', (fixture) => {
  const read = (pattern) =>
    globSync(join(fixture, pattern))
      .sort()
      .map((file) => ({ name: basename(file, '.json'), json: JSON.parse(readFileSync(file, 'utf8')) }));

  function open(world) {
    cpSync(fixture, join(world.directory, 'state'), { recursive: true });
    return sweeperOf(world, { backup: { retention: '10000w' } });
  }

  test('its ledger, reports, runs and backups open whole', async ({ world }) => {
    const sweeper = open(world);

    expect(await sweeper.ledger()).toMatchObject(read('ledger.json')[0].json);
    await sweeper.use(async ({ store }) => {
      for (const { name, json } of read('reports/*.json')) expect(await loadReport(store, name)).toMatchObject(json);
      expect((await listRuns(store, 100)).reverse()).toMatchObject(read('runs/*.json').map(({ json }) => json));
      const units = read('backups/*/*.json').flatMap(({ json }) => json.units);
      expect(await loadBackups(store, undefined, () => true)).toMatchObject(units);
    });
  });

  test('its backups restore, and its pause still holds', async ({ world }) => {
    const sweeper = open(world);
    await world.hub.create({ kind: 'Namespace', metadata: { name: 'datum-downstream-gateway-hostnames' } });

    const { objects } = await sweeper.use((context) => restore({ projects: ['gone'], apply: true }, context));

    expect(objects.filter(({ result }) => result !== 'created')).toMatchObject([{ kind: 'Secret' }]);
    expect(await world.hub.list('Gateway')).toMatchObject([{ spec: { gatewayClassName: 'edge' } }]);
    await plantPurged(world);
    expect((await sweeper.apply()).outcome).toBe('paused');
  });
});
