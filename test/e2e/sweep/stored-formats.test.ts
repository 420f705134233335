import { cpSync, globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect } from 'vitest';
import { parseExactly } from '../../../core/model/json.ts';
import { rescuedIn } from '../../../core/operations/rescue/backups.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { loadAction } from '../../../core/store/actions.ts';
import { loadBackups } from '../../../core/store/backups.ts';
import { readLeaks } from '../../../core/store/leaks.ts';
import { readObservations } from '../../../core/store/observations.ts';
import { readSeenProjects } from '../../../core/store/projects.ts';
import { readRecords } from '../../../core/store/records.ts';
import { listRuns, loadReport } from '../../../core/store/reports.ts';
import { keepFrom } from '../../../core/store/retention.ts';
import { test } from '../../support/sandbox.ts';
import { plantPurged, sweeperOf } from '../../support/sweeper.ts';

// Released versions wrote these stores. Never edit one: add another for a new format.
describe.each(globSync('test/fixtures/store-v*'))('%s', (fixture) => {
  const read = (pattern) =>
    globSync(join(fixture, pattern))
      .sort()
      .map((file) => ({ name: basename(file, '.json'), json: parseExactly(readFileSync(file, 'utf8')) }));

  function open(world) {
    cpSync(fixture, join(world.directory, 'state'), { recursive: true });
    return sweeperOf(world, { backup: { retention: '10000w' } });
  }

  test('its documents open whole', async ({ world }) => {
    const sweeper = open(world);

    const { paused, charges, reservations = charges } = read('ledger.json')[0].json;
    const ledger = await sweeper.ledger();
    const packed = ({ id, share, ...rest }) => ({ ...rest, id: share ? [id, share.name, share.roots].join('\t') : id });
    expect([ledger.paused, ledger.reservations.map(packed)]).toEqual([paused, reservations.map(packed)]);
    await sweeper.use(async ({ store }) => {
      for (const { name, json } of read('reports/*.json')) {
        const whole = json.gzip ? JSON.parse(String(gunzipSync(Buffer.from(json.gzip, 'base64')))) : json;
        expect(await loadReport(store, name)).toMatchObject(whole);
      }
      for (const { json } of read('projects.json')) expect([...(await readSeenProjects(store))]).toEqual(json.names);
      expect((await listRuns(store, 100)).reverse()).toMatchObject(read('runs/*.json').map(({ json }) => json));
      const unitsIn = (pattern) => read(pattern).flatMap(({ json }) => json.units);
      expect(await loadBackups(store, undefined, () => true)).toMatchObject(unitsIn('backups/*/*.json'));
      expect(await loadBackups(rescuedIn(store), undefined, () => true)).toMatchObject(unitsIn('rescued/backups/*/*'));
      for (const { name, json } of read('units/*.json')) {
        expect(await readRecords(store, `units/${name}.json`)).toMatchObject(json);
      }
      for (const { json } of read('observations.json')) expect(await readObservations(store)).toMatchObject(json);
      for (const { name, json } of read('actions/*.json')) expect(await loadAction(store, name)).toMatchObject(json);
      const { leftovers, runs, damaged } = await readLeaks(store, 0);
      const kept = read('leaks/**/*.json').map(({ json }) => json);
      const byId = (some) => some.toSorted((a, b) => a.id.localeCompare(b.id));
      expect(byId(leftovers)).toEqual(byId(kept.flatMap((json) => json.leftovers ?? json.ended)));
      expect(runs).toEqual(expect.arrayContaining(kept.flatMap((json) => Object.values(json.runs ?? {}))));
      expect([runs.length, damaged]).toEqual([read('runs/*.json').length, []]);
      for (const { json } of read('retention.json')) {
        await keepFrom(store, Object.keys(json.keptFrom), 0);
        expect(JSON.parse((await store.get('retention.json')).body)).toMatchObject(json);
      }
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

test('the sealed Secret and the 64-bit integer of format 2 come back', async ({ world }) => {
  cpSync('test/fixtures/store-v2', join(world.directory, 'state'), { recursive: true });
  const identities = [{ name: 'key', text: readFileSync('test/fixtures/age-identity.txt', 'utf8') }];

  await sweeperOf(world).use((context) => restore({ projects: ['gone'], identities, apply: true }, context));

  expect(await world.hub.list('Secret')).toMatchObject([{ data: { password: btoa('correct horse') } }]);
  const created = world.karmada.requests.find(({ method, path }) => method === 'POST' && path.endsWith('/gateways'));
  expect(String(created.body)).toContain('"serial":1234567890123456789');
});

test('a page that is owed in format 3 is still reported', async ({ world }) => {
  cpSync('test/fixtures/store-v3', join(world.directory, 'state'), { recursive: true });

  const { findings } = await sweeperOf(world).applyUnheard();

  expect(findings.filter(({ pageOwed }) => pageOwed)).toMatchObject([{ project: 'shop', recovery: 'recovered' }]);
});
