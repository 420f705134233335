import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { pause, resume } from '../../../core/operations/controls/pause.ts';
import { listActions } from '../../../core/store/actions.ts';
import { runCli } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { sweeperOf, writesTo } from '../../support/sweeper.ts';
import { configMap, plantStuck } from '../rescue/support.ts';

test('rescue plans, then clears a namespace that is gone, and says where the backup went', async ({ world }) => {
  await world.hub.create({ kind: 'Namespace', metadata: { name: 'staging' } });
  const metadata = { name: 'left', namespace: 'staging', finalizers: ['example.com/cleanup'] };
  const left = await world.hub.create({ kind: 'ConfigMap', metadata });
  const rescue = (...flags) =>
    runCli(['rescue', '--kubeconfig', world.kubeconfigs.bareHub, '--namespace', 'staging', ...flags], {
      env: { XDG_STATE_HOME: world.directory },
    });
  expect(await rescue('--apply')).toMatchObject({ status: 2, stderr: expect.stringContaining('staging exists') });
  await world.hub.forceFinalize('staging');

  expect((await rescue()).stdout).toMatch(/ConfigMap\/left +example.com\/cleanup.*--apply/s);
  expect(await world.hub.exists(left)).toBe(true);

  const { status, stdout } = await rescue('--apply');
  expect(status, stdout).toBe(0);
  expect(await world.hub.exists(left)).toBe(false);
  const [backup] = stdout.match(/(?<=is in ).*/);
  expect(backup).toContain(join(world.directory, 'edge-sweeper/rescued'));
  expect(readFileSync(join(backup, readdirSync(backup)[0]), 'utf8')).toContain(left.metadata.uid);
  const runs = await runCli(['runs', '--local'], { env: { XDG_STATE_HOME: world.directory } });
  expect(runs.stdout).toMatch(/rescue +complete .* staging on https:/);
});

test('a stuck namespace is listed, explained, paused, cleared, in the history, and restored', async ({ world }) => {
  const { upstream, hub } = world;
  const { namespace, objects } = await plantStuck(upstream, 'shop', [configMap('left', 'example.com/cleanup')]);
  const proxy = await world.proxy(world.servers.upstream);
  const config = world.writeConfig();
  const cli = (...args) => runCli([...args, '--config', config], { env: { KUBECONFIG: world.kubeconfigs.bareHub } });
  const rescue = (...flags) => cli('rescue', '--kubeconfig', proxy.kubeconfig, ...flags);
  const clear = () => rescue('-n', 'shop', '--strip', 'example.com/*', '--reason', 'stuck', '--apply', '-o', 'json');
  const { use, plan } = sweeperOf(world);
  const pausing = () => use((context) => pause({ reason: 'restoring etcd', by: 'ann' }, context));
  const sweep = await plan();

  await pausing();
  const [list, why, everywhere, before] = await Promise.all([
    rescue(),
    rescue('-n', 'shop'),
    rescue('--apply'),
    clear(),
  ]);
  expect(list.stdout).toMatch(/^shop +stuck +\d.*[sm] +1$/m);
  expect(why.stdout).toMatch(/Finalizer example.com\/cleanup \(not stripped\).*paused: by ann.*--strip example/s);
  expect([list, why, everywhere, before].map(({ status }) => status)).toEqual([0, 0, 2, 3]);
  expect(writesTo(proxy)).toEqual([]);

  await use(resume);
  proxy.intercept({ method: 'DELETE' }, () => pausing().then(() => 'hang'), { times: 1 });
  expect(await clear()).toMatchObject({ status: 3, json: { paused: { reason: 'restoring etcd' } } });
  expect(await upstream.exists(objects[0])).toBe(true);

  await use(resume);
  const { status, json } = await clear();
  expect([status, await upstream.exists(namespace)]).toEqual([0, false]);

  const restore = (...flags) => cli('restore', json.runId, '--apply', ...flags);
  const [explained, runs, report, unnamed, onHub] = await Promise.all([
    cli('explain', 'ConfigMap/shop/left'),
    cli('runs', '--actions', '-o', 'json'),
    cli('report', '-o', 'json'),
    restore(),
    restore('--kubeconfig', world.kubeconfigs.bareHub),
  ]);
  const entry = {
    action: 'rescue',
    reason: 'stuck',
    startedBy: expect.stringContaining('@'),
    target: { namespace: 'shop', server: proxy.url },
  };
  expect(runs.json.filter(({ action }) => action === 'rescue')).toMatchObject([
    { ...entry, runId: json.runId, outcome: 'complete' },
    { ...entry, outcome: 'paused' },
    { ...entry, outcome: 'paused' },
  ]);
  expect(explained.stdout).toContain(`No sweep did. But the rescue ${json.runId} saved it`);
  expect(report.json.runId).toBe(sweep.runId);
  for (const refused of [unnamed, onHub]) {
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(proxy.url) });
  }

  const sameAtAnotherPort = world.writeKubeconfig(world.servers.upstream);
  expect(await restore('--kubeconfig', sameAtAnotherPort)).toMatchObject({ status: 0, stderr: '' });
  expect([await upstream.exists(objects[0]), await hub.exists(namespace)]).toEqual([true, false]);
  expect(await use(({ store }) => listActions(store, 1, expect.fail))).toMatchObject([
    { action: 'restore', outcome: 'complete', target: { run: json.runId } },
  ]);
});

test('a backup of the first release names no server, so a person must', async ({ world }) => {
  const stored = join(world.directory, 'edge-sweeper/rescued');
  cpSync(join(import.meta.dirname, '../../fixtures/rescued-v1'), stored, { recursive: true });
  const [runId] = readdirSync(join(stored, 'backups'));
  const { url } = world.servers.upstream;
  const kubeconfig = world.writeKubeconfig(world.servers.upstream);
  const restore = (...flags) =>
    runCli(['restore', runId, '--kubeconfig', kubeconfig, ...flags], { env: { XDG_STATE_HOME: world.directory } });
  const left = { kind: 'ConfigMap', namespace: 'staging', name: 'left' };

  const [planned, unvouched, mistaken] = await Promise.all([
    restore(),
    restore('--apply'),
    restore('--apply', '--to-server', world.servers.hub.url),
  ]);
  expect(planned.stdout).toContain(`--to-server ${url} --apply`);
  expect([planned.status, unvouched.status, mistaken.status, await world.upstream.exists(left)]).toEqual([
    0,
    2,
    2,
    false,
  ]);

  expect((await restore('--apply', '--to-server', url)).status).toBe(0);
  expect([(await world.upstream.get(left)).data, await world.hub.exists(left)]).toEqual([{ a: 'b' }, false]);
});

test('rescue follows KUBECONFIG, and asks before it destroys the data of a Secret', async ({ world }) => {
  const { upstream } = world;
  const data = { password: btoa('hunter2') };
  const { objects } = await plantStuck(upstream, 'shop', [{ kind: 'Secret', metadata: { name: 'db' }, data }]);
  const proxy = await world.proxy(world.servers.upstream);
  const env = { KUBECONFIG: proxy.kubeconfig, XDG_STATE_HOME: world.directory };
  const cli = (line) => runCli(line.split(' '), { env });
  const printed = ({ stdout }, end) => new RegExp(`(?<=^ +edge-sweeper ).*${end}.*`, 'm').exec(stdout)[0];

  const [plan, unanswered] = await Promise.all([cli('rescue -n shop'), cli('rescue -n shop --apply')]);
  expect(plan.stdout).toMatch(/Secrets: db\n +Their data would not be saved.*--context .*--secrets discard --apply/s);
  expect([plan.status, unanswered.status, writesTo(proxy)]).toEqual([0, 1, []]);

  const saved = await cli(printed(unanswered, '--secrets save'));
  expect([saved.status, await upstream.exists(objects[0])]).toEqual([0, false]);
  const restored = await cli(`${printed(saved, 'restore')} --apply`);
  expect([restored.status, (await upstream.get(objects[0])).data]).toEqual([0, data]);
});
