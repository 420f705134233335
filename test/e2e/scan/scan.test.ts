import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { reportSchema } from '../../../core/model/report.ts';
import { kubeconfigOf, test } from '../../support/sandbox.ts';
import { commandsIn, shellIn } from '../../support/shell.ts';
import { put } from '../conventions/planting.ts';

/** One kubeconfig with a context for each endpoint. The first is the current one. */
function kubeconfigWith(world, endpoints, namespace?) {
  const parts = Object.entries(endpoints).map(([name, endpoint]) => {
    const { clusters, users } = parse(kubeconfigOf(endpoint));
    const context = { name, context: { cluster: name, user: name, namespace } };
    return { cluster: { ...clusters[0], name }, user: { ...users[0], name }, context };
  });
  const path = join(world.directory, 'kubeconfig');
  const [clusters, users, contexts] = ['cluster', 'user', 'context'].map((key) => parts.map((part) => part[key]));
  writeFileSync(path, stringify({ clusters, users, contexts, 'current-context': contexts[0].name }));
  return path;
}

const shellOn = (world, endpoints, namespace?) =>
  shellIn(world.directory, { KUBECONFIG: kubeconfigWith(world, endpoints, namespace) });

const ofRelease = (name, namespace) => ({
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
  annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace },
});

test('a cluster with no system is clean, until a namespace is stuck or has vanished', async ({ world }) => {
  const cluster = world.members.m1;
  const proxy = await world.proxy('m1');
  const { run, follow, cwd } = shellOn(world, { plain: proxy });
  await Promise.all(['stuck', 'vanished'].map((name) => put(cluster, `Namespace ${name}`)));
  const held = await put(cluster, 'ConfigMap stuck/held', { finalizers: ['example.com/never'] });
  await put(cluster, 'ConfigMap vanished/stored', { finalizers: ['example.com/never'] });

  const [clean, unwritten, misspelt] = await Promise.all(
    ['--fail-on stranded', '--write-config sweeper.yaml', '-n stukc'].map((flags) => run(`edge-sweeper scan ${flags}`)),
  );
  expect(clean).toMatchObject({ status: 0, stderr: '' });
  expect(clean.stdout).toMatch(/in context plain\.\n.*Nothing here has the marks.*\n\nNothing was left behind\./);
  expect(unwritten).toMatchObject({ status: 2, stderr: expect.stringContaining('sweeper.yaml was not written') });
  expect(misspelt).toMatchObject({ status: 2, stderr: expect.stringContaining('There is no namespace stukc') });

  await Promise.all([cluster.delete(held), cluster.delete({ kind: 'Namespace', name: 'stuck' })]);
  await cluster.forceFinalize('vanished');
  const found = await run('edge-sweeper scan');

  expect(found.stdout).toMatch(/^ {2}stuck +terminating for \w+ +.*ConfigMap/m);
  expect(found.stdout).toMatch(/^ {2}vanished +gone, with objects left +.*ConfigMap/m);
  expect(found.stdout).not.toContain('Nothing was left behind');
  expect((await follow(found)).stdout).toContain('example.com/never');
  expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  expect(readdirSync(cwd)).toEqual([]);
});

test('a user of one namespace gets its leftovers, and is told what was not judged', async ({ world }) => {
  const cluster = world.members.m1;
  await Promise.all(['mine', 'theirs'].map((name) => put(cluster, `Namespace ${name}`)));
  const rules = [{ apiGroups: ['', 'apps'], resources: ['*'], verbs: ['get', 'list'] }];
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' };
  const subjects = [{ kind: 'ServiceAccount', name: 'dev', namespace: 'mine' }];
  await Promise.all([
    put(cluster, 'Role mine/reader', {}, { rules }),
    put(cluster, 'RoleBinding mine/reader', {}, { roleRef, subjects }),
    put(cluster, 'Secret mine/sh.helm.release.v1.web.v1', { labels: { owner: 'helm', name: 'web' } }),
    put(cluster, 'ConfigMap mine/web', ofRelease('web', 'mine')),
    put(cluster, 'ConfigMap mine/lost', ofRelease('lost', 'mine')),
    put(cluster, 'ConfigMap theirs/other', ofRelease('other', 'theirs')),
  ]);
  const dev = { ...cluster.endpoint, token: await cluster.tokenFor('dev', 'mine') };
  const { run, follow, cwd } = shellOn(world, { dev, admin: cluster.endpoint }, 'mine');

  const [confined, chosen] = await Promise.all([
    run('edge-sweeper scan'),
    run('edge-sweeper scan --context admin -n mine -o json --fail-on stranded'),
  ]);

  expect(confined.status).toBe(1);
  expect(confined.stdout).toMatch(/^Scanned \d+ objects in namespace mine of context dev/);
  expect(confined.stdout).toMatch(/^Left behind.*\n.*\n {2}release mine\/lost +mine +\w+ +1 ConfigMap$/m);
  expect(confined.stdout).toMatch(/^Not judged\n {2}You may not list these kinds: .*Role\.rbac/m);
  expect(confined.stdout).not.toMatch(/theirs|mine\/web/);
  await follow(confined);
  expect(readFileSync(join(cwd, 'leftovers.csv'), 'utf8')).toContain('release mine/lost');
  expect(chosen.status).toBe(4);
  expect(reportSchema.parse(JSON.parse(chosen.stdout))).toMatchObject({
    outcome: 'complete',
    findings: [{ key: 'mine/ConfigMap/lost', verdict: 'stranded', convention: 'helm' }],
  });
});

test("Datum's marks ask for the upstream, and the config that is written plans the same", async ({ world }) => {
  const [, gone] = await world.factory.plantAll(['alive', 'gone']);
  await world.karmada.propagate(gone.all, { members: ['m1'] });
  await world.factory.purgeProject('gone');
  const { run, follow, cwd } = shellOn(world, { karmada: world.karmada, milo: world.milo });

  const alone = await run('edge-sweeper scan');
  expect(alone.status).toBe(1);
  expect(alone.stdout).toMatch(/^Not judged\n.*Datum.*on another cluster/m);
  expect(commandsIn(alone)).toEqual(['edge-sweeper scan --upstream milo']);

  const found = await follow(alone);
  expect(found).toMatchObject({ status: 0, stderr: '' });
  expect(found.stdout).toMatch(
    new RegExp(`^Left behind.*\\n.*\\n  project gone +${gone.edgeNamespace} .*1 Gateway`, 'm'),
  );
  expect(found.stdout).not.toContain('alive');

  const planned = await follow(await follow(found));
  const file = join(cwd, 'sweeper.yaml');
  const written = readFileSync(file, 'utf8');
  expect(Object.keys(parse(written))).toEqual(['hub', 'upstream', 'conventions', 'store']);
  // The scan did not ask whether the project is this upstream's, and the config does not answer that for the user.
  expect(planned.stdout).toMatch(/^needs-approval +gone +project-gone.*projects\.include/ms);

  const again = await run('edge-sweeper scan --write-config sweeper.yaml');
  expect(again).toMatchObject({ status: 2, stderr: expect.stringContaining('scan overwrites nothing') });
  expect(readFileSync(file, 'utf8')).toBe(written);
});

test('with the wrong upstream, nothing is called left behind', async ({ world }) => {
  const { namespace } = await world.plainFactory.plant('single');
  const { run } = shellOn(world, { hub: world.karmada, wrong: world.members.m2.endpoint });

  const [{ status, stdout }, csv, page] = await Promise.all(
    ['table', 'csv', 'html'].map((format) => run(`edge-sweeper scan --upstream wrong -o ${format}`)),
  );

  expect(stdout).toMatch(new RegExp(`^Not judged\\n.*wrong upstream.*${namespace.metadata.name}`, 'ms'));
  expect(stdout).not.toMatch(/Left behind|--write-config/);
  expect(status).toBe(1);
  expect(csv.stdout.match(/(?<=^\d[^,]*,)[^,]*/gm)).toEqual(['unknown']);
  expect(page.stdout).toMatch(/<h1>Found no leftovers among what was judged.*<b>Not judged<.*wrong upstream/s);
});

test('a convention is tried out from a file that has nothing else', async ({ world }) => {
  const cluster = world.members.m1;
  const of = (tenant) => ({ labels: { 'acme.io/tenant': tenant } });
  await Promise.all([
    put(cluster, 'ServiceAccount default/kept'),
    put(cluster, 'ConfigMap default/a', of('kept')),
    put(cluster, 'ConfigMap default/b', of('kept')),
    put(cluster, 'ConfigMap default/c', of('gone')),
    put(cluster, 'ConfigMap default/d', of('Not_A_Name')),
  ]);
  const { run, follow, cwd } = shellOn(world, { plain: cluster.endpoint });
  const source = { on: 'hub', kind: 'ServiceAccount', group: '', name: '{label:acme.io/tenant}' };
  const conventions = ['acme', 'typo'].map((name) => ({ name, match: { labels: `${name}.io/tenant` }, source }));
  writeFileSync(join(cwd, 'acme.yaml'), stringify({ conventions }));

  const tried = await run('edge-sweeper scan --config acme.yaml');

  expect(tried.stdout).toMatch(/acme matches 4 objects\n {2}2 live, such as .*\n.*serviceaccounts.*kept/);
  expect(tried.stdout).toMatch(/1 stranded, such as default\/ConfigMap\/c\n +GET \S+\/serviceaccounts\/gone → absent/);
  expect(tried.stdout).toMatch(/1 unattributed, such as default\/ConfigMap\/d\n.*Not_A_Name/);
  expect(tried.stdout).toContain('typo matches 0 objects');
  await follow(tried);
  expect(parse(readFileSync(join(cwd, 'sweeper.yaml'), 'utf8')).conventions).toEqual(conventions);
});
