import { expect } from 'vitest';
import { runCli, startCli } from '../../support/cli.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';

/** Runs the command that an output offers, as a person would paste it. */
function follow({ stdout }, command) {
  const [line] = stdout.match(new RegExp(`(?<=^ +edge-sweeper )${command}.*`, 'm')) ?? [];
  expect(line, stdout).toBeDefined();
  return runCli(line.split(' '));
}

test('following the advice leads from a plan through a halt and a removal to a restore', async ({ world }) => {
  const [alive, gone] = await world.factory.plantAll(['alive', 'gone']);
  await world.factory.deleteOwner(gone.owner);
  const config = world.writeConfig({ limits: { maxObjects: 2 } });

  const plan = await runCli(['sweep', '--config', config]);
  expect(plan).toMatchObject({ status: 0, stderr: '' });
  expect(plan.stdout).toMatch(new RegExp(`^due +gone +owner-gone +3 +\\w+ +Gateway/${gone.edgeNamespace}/web$`, 'm'));
  expect(plan.stdout).toContain('would halt:');

  const halted = await follow(plan, 'sweep');
  expect(halted.status).toBe(3);
  expect(await world.hub.exists(gone.anchor)).toBe(true);

  const applied = await follow(await follow(halted, 'approve'), 'sweep');
  expect(applied.status).toBe(0);
  for (const object of gone.tree) expect(await world.hub.exists(object)).toBe(false);
  for (const object of alive.all) expect(await world.hub.exists(object)).toBe(true);

  const restorePlan = await follow(applied, 'restore');
  expect(await world.hub.exists(gone.anchor)).toBe(false);
  const restored = await follow(restorePlan, 'restore');
  expect(restored.status).toBe(0);
  const [, labelSelector] =
    /kubectl label configmaps,.*gateways\.gateway\S* .*--selector (\S+) edge-sweeper\.io\/keep- .*--kubeconfig \//.exec(
      restored.stdout,
    );
  expect((await world.hub.list('Gateway', { labelSelector })).map(({ metadata }) => metadata.namespace)).toEqual([
    gone.edgeNamespace,
  ]);
  for (const object of gone.tree) expect(await world.hub.exists(object)).toBe(true);
});

test('restore exits 1 and says why when it must skip something', async ({ world }) => {
  await world.factory.plant('shop');
  const secret = await world.factory.plant('shop', { kind: 'Secret', name: 'tls', content: { data: { key: 'eA==' } } });
  await world.factory.deleteOwner(secret.owner);
  const config = ['--config', world.writeConfig()];
  await runCli(['sweep', '--apply', ...config]);

  const { status, stdout } = await runCli(['restore', '--project', 'shop', '--apply', ...config]);

  expect(status).toBe(1);
  expect(stdout).toMatch(/skipped +Secret\/tls\n +Its data was not saved/);
});

test('an upstream that fails exits 1, and its words reach the terminal as text', async ({ world }) => {
  await world.factory.plant('shop');
  const proxy = await world.proxy('upstream');
  proxy.intercept({}, () => failure(403, 'go away\u001b[2J'));

  const { status, stdout } = await runCli([
    'sweep',
    '--apply',
    '-c',
    world.writeConfig({ upstream: { kubeconfig: proxy.kubeconfig } }),
  ]);

  expect(status).toBe(1);
  expect(stdout).toMatch(/^unknown +shop +no-proof.*go away.*edge-sweeper doctor/ms);
  expect(stdout).not.toContain('\u001b');
});

/** Starts a sweep of one stranded tree, and holds its first delete. */
async function sweepUntilDelete(world) {
  const [, gone] = await world.factory.plantAll(['alive', 'gone']);
  await world.factory.deleteOwner(gone.owner);
  const proxy = await world.proxy('hub');
  const release = Promise.withResolvers<undefined>();
  const deletes = proxy.intercept({ method: 'DELETE' }, () => release.promise);
  const config = ['--config', world.writeConfig({ hub: { kubeconfig: proxy.kubeconfig } }), '-o', 'json'];
  const cli = startCli(['sweep', '--apply', ...config]);
  await waitFor('the first delete', async () => deletes.hits > 0);
  return { ...cli, gone, config, deletes, release: () => release.resolve(undefined) };
}

test('Ctrl-C stops deleting and still writes the report', async ({ world }) => {
  const { child, output, ended, gone, config, deletes, release } = await sweepUntilDelete(world);

  child.kill('SIGINT');
  await waitFor('the stop to be heard', async () => output.stderr.includes('Stopping'));
  release();
  const { status, json } = await ended;

  expect(status).toBe(1);
  expect(json).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'stopped' }] });
  expect(deletes.hits).toBe(1);
  expect(await world.hub.exists(gone.anchor)).toBe(true);
  expect((await runCli(['report', ...config])).json).toEqual(json);
});

test('watch removes what a deletion signals, prints a report per line, and ends cleanly on SIGTERM', async ({
  world,
}) => {
  const [, gone] = await world.factory.plantAll(['alive', 'gone']);
  const config = world.writeConfig({ graceAfterSignal: '0s' });
  const { child, output, ended } = startCli(['watch', '--apply', '--resync', '1h', '-c', config, '-o', 'json']);
  await waitFor('the first full sweep', async () => output.stdout.includes('\n'));

  await world.factory.purgeProject('gone');
  await waitFor('the signalled sweep', async () => output.stdout.includes('"signal"'));
  child.kill('SIGTERM');
  const { status, stdout, stderr } = await ended;

  expect(status).toBe(0);
  expect(stderr).toContain('watching');
  const reports = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(reports.slice(0, 2)).toMatchObject([{ trigger: 'resync' }, { scope: { projects: ['gone'] } }]);
  expect(await world.hub.exists(gone.anchor)).toBe(false);
});
