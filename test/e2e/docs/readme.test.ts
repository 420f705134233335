import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { application, manifest } from '../../../sandbox/workloads.ts';
import { helmOn } from '../../support/argocd.ts';
import { lacks } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing } from '../../support/sweeper.ts';

const readme = readFileSync('README.md', 'utf8');
const blocksOf = (language) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, it]) => it);

const [install, removeOne, sweepDatum, tryIt, ...untried] = blocksOf('sh');

/** Installs the CLI as the README says, and gives a shell in the test's directory that has it. */
async function installed(world, more = {}) {
  const prefix = join(world.directory, 'global');
  const PATH = join(prefix, 'bin') + delimiter + process.env.PATH;
  const env = { ...process.env, ...more, npm_config_prefix: prefix, PATH };
  const shell = (script, cwd = world.directory) => promisify(execFile)('sh', ['-ec', script], { cwd, env });
  await shell(install, '.');
  return shell;
}

test('the README’s commands clear a purged project, and its config leaves no question open', async ({ world }) => {
  const [alive, shop] = await world.factory.plantAll(['alive', 'shop']);
  await world.factory.purgeProject('shop');
  writeFileSync(join(world.directory, 'sweeper.yaml'), blocksOf('yaml')[0]);
  const shell = await installed(world);

  const { stdout } = await shell(sweepDatum);

  // These two start the demo and the tests.
  expect(tryIt).toMatch(/^npm start .*\nnpm test\n$/);
  expect(untried).toEqual([]);
  expect(stdout).not.toContain('A sweep does not know');
  expect(await standing(world.hub, [...shop.all, ...alive.all])).toEqual(namesOf(alive.all));
  expect(readFileSync(join(world.directory, 'report.html'), 'utf8')).toContain(shop.edgeNamespace);
});

test.skipIf(lacks('helm'))(
  'the README’s commands remove what a lost Helm release left, and put it back',
  async ({ world }) => {
    const helm = helmOn(world);
    const [cache, database] = [application('apps/cache'), application('apps/database')];
    await world.hub.create(manifest('Namespace apps'));
    await Promise.all([helm.install('apps', 'cache', cache), helm.install('apps', 'database', database)]);
    await helm.lose('apps', 'cache');
    const shell = await installed(world, { KUBECONFIG: world.kubeconfigs.hub });
    const [scan, plan, approve, apply, restore] = removeOne.trim().split('\n');

    expect((await shell(scan)).stdout).toMatch(/^Left behind: the source is gone\n.*\n {2}release apps\/cache /m);
    const [planId] = (await shell(plan)).stdout.match(/(?<=^Run )\S+/);
    await shell(`${approve}\n${apply}`.replaceAll('PLAN_ID', planId));
    expect(await standing(world.hub, [...cache, ...database])).toEqual(namesOf(database));
    await shell(restore);

    expect(await standing(world.hub, [...cache, ...database])).toEqual(namesOf([...cache, ...database]));
  },
);
