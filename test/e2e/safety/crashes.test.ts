import { join } from 'node:path';
import { expect } from 'vitest';
import { openStore } from '../../../core/store/open.ts';
import { runCli } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { lostWithoutBackup, plantScene } from './scene.ts';

const PRELOAD = `--import=${new URL('die-at-write.mjs', import.meta.url)}`;

test('a sweep killed at any of its writes has saved what it removed, and the next one finishes', async ({ world }) => {
  let write = 0;
  for (let wasKilled = true; wasKilled; ) {
    const { projects, live, stranded } = await plantScene(world, String(++write));
    // The limits are just enough, so a unit that was counted twice would halt the second run.
    const config = {
      store: join(world.directory, `state-${write}`),
      projects: { include: projects },
      limits: { maxNamespaces: 1, maxObjects: 4 },
    };
    const store = openStore(config.store);
    const env = { NODE_OPTIONS: PRELOAD, DIE_AT_WRITE: String(write) };

    const { signal, status, stderr } = await runCli(['sweep', '--apply', '--config', world.writeConfig(config)], {
      env,
    });
    wasKilled = signal === 'SIGKILL';
    if (!wasKilled) expect(status, stderr).toBe(0);
    expect(await lostWithoutBackup(world, store, stranded), `killed at write ${write}`).toEqual([]);

    const { outcome, errors } = await sweeperOf(world, config).apply();
    expect({ write, outcome, errors }).toEqual({ write, outcome: 'complete', errors: [] });
    expect(await standing(world.hub, [...live, ...stranded]), `killed at write ${write}`).toEqual(namesOf(live));
    expect(await lostWithoutBackup(world, store, stranded), `killed at write ${write}`).toEqual([]);
  }
  // The reservation, the backup, five deletes, the settlement, the report and its summary.
  expect(write - 1).toBeGreaterThanOrEqual(10);
}, 240_000);

test('two processes that sweep at once leave what one would', async ({ world }) => {
  const { live, stranded } = await plantScene(world);
  const hub = await world.proxy('hub');
  // Neither deletes until both have read, planned and saved: each unit has one leaf, so each run starts two deletes.
  const bothReady = Promise.withResolvers<undefined>();
  const gate = hub.intercept({ method: 'DELETE' }, () => {
    if (gate.hits === 4) bothReady.resolve(undefined);
    return bothReady.promise;
  });
  const config = world.writeConfig({
    hub: { kubeconfig: hub.kubeconfig },
    limits: { maxNamespaces: 1, maxObjects: 4 },
  });

  const runs = await Promise.all([1, 2].map(() => runCli(['sweep', '--apply', '--config', config, '-o', 'json'])));

  expect(runs.map(({ json }) => [json.outcome, json.errors])).toEqual(Array(2).fill(['complete', []]));
  expect(await standing(world.hub, [...live, ...stranded])).toEqual(namesOf(live));
  expect(await lostWithoutBackup(world, openStore(join(world.directory, 'state')), stranded)).toEqual([]);
});

test('two processes that each fit the limit, and together do not, remove no more than it allows', async ({ world }) => {
  await world.factory.plant('alive');
  const projects = ['first', 'second'];
  const mirrors = await world.factory.plantAll(projects);
  await Promise.all(projects.map((project) => world.factory.purgeProject(project)));
  const config = world.writeConfig({ limits: { maxNamespaces: 1 } });

  const runs = await Promise.all(
    projects.map((project) => runCli(['sweep', '--apply', '--project', project, '--config', config])),
  );

  expect(runs.map(({ status }) => status).sort()).toEqual([0, 3]);
  const halted = mirrors[runs.findIndex(({ status }) => status === 3)];
  expect(
    await standing(
      world.hub,
      mirrors.flatMap(({ all }) => all),
    ),
  ).toEqual(namesOf(halted?.all ?? []));
});
