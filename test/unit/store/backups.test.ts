import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateHybridIdentity, identityToRecipient } from 'age-encryption';
import { expect, onTestFinished, test } from 'vitest';
import { secrets } from '../../../core/config/secrets.ts';
import { toSaved } from '../../../core/engine/redact.ts';
import { loadBackups, saveBackup } from '../../../core/store/backups.ts';
import { openStore } from '../../../core/store/open.ts';
import { keyringOf } from '../../../core/store/seal.ts';

const RUN = '20270115-031500-042a1f3';
const SECRETS = { group: '', version: 'v1', plural: 'secrets', kind: 'Secret', namespaced: true };

function newStore() {
  const directory = mkdtempSync(join(tmpdir(), 'edge-sweeper-backups-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return openStore(directory);
}

const saved = (name, content = {}, policy = true) =>
  toSaved({ cluster: 'hub', resource: SECRETS }, { metadata: { name, uid: name }, ...content }, policy);
const unit = (project, ...objects) => ({ key: `ns-${project}`, project, namespace: `ns-${project}`, objects });
const bodiesOf = async (store) =>
  Promise.all((await store.list('backups/')).map(async (key) => (await store.get(key)).body));

test('a large unit is cut by bytes, and loses nothing', async () => {
  const store = newStore();
  const names = Array.from({ length: 20 }, (_, index) => `s${index}`);
  await saveBackup(store, RUN, [unit('shop', ...names.map((name) => saved(name, { data: 'x'.repeat(1e6) })))]);

  expect((await bodiesOf(store)).map(({ length }) => Math.round(length / 1e6)).sort()).toEqual([4, 8, 8]);
  const loaded = (await loadBackups(store, RUN, () => true)).flatMap(({ objects }) => objects);
  expect(loaded.map(({ object }) => object.metadata.name).sort()).toEqual(names.sort());
});

test('a 64-bit integer is kept exactly', async () => {
  const store = newStore();
  await saveBackup(store, RUN, [
    unit('a', saved('a', { n: 2 ** 53 - 1 })),
    unit('b', saved('b', { n: JSON.rawJSON('-9007199254740993') })),
  ]);

  expect(JSON.stringify(await loadBackups(store, RUN, () => true))).toContain('"n":-9007199254740993');
});

test('a search for a project reads its files and those named after none', async () => {
  const store = newStore();
  const long = `${'a.'.repeat(126)}a`;
  await saveBackup(store, RUN, [unit('shop'), unit('shop-2'), unit(long), unit(null)]);
  await store.put(`backups/${RUN}/0f93b578.json`, '{');
  const warnings = [];

  const found = await loadBackups(store, undefined, () => true, {
    projects: ['shop', long],
    warn: (each) => warnings.push(each),
  });

  expect(found.map(({ project }) => project)).toEqual([long, 'shop']);
  expect(warnings).toEqual([expect.stringContaining('0f93b578.json is not valid JSON')]);
  await expect(loadBackups(store, RUN, () => true)).rejects.toThrow('0f93b578.json');
});

test('a post-quantum key seals too, and a changed byte opens nothing', async () => {
  const store = newStore();
  const identity = await generateHybridIdentity();
  const policy = secrets.parse({ recipients: [await identityToRecipient(identity)] });
  const secret = saved('tls', { data: { key: 'c2VjcmV0' } }, policy);
  await saveBackup(store, RUN, [unit('shop', secret)]);
  const [{ sealed }] = (await loadBackups(store, RUN, () => true))[0].objects;
  const keyring = await keyringOf([{ name: 'key.txt', text: `# ours\r\n${identity}\r\n` }]);

  expect(JSON.stringify(secret)).not.toContain('c2VjcmV0');
  expect(await keyring.open(sealed)).toMatchObject({ data: { key: 'c2VjcmV0' } });
  const at = sealed.age.lastIndexOf('\n', sealed.age.length - 120) + 1;
  const age = sealed.age.slice(0, at) + (sealed.age[at] === 'A' ? 'B' : 'A') + sealed.age.slice(at + 1);
  expect(await keyring.open({ ...sealed, age })).toBeUndefined();
});

test('what a run saved again comes after what it saved before', async () => {
  const store = newStore();
  const versions = Array.from({ length: 12 }, (_, index) => String(index));
  for (const data of versions) await saveBackup(store, RUN, [unit('shop', saved('tls', { data }))]);

  const loaded = await loadBackups(store, RUN, () => true);

  expect(loaded.map(({ objects }) => objects[0].object.data)).toEqual(versions);
});
