import { globSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { pause } from '../../../core/operations/controls/pause.ts';
import { isMigrated, readLedger } from '../../../core/store/ledger.ts';
import { migrate } from '../../../core/store/migrate.ts';
import { loadRecords } from '../../../core/store/records.ts';
import { MemoryStore } from '../../safety/model/store.ts';

const firstReleaseReads = new Ajv2020().compile(
  JSON.parse(readFileSync('test/fixtures/release-1/ledger.schema.json', 'utf8')),
);
const findSources = async () => ({ tenant: 'shop', chains: [[{ on: 'upstream', kind: { group: '', kind: 'K' } }]] });
const bodiesOf = ({ documents }) => Object.fromEntries([...documents].map(([key, { body }]) => [key, body]));

describe.each(['store-v1', 'store-v2', 'store-v2-reviewed'])('%s', (name) => {
  const fixture = `test/fixtures/${name}`;
  const old = Object.fromEntries(
    globSync(`${fixture}/**/*.json`).map((file) => [relative(fixture, file), readFileSync(file, 'utf8')]),
  );

  function load() {
    const memory = new MemoryStore();
    for (const [key, body] of Object.entries(old)) memory.documents.set(key, { body, version: 'old' });
    return memory;
  }

  test('is migrated once, and each document that changes is saved as it was', async () => {
    const memory = load();
    expect(await isMigrated(memory.open())).toBe(false);

    await migrate(memory.open(), 1, findSources);

    const now = bodiesOf(memory);
    const changed = Object.keys(old).filter((key) => now[key] !== old[key]);
    expect(changed.filter((key) => !key.startsWith('units/'))).toEqual(['ledger.json']);
    for (const key of changed) {
      expect(JSON.parse(now[`before-format-3/${key}`])).toEqual(JSON.parse(old[key]));
      expect(JSON.parse(now[key]).schemaVersion).toBe(3);
    }
    const calls = [];
    await migrate(
      memory.open(async (call, act) => calls.push(call) && act()),
      2,
      findSources,
    );
    expect(calls).toEqual([{ verb: 'load', key: 'ledger.json' }]);
    expect(await isMigrated(memory.open())).toBe(true);
  });

  test('ends the same after a kill at any write, and an older release refuses it from the first on', async () => {
    const whole = load();
    await migrate(whole.open(), 1, findSources);

    for (let writes = 1, isDone = false; !isDone; writes++) {
      const memory = load();
      let left = writes;
      const dying = memory.open(async ({ verb }, act) => (verb === 'save' && left-- <= 0 ? Promise.reject() : act()));
      isDone = await migrate(dying, 1, findSources).then(
        () => true,
        () => false,
      );
      expect(firstReleaseReads(JSON.parse(bodiesOf(memory)['ledger.json']))).toBe(false);

      await migrate(memory.open(), 2, findSources);

      expect(bodiesOf(memory)).toEqual(bodiesOf(whole));
    }
  });

  test('loses nothing to a pause or an approval that comes before the first sweep', async () => {
    const [whole, memory] = [load(), load()];
    await migrate(whole.open(), 1, findSources);

    await pause({ reason: 'upgrading', by: 'ops' }, { store: memory.open(), clock: { now: () => 1 } });
    await migrate(memory.open(), 1);
    await migrate(memory.open(), 2, findSources);

    const recordsOf = async (each) =>
      new Set((await loadRecords(each.open())).documents.flatMap(({ records }) => records));
    expect(await recordsOf(memory)).toEqual(await recordsOf(whole));
    expect(await readLedger(memory.open())).toEqual({
      ...(await readLedger(whole.open())),
      paused: { reason: 'upgrading', by: 'ops', at: 1 },
    });
  });
});
