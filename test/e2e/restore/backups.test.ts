import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { lacks } from '../../support/moto.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { DAY, namesOf, plantOrphan, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const filesOf = (world, pattern) => globSync(join(world.directory, 'state', pattern));
const restore = (config, ...args) => runCli(['restore', '--config', config, ...args]);

test.skipIf(lacks('age'))(
  'sealed Secrets open with their identity, for restore and for age, and with no other',
  async ({ world }) => {
    const keygen = (name, ...flags) => {
      const file = join(world.directory, name);
      execFileSync('age-keygen', [...flags, '-o', file], { stdio: 'ignore' });
      return { file, recipient: execFileSync('age-keygen', ['-y', file], { encoding: 'utf8' }).trim() };
    };
    const [ours, spare, wrong] = ['ours', 'spare', 'wrong'].map((name) => keygen(name));
    const { gone } = await plantOrphan(world);
    const data = { password: btoa('correct horse') };
    const annotations = { applied: JSON.stringify({ kind: 'Secret', data }) };
    const metadata = {
      name: 'tls',
      namespace: gone.edgeNamespace,
      annotations,
      ownerReferences: [referenceTo(gone.anchor)],
    };
    const [secret, quoting] = await world.hub.createAll([
      { kind: 'Secret', metadata, data },
      { kind: 'ConfigMap', metadata },
    ]);
    await world.karmada.propagate([gone.namespace, secret]);
    const settings = {
      members: { via: 'karmada' },
      backup: { secrets: { recipients: [ours.recipient, spare.recipient] } },
    };
    const config = world.writeConfig(settings);
    const { runId } = await sweeperOf(world, settings).apply();

    expect(
      filesOf(world, '**/*.json')
        .map((file) => readFileSync(file, 'utf8'))
        .join(),
    ).not.toContain(data.password);
    const backup = JSON.parse(readFileSync(filesOf(world, 'backups/*/*')[0], 'utf8'));
    const { sealed } = backup.units[0].objects.find(({ object }) => object.metadata.uid === secret.metadata.uid);
    expect(backup.schemaVersion).toBe(3);
    expect(JSON.parse(execFileSync('age', ['-d', '-i', spare.file], { input: sealed.age }))).toMatchObject({ data });

    world.karmada.requests.length = 0;
    const [refused, mistaken, plan] = await Promise.all([
      restore(config, runId, '--apply', '--identity', wrong.file),
      restore(config, runId, '--apply', '--identity', config),
      restore(config, runId),
    ]);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(`sealed for ${ours.recipient}`) });
    expect(mistaken).toMatchObject({ status: 2, stderr: expect.stringContaining(':1 is not an age private key') });
    expect(plan).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/skipped +Secret\/tls\n +Its data is sealed/),
    });
    expect(writesTo(world.karmada)).toEqual([]);

    expect(await restore(config, runId, '--apply', '--identity', wrong.file, '--identity', ours.file)).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect(await world.hub.get(secret)).toMatchObject({ data, metadata: { annotations } });
    expect(await world.hub.get(quoting)).toMatchObject({ metadata: { annotations } });
  },
);

test('a restore is grouped by when and why, narrows to a time or a unit, and goes on past a damaged file', async ({
  world,
}) => {
  const { alive, gone } = await plantOrphan(world);
  const [other] = await world.factory.plantAll(['other', 'witness']);
  const settings = { finalizers: { strip: ['kubernetes'] }, limits: { maxPercent: 100 } };
  const [sweeper, config] = [sweeperOf(world, settings), world.writeConfig(settings)];
  sweeper.advance(-20 * DAY);
  const early = await sweeper.apply();
  sweeper.advance(20 * DAY);
  await Promise.all(['shop', 'other'].map((project) => world.factory.purgeProject(project)));
  const late = await sweeper.apply();
  const damaged = filesOf(world, 'backups/*/*').find((file) =>
    readFileSync(file, 'utf8').includes(other.edgeNamespace),
  );
  writeFileSync(damaged, '{"schemaVer');

  const [plan, tooLate, ofOther, ofRun] = await Promise.all([
    restore(config, '--project', 'shop'),
    restore(config, early.runId, '--since', '1d'),
    restore(config, '--project', 'other'),
    restore(config, late.runId, '-o', 'json'),
  ]);
  expect(plan).toMatchObject({ status: 0, stderr: '' });
  expect(plan.stdout).toMatch(
    /project-gone: 4 objects\n.*Gateway\/kept.*\(20d.* ago\), owner-gone: 3 objects\n.*Gateway\/dropped/s,
  );
  expect(plan.stdout).toContain(`restore --project shop --since ${late.startedAt.slice(0, 19)}`);
  expect(tooLate).toMatchObject({ status: 2, stderr: expect.stringContaining('--since leaves out all of it') });
  for (const each of [ofOther, ofRun]) {
    expect(each).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`${basename(damaged)} is not valid JSON`),
    });
  }
  expect(ofRun.json.groups).toMatchObject([
    { runId: late.runId, reason: 'project-gone', units: [alive.edgeNamespace] },
  ]);

  expect((await restore(config, '--project', 'shop', '--since', '2d', '--apply')).status).toBe(0);
  expect(await standing(world.hub, [...alive.all, ...gone.tree])).toEqual(namesOf(alive.all));
  const { json } = await restore(config, '--unit', early.findings[0].key, '--apply', '-o', 'json');
  expect(json.objects.map(({ kind, name }) => `${kind}/${name}`)).toEqual(await standing(world.hub, gone.tree));
  expect(json.objects).toHaveLength(3);
  expect(readFileSync(damaged, 'utf8')).toBe('{"schemaVer');
});
