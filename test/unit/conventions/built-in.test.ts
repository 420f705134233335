import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { conventionFrom, objectOf } from './given.ts';

const sourceOf = (attribution) => {
  const { on, kind, namespace, name } = attribution.chains[0][0];
  return `${on} ${kind.kind} ${namespace}/${name}`;
};

describe('argocd', () => {
  const argocd = conventionFrom('argocd');
  const tracked = (kind, address, id, more = {}) =>
    objectOf(kind, address, { annotations: { 'argocd.argoproj.io/tracking-id': id, ...more } });

  test.each([
    ['Deployment.apps', 'shop/web', 'store:apps/Deployment:shop/web', 'argocd/store'],
    ['Service', 'shop/web', 'team_store:/Service:shop/web', 'team/store'],
    ['Namespace', 'shop', 'store:/Namespace:/shop', 'argocd/store'],
    [
      'ClusterRole.rbac.authorization.k8s.io',
      'a:b',
      'store:rbac.authorization.k8s.io/ClusterRole:shop/a:b',
      'argocd/store',
    ],
  ])('%s %s with the id %s is of %s', (kind, address, id, application) => {
    expect(sourceOf(argocd.attribute(tracked(kind, address, id)))).toBe(`hub Application ${application}`);
  });

  test.each([
    'store:/Secret:other/web',
    'store:/Secret:shop/other',
    'store:/ConfigMap:shop/web',
    'store:x.io/Secret:shop/web',
  ])('a Secret shop/web with the id %s only inherited it', (id) => {
    expect(argocd.attribute(tracked('Secret', 'shop/web', id))).toBeUndefined();
  });

  test("another installation's objects are not this one's", () => {
    const of = (id) => tracked('Secret', 'a/b', 'app:/Secret:a/b', id && { 'argocd.argoproj.io/installation-id': id });
    const east = conventionFrom('{ use: argocd, with: { installationID: east, namespace: gitops, on: upstream } }');

    expect(sourceOf(east.attribute(of('east')))).toBe('upstream Application gitops/app');
    expect([east.attribute(of('west')), east.attribute(of(undefined)), argocd.attribute(of('east'))]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});

describe('hypershift', () => {
  const hypershift = conventionFrom('hypershift');
  const namespace = objectOf('Namespace', 'a-b-c', {
    labels: { 'hypershift.openshift.io/hosted-control-plane': 'true' },
  });
  const holding = (...values) => ({
    objects: values.map((value) =>
      objectOf('Secret', 'a-b-c/x', { annotations: { 'hypershift.openshift.io/cluster': value } }),
    ),
  });

  test('its contents say whose a namespace is, and that is remembered for when they are gone', () => {
    const attribution = hypershift.attribute(namespace, holding('b.c', 'a/b.c', undefined));

    expect(sourceOf(attribution)).toBe('hub HostedCluster a/b.c');
    expect(hypershift.attribute(namespace, { origin: attribution })).toEqual(attribution);
    expect(sourceOf(hypershift.attribute(namespace, { ...holding('a-b/c'), origin: attribution }))).toContain('a-b/c');
  });

  test('contents that disagree, say nothing or name another namespace prove nothing', () => {
    expect(hypershift.attribute(namespace, holding('a/b-c', 'a-b/c')).unattributed).toBe('marks-disagree');
    expect(hypershift.attribute(namespace, holding('b-c')).unattributed).toBe('no-marks');
    expect(hypershift.attribute(namespace, holding('x/y'))).toBeUndefined();
  });
});

describe('kcp', () => {
  const kcp = conventionFrom(
    '{ use: kcp, with: { syncTargetName: east, syncTargetUID: "root:org:ws", dnsNamespace: dns } }',
  );
  const synced = (locator) =>
    objectOf('Namespace', 'kcp-1', { annotations: { 'kcp.io/namespace-locator': JSON.stringify(locator) } });
  const ours = { syncTarget: { uid: 'root:org:ws' }, namespace: 'shop' };
  const dnsNameOf = (cluster) => kcp.selects.keysOf(synced({ ...ours, cluster }))[0];

  test("a workspace's DNS objects have the name that the syncer gives them", () => {
    expect(dnsNameOf('root:org:ws')).toBe('kcp-dns-east-2fcy2vpi-2fcy2vpi');
  });

  test('a digest that starts with a zero byte gives a name that starts with 0', () => {
    const names = Array.from({ length: 2000 }, (_, index) => `ws${index}`);
    const cluster = names.find((name) => createHash('sha224').update(name).digest()[0] === 0);

    expect(dnsNameOf(cluster)).toMatch(/-0[1-9a-z]\w{6}$/);
  });

  test.each(['*', '..', 'a/../b', '', 7, undefined])('the workspace %j is never asked about', (cluster) => {
    expect(kcp.attribute(synced({ ...ours, cluster }))).toHaveProperty('unattributed');
  });
});

test("flux and argocd hear their sources' deletions, under the name of the tenant", () => {
  for (const name of ['flux', 'argocd', 'hypershift']) {
    const scopes = conventionFrom(name).signals.map(({ scopeOf }) => scopeOf({ namespace: 'team', name: 'app' }));
    expect(scopes).toEqual([{ projects: ['team.app'] }]);
  }
});
