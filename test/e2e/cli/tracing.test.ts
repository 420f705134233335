import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { parseQuery } from '../../../cli/explain/query.ts';
import { renderExplanation } from '../../../cli/render/explanation.ts';
import { explain } from '../../../core/operations/explain/explain.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test } from '../../support/sandbox.ts';
import { plantOrphan, sweeperOf } from '../../support/sweeper.ts';

const MEMBERS = { members: { via: 'karmada' } };

/** The explanation, with its `text`. */
const asking = (sweeper) => (what) =>
  sweeper.use(async (context) => {
    const explanation = await explain(parseQuery(what), { ...context, signal: new AbortController().signal });
    const lines = renderExplanation(explanation, { source: {}, verb: 'sweep', now: Date.now() });
    return { ...explanation, text: stripVTControlCharacters(lines.join('\n')) };
  });

const places = (located) => located.map(({ cluster, kind, name }) => `${cluster} ${kind}/${name}`).sort();

const ingress = (host) => ({
  kind: 'Ingress',
  apiVersion: 'networking.k8s.io/v1',
  metadata: { name: 'legacy', namespace: 'default' },
  spec: { rules: [{ host }] },
});

test('a swept hostname is not called gone while a member serves it, or cannot be searched', async ({ world }) => {
  const { karmada, members } = world;
  const hostname = 'dropped.shop.example.com';
  const { alive, gone } = await plantOrphan(world);
  await karmada.propagate(alive.all, { members: ['m1'] });
  const { bindings, works, copies } = await karmada.propagate(gone.tree, { members: ['m1'] });
  karmada.reconcileInBackground();
  const sweeper = sweeperOf(world, MEMBERS);
  const ask = asking(sweeper);
  const { runId, findings } = await sweeper.apply();
  await Promise.all([world.hub.waitUntilGone(...bindings, ...works), members.m1.waitUntilGone(...copies.m1)]);
  await sweeper.apply();
  const rival = await members.m2.create(ingress('*.shop.example.com'));

  const served = await ask(hostname);
  expect(served).toMatchObject({ removed: 'yes', present: 'yes', foundOn: ['m2'], unsearched: [], errors: [] });
  expect(served.text).toMatch(/^Ingress\/default\/legacy \(\*\.shop\.example\.com\) +no rule covers it +m2$/m);
  expect(served.text).toMatch(/Removed by the sweeper\? +Yes\. In run .*\nThere now\? +Yes, on m2\./);
  expect(served.text).toMatch(new RegExp(`restore (${runId} )?--unit ${findings[0].key}$`));
  expect(await ask(`${hostname}@m1`)).toMatchObject({ removed: 'yes', present: 'no', searched: ['m1'] });
  expect(await ask(`${hostname}@m2`)).toMatchObject({ removed: 'no', present: 'yes' });

  await members.m2.delete(rival);
  expect((await ask(hostname)).text).toContain(`No. Nothing of hostname ${hostname} is left on the hub, m1, m2.`);

  const hubOnly = await asking(sweeperOf(world))(hostname);
  expect(hubOnly.text).toMatch(
    /There now\? +Nothing .* on the hub, but a member may have it\.\nNot searched: +Members were not checked/,
  );

  // A silence quiets an alarm. It does not make a member's answer known.
  karmada.setReachable('m2', false);
  const silence = [{ member: 'm2', until: '2999-01-01', reason: 'rebuilt' }];
  const blind = await asking(sweeperOf(world, { ...MEMBERS, silence }))(hostname);
  expect(blind).toMatchObject({ present: 'unknown', errors: [{ cluster: 'm2', silenced: true }] });
  expect(blind.text).toMatch(/Could not tell whether hostname .*\nNot searched: +m2\./);
});

test('a hostname is found in routes and DNS objects, and what cannot be read gives no answer', async ({ world }) => {
  const { hub, factory } = world;
  const hostname = 'www.shop.example';
  const plant = (kind, name, spec) => factory.plant('shop', { kind, name, content: { spec } });
  await factory.plant('shop');
  await plant('HTTPRoute', 'route', { hostnames: ['WWW.shop.example'] });
  await plant('DNSZone', 'zone', { domainName: 'shop.example' });
  const inZone = (name) => ({ dnsZoneRef: { name: 'zone' }, records: [{ name }] });
  await Promise.all([plant('DNSRecordSet', 'www', inZone('www')), plant('DNSRecordSet', 'apex', inZone('@'))]);
  const old = await plant('DNSRecordSet', 'old', inZone('old'));
  await factory.deleteOwner(old.owner);
  const spec = { endpoints: [{ dnsName: `${hostname}.` }] };
  await hub.create({ kind: 'DNSEndpoint', metadata: { name: 'loose', namespace: 'default' }, spec });
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const ask = asking(sweeper);
  await sweeper.apply();

  const found = await ask(hostname);
  expect(places(found.located)).toEqual(['hub DNSEndpoint/loose', 'hub DNSRecordSet/www', 'hub HTTPRoute/route']);
  expect(places(found.unjudged)).toEqual(['hub DNSEndpoint/loose']);
  expect(found.findings.map(({ verdict }) => verdict)).toEqual(['live', 'live']);
  expect(found.text).toMatch(/Removed by the sweeper\? +No\. .* no backup of the last 30d has it/);
  expect(await ask('old.shop.example')).toMatchObject({ removed: 'yes', present: 'no' });

  proxy.intercept({ path: /\/httproutes$/ }, () => failure(403));
  const blind = await ask('old.shop.example');
  expect(blind).toMatchObject({ removed: 'yes', present: 'unknown' });
  expect(blind.text).toMatch(/Not searched: +HTTPRoute on the hub\./);

  proxy.intercept({}, () => failure(403));
  const fromBackups = await ask('shop/default/old');
  expect(fromBackups).toMatchObject({ removed: 'yes', present: 'unknown', unsearched: [{ cluster: 'hub' }] });

  await sweeper.use(async ({ store }) => store.put((await store.list('backups/'))[0], '{'));
  expect(await ask('old.shop.example')).toMatchObject({ removed: 'unknown', present: 'unknown' });
});

test('a customer’s names lead to the copy, to a source without one, and to the past apart from the present', async ({
  world,
}) => {
  const { factory, hub } = world;
  const { alive, gone } = await plantOrphan(world);
  await factory.plant('shop', { name: 'dropped', namespace: 'staging', form: 'annotations' });
  await factory.plant('shop', { kind: 'Subnet', name: 'unusual' });
  await factory.createOwner('shop', { name: 'unmirrored' });
  await Promise.all([factory.createNamespace('shop', 'empty'), factory.createProject('bare')]);
  const sweeper = sweeperOf(world);
  const ask = asking(sweeper);
  expect((await ask('shop/default/dropped')).text).toMatch(/^due .*its store has no run at all/s);
  const { runId, findings } = await sweeper.apply();

  const kept = await ask('shop/default/kept');
  expect(kept).toMatchObject({ removed: 'no', present: 'yes', source: { kinds: ['Gateway'], unmirrored: [] } });
  expect(kept.findings.map(({ key }) => key)).toEqual([
    `${alive.edgeNamespace}/ConfigMap/${alive.anchor.metadata.name}`,
  ]);
  expect(await ask('shop/staging/Gateway/dropped')).toMatchObject({ removed: 'no', present: 'yes' });
  expect((await ask('shop/default/unusual')).source).toMatchObject({ state: 'present', kinds: ['Subnet'] });
  expect(await ask('shop/staging')).toMatchObject({ present: 'yes', source: { unmirrored: [] } });
  for (const what of ['shop/default/unmirrored', `gateway/${alive.edgeNamespace}/unmirrored`, 'shop/empty', 'bare']) {
    const { text } = await ask(what);
    expect(text, what).toMatch(/sweeper\? +No\..*\nUpstream has it\? +Yes: .* It has no mirror on the hub\./s);
  }
  expect((await ask('shop/default/typo')).text).toMatch(
    /No\. shop\/default has nothing named typo of these kinds: .*Gateway/,
  );
  expect((await ask('gatway/default/web')).text).toMatch(/If its first word is a kind.*There is no project gatway/s);

  const removed = await ask('shop/default/dropped');
  expect(removed).toMatchObject({ removed: 'yes', present: 'no', source: { state: 'absent' } });
  expect(removed.text).toContain(`restore ${runId} --unit ${findings[0].key}`);

  await factory.createOwner('shop', { name: 'dropped' });
  const wanted = await ask('dropped.shop.example.com');
  expect(wanted.text).toMatch(
    /Then +That run found it stranded \(owner-gone\).*Now +All .* gone\. Its source exists again/s,
  );

  await sweeper.use((context) => restore({ runId, units: [findings[0].key], apply: true, by: 'test' }, context));
  const back = await ask('shop/default/dropped');
  expect(back).toMatchObject({ removed: 'yes', present: 'yes', removals: [{ state: 'back' }] });
  expect(back.text).toMatch(/^live .*\nremoved .*It has been created again since/s);
  expect(back.text).not.toContain('edge-sweeper restore');

  expect((await ask('shop/default')).text).toMatch(/sweeper\? +Not the namespace, but 1 unit in it, in run/);

  await hub.patch(gone.namespace, { metadata: { finalizers: ['example.com/slow'] } });
  // It stays terminating, and the namespace controller, which would empty it in 5 s, has no more to do with it.
  await hub.forceFinalize(gone.edgeNamespace);
  for (const what of [gone.edgeNamespace, 'shop/default/kept', `gateway/${gone.edgeNamespace}/kept`]) {
    const { text } = await ask(what);
    expect(text, what).toMatch(/^live, but terminating: .*Namespace ns-\S+ is terminating on hub, since/s);
  }
});

test('a namespace is explained as it is on one member, and a project by what no rule covers', async ({ world }) => {
  const { factory, karmada, hub } = world;
  const [, gone] = await factory.plantAll(['alive', 'gone']);
  await karmada.propagate(gone.all, { members: ['m1'] });
  await factory.purgeProject('gone');
  const marks = marksOf({ project: 'forgotten', namespace: 'default' });
  await hub.create({ kind: 'ConfigMap', metadata: { name: 'stray', namespace: 'default', ...marks } });
  const ask = asking(sweeperOf(world, MEMBERS));

  expect(await ask(`${gone.edgeNamespace}@m1`)).toMatchObject({ foundOn: ['m1'], findings: [{ action: 'due' }] });
  expect(await ask(`${gone.edgeNamespace}@m2`)).toMatchObject({ present: 'no', searched: ['m2'], findings: [] });
  await expect(ask(`${gone.edgeNamespace}@m9`)).rejects.toThrow('There is no member m9');
  expect(await ask('gone/default/web')).toMatchObject({ foundOn: ['hub', 'm1'], source: { missing: 'project' } });

  for (const what of ['forgotten', 'forgotten/default/stray']) {
    const { present, unjudged } = await ask(what);
    expect([present, ...places(unjudged)], what).toEqual(['yes', 'hub ConfigMap/stray']);
  }
});

test('a removal that was put back, or that a hold stopped halfway, is not denied', async ({ world }) => {
  const { factory, hub } = world;
  await plantOrphan(world);
  const half = await factory.plant('shop', { name: 'half' });
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const ask = asking(sweeper);
  const duringDelete = (act) => proxy.intercept({ method: 'DELETE' }, async () => void (await act()), { times: 1 });

  duringDelete(() => factory.createOwner('shop', { name: 'dropped' }));
  expect((await sweeper.apply()).findings).toMatchObject([{ recovery: 'recovered' }]);
  const wronged = await ask('dropped.shop.example.com');
  expect(wronged).toMatchObject({ removed: 'yes', present: 'yes' });
  expect(wronged.text).toMatch(/sweeper\? +Yes\. In run .* That was a wrong deletion\./);
  expect(wronged.text).not.toContain('edge-sweeper restore');

  await factory.deleteOwner(half.owner);
  duringDelete(() => hub.patch(half.anchor, { metadata: { labels: { 'edge-sweeper.io/keep': 'true' } } }));
  expect((await sweeper.apply()).totals).toMatchObject({ held: 1 });
  const stopped = await ask('half.shop.example.com');
  expect(stopped).toMatchObject({ removed: 'begun', present: 'no' });
  expect(stopped.text).toMatch(/saved it, and left it held\..*edge-sweeper restore/s);
});
