import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';

test('explain gives the verdict, the reads, the tree, the members and the time, and writes nothing', async ({
  world,
}) => {
  const [, gone] = await world.factory.plantAll(['alive', 'gone']);
  await world.karmada.propagate(gone.all, { members: ['m1'] });
  await world.factory.claimHostname(gone.owner, 'shop.example.com');
  await world.factory.purgeProject('gone');
  const config = world.writeConfig({ grace: '30m', members: { via: 'karmada' } });
  const explain = (what, ...flags) => runCli(['explain', what, '--config', config, ...flags]);

  const { status, stdout } = await explain('gone');

  expect(status).toBe(0);
  expect(stdout).toContain(`waiting ${gone.edgeNamespace}`);
  expect(stdout).toMatch(/stranded \(project-gone\).*\n.*GET \/apis\/.*\/projects\/gone\n +→ absent/);
  expect(stdout).toMatch(/ConfigMap\/anchor-.*\n +└ Gateway\/web\n +└ DNSEndpoint\/web/);
  expect(stdout).toContain('Still on m1');
  expect(stdout).toMatch(/its grace would end at .* \(in (30m|29m.*)\)/);
  expect(stdout).toMatch(/Make a plan.*\n +edge-sweeper sweep --project gone --config /);
  expect(stdout).not.toMatch(/--now|--apply/);

  const keysOf = async (what) => (await explain(what, '-o', 'json')).json.findings.map(({ key }) => key);
  const forms = [gone.edgeNamespace, `dnsendpoints/${gone.edgeNamespace.slice(0, 11)}/web`, 'web.gone.example.com'];
  for (const form of forms) expect(await keysOf(form), form).toEqual([gone.edgeNamespace]);
  expect(await keysOf('shop.example.com')).toEqual(['datum-downstream-gateway-hostnames/ConfigMap/shop.example.com']);

  expect(world.karmada.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  expect(existsSync(join(world.directory, 'state'))).toBe(false);
});

test('explain names the blocker, and for what is gone the run and the restore command', async ({ world }) => {
  const [gone, stuck] = await world.factory.plantAll(['gone', 'stuck']);
  await world.hub.patch(stuck.object, { metadata: { finalizers: ['example.com/lb'] } });
  await Promise.all([gone, stuck].map(({ owner }) => world.factory.deleteOwner(owner)));
  const hub = await world.proxy('hub');
  const config = world.writeConfig({ finalizers: { after: '0s' }, hub: { kubeconfig: hub.kubeconfig } });
  const cli = (...args) => runCli([...args, '--config', config]);
  const { runId } = (await cli('sweep', '--apply', '-o', 'json')).json;

  const blocked = await cli('explain', `Gateway/${stuck.edgeNamespace}/web`);
  expect(blocked.stdout).toMatch(new RegExp(`^blocked .*Blocker +Run ${runId} .*kept by example.com/lb.*--force`, 's'));
  expect(blocked.stdout).toContain('It stays until its controller lifts example.com/lb');

  const removed = await cli('explain', 'web.gone.example.com');
  expect(removed.status).toBe(0);
  expect(removed.stdout).toMatch(
    new RegExp(`^removed Gateway/.*Run +${runId}, started by .*owner-gone.*→ absent`, 's'),
  );
  expect(removed.stdout).toContain(`edge-sweeper restore ${runId} --unit ${gone.edgeNamespace}/ConfigMap/anchor-`);

  hub.intercept({}, () => failure(403));
  const blind = await cli('explain', 'gone');
  expect(blind.status).toBe(1);
  expect(blind.stdout).toMatch(/^removed Gateway\/.*Could not tell whether project gone is there now/s);
});

test('explain tells apart what is live, unattributed, covered by no rule, and not there', async ({ world }) => {
  const alive = await world.factory.plant('alive');
  const { metadata: unmarked } = await world.hub.create({
    kind: 'Namespace',
    metadata: { name: `ns-${crypto.randomUUID()}` },
  });
  await world.hub.create({ kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'default' } });
  const config = world.writeConfig();
  const explain = (what) => runCli(['explain', what, '--config', config]);

  const [live, unattributed, uncovered, absent] = await Promise.all(
    [`gateway/${alive.edgeNamespace}/web`, unmarked.name, 'ConfigMap/default/settings', 'alvie'].map(explain),
  );

  expect(live.stdout).toMatch(/^live Gateway\/.*→ has web, UID .*It stays\..*Members were not checked/s);
  expect(unattributed.stdout).toMatch(/^unattributed ns-.*No sweep removes it until its label/s);
  expect(uncovered.stdout).toContain('no rule covers it');
  expect(absent.stdout).toContain('Found nothing of project alvie');
  expect([live, unattributed, uncovered, absent].map(({ status }) => status)).toEqual([0, 0, 0, 1]);
});
