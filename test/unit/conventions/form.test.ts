import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../../core/config/schema.ts';
import { collectionPathOf, pathOf } from '../../../core/kube/paths.ts';
import { complaints } from '../schemas/published.ts';
import { configWith, conventionFrom, objectOf } from './given.ts';

const ACME = `
name: acme
match: { labels: acme.io/name }
source: { namespace: "{label:acme.io/namespace}", name: "{label:acme.io/name}" }
keep: [acme.io/retain=true, acme.io/pinned]
remove: auto`;

const marks = { 'acme.io/namespace': 'shop', 'acme.io/name': 'web' };
const copy = (labels = {}, rest = {}) =>
  objectOf('ConfigMap', 'edge/copy', { labels: { ...marks, ...labels }, ...rest });

describe('attributing', () => {
  const acme = conventionFrom(ACME);

  test("a source has the copy's own kind, and its namespace is the tenant", () => {
    const source = { on: 'upstream', kind: { group: '', kind: 'ConfigMap' }, namespace: 'shop', name: 'web' };

    expect(acme.attribute(copy())).toEqual({
      tenant: 'shop',
      chains: [[source]],
      witness: true,
      needsLivePeer: expect.stringContaining('No ConfigMap'),
    });
    expect(acme.attribute(objectOf('ConfigMap', 'edge/other'))).toBeUndefined();
  });

  test('a cluster-scoped copy needs no namespace, and its name makes a tenant that --project takes', () => {
    const role = objectOf('ClusterRole.rbac.authorization.k8s.io', 'x', { labels: { 'acme.io/name': 'Shop_View' } });

    expect(acme.attribute(role)).toMatchObject({ tenant: 'shop-view', chains: [[{ name: 'Shop_View' }]] });
    expect(acme.attribute(role).chains[0][0]).not.toHaveProperty('namespace');
  });

  test.each([
    [{ 'acme.io/namespace': undefined }, 'no-marks', 'It has no {label:acme.io/namespace}.'],
    [
      { 'acme.io/namespace': '' },
      'invalid-mark',
      `{label:acme.io/namespace} is "", which cannot be a source's namespace.`,
    ],
    [
      { 'acme.io/name': 'shop_web' },
      'invalid-mark',
      '{label:acme.io/name} is "shop_web", which cannot be the name of a ConfigMap.',
    ],
  ])('%o is unattributed', (labels, unattributed, note) => {
    expect(acme.attribute(copy(labels))).toEqual({ unattributed, note });
  });

  test('a name that fills its label may be cut short, and so needs approval', () => {
    expect(acme.attribute(copy({ 'acme.io/name': 'a'.repeat(63) })).needsApproval).toContain('cut short');
    expect(acme.attribute(copy({ 'acme.io/name': 'a'.repeat(62) })).needsApproval).toBeUndefined();
  });

  test.each([
    ['source: { name: "src-{label:acme.io/name}" }'],
    ['read: { id: { from: "{label:acme.io/name}" } }\nsource: { name: "{id}" }'],
  ])('so does one that comes from a full label by %j', (source) => {
    const { attribute } = conventionFrom(`name: acme\nmatch: { labels: acme.io/name }\nremove: auto\n${source}`);

    expect(attribute(copy({ 'acme.io/name': 'a'.repeat(63) })).needsApproval).toContain('cut short');
    expect(attribute(copy({ 'acme.io/name': 'a'.repeat(62) })).needsApproval).toBeUndefined();
  });

  test('a source that every cluster has is no witness', () => {
    expect(acme.attribute(copy({ 'acme.io/name': 'kube-root-ca.crt' })).witness).toBeUndefined();
    expect(
      acme.attribute(objectOf('Namespace', 'a', { labels: { 'acme.io/name': 'default' } })).witness,
    ).toBeUndefined();
  });

  test('what it finds needs approval, unless it says otherwise', () => {
    expect(conventionFrom(ACME.replace('remove: auto', '')).attribute(copy()).needsApproval).toContain('"acme"');
  });

  test('a list of sources gives a chain for each, and only those upstream are witnesses', () => {
    const both = conventionFrom(`
name: both
with: { home: pins }
match: { labels: acme.io/name }
source:
  - { on: hub, kind: Secret, group: "", namespace: "{param:home}" }
  - { kind: Widget.acme.io, name: "{member}-{name}" }`);
    const { chains, witness, needsLivePeer } = both.attribute(copy({}, { cluster: 'm1' }));

    expect(chains).toEqual([
      [{ on: 'hub', kind: { group: '', kind: 'Secret' }, namespace: 'pins', name: 'copy' }],
      [{ on: 'upstream', kind: { group: 'acme.io', kind: 'Widget' }, namespace: 'edge', name: 'm1-copy' }],
    ]);
    expect(witness).toEqual([chains[1]]);
    expect(needsLivePeer).toBeUndefined();
    expect(both.attribute(copy())).toEqual({ unattributed: 'no-marks', note: 'It has no {member}.' });
  });

  test.each([
    [{ labels: { 'acme.io/retain': 'true' } }, 'acme.io/retain=true'],
    [{ annotations: { 'acme.io/retain': 'no, True' } }, 'acme.io/retain=true'],
    [{ annotations: { 'acme.io/pinned': '' } }, 'acme.io/pinned'],
    [{ labels: { 'acme.io/retain': 'untrue' } }, undefined],
  ])('%o is held by %s', (rest, hold) => {
    expect(acme.holdOf(objectOf('ConfigMap', 'a/b', rest))).toBe(hold);
  });

  test('it says why it did or did not match', () => {
    expect(acme.explain(objectOf('Secret', 'a/b'))).toEqual(['It does not match the label acme.io/name.']);
    expect(acme.explain(copy({ 'acme.io/pinned': 'yes' }))).toEqual([
      'It matches.',
      'Its source is ConfigMap shop/web on the upstream.',
      'It is held by acme.io/pinned.',
    ]);
  });
});

test.each([
  ['labels: "a, !b"', { a: '' }, { a: '', b: '' }],
  ['labels: "a==1,b!=2"', { a: '1' }, { a: '1', b: '2' }],
  ['labels: "a in (1, 2), b notin (3,4)"', { a: '2', b: '5' }, { a: '2', b: '4' }],
  ['labels: { a: "1", b: "" }', { a: '1', b: '' }, { a: '1' }],
  ['labels: constructor', { constructor: 'x' }, {}],
])('%s selects as kubectl does', (match, yes, no) => {
  const { attribute } = conventionFrom(`{ name: a, match: { ${match} }, source: {} }`);

  expect([yes, no].map((labels) => attribute(objectOf('Secret', 'a/b', { labels })) !== undefined)).toEqual([
    true,
    false,
  ]);
});

test('kinds and globs match whole names, and the admission policy gets the same patterns', () => {
  const { attribute, writes } = conventionFrom(
    '{ name: a, match: { kind: Role.acme.io, namespace: "{a,b}-*", name: "v?.x" }, source: {} }',
  );
  const others = [
    ['Role', 'a-1/v1.x'],
    ['Role.acme.io', 'ca-1/v1.x'],
    ['Role.acme.io', 'a-1/v1yx'],
    ['Role.acme.io', 'v1.x'],
  ];

  expect(attribute(objectOf('Role.acme.io', 'b-1/v1.x'))).toBeDefined();
  expect(others.filter(([kind, address]) => attribute(objectOf(kind, address)))).toEqual([]);
  expect(writes).toMatchObject([{ kind: 'Role.acme.io', namespace: '^(a|b)-.*$', name: '^v.[.]x$' }]);
  expect(attribute(objectOf('Namespace', 'a-1'))).toBeUndefined();
});

test('no value from a cluster changes the shape of the path that is asked for', async () => {
  const loose = conventionFrom(`
name: loose
match: { annotations: p }
source: { path: "/clusters/{annotation:p}", group: "{annotation:g}", namespace: "{annotation:s}", name: "{annotation:n}" }`);
  const odd = fc.string({ unit: fc.constantFrom(...'a./%?#*\\ \n:2é\ud800'), maxLength: 4 });
  const value = fc.oneof(fc.constant('a'), odd);
  let asked = 0;

  await fc.assert(
    fc.property(value, value, value, value, (p, g, s, n) => {
      const source = loose.attribute(objectOf('Secret', 'a/b', { annotations: { p, g, s, n } })).chains?.[0][0];
      if (!source) return;
      asked++;
      const resource = { ...source.kind, version: 'v1', plural: 'secrets', namespaced: true };
      const { pathname } = new URL(`https://server${source.path}${pathOf({ ...source, resource })}`);
      expect(pathname).toBe(
        `/clusters/${p}${collectionPathOf(resource)}`.replace(/secrets$/, `namespaces/${s}/secrets/${n}`),
      );
      expect(`${p}${g}${s}${n}`).toMatch(/^[a.:2]+$/);
    }),
    { numRuns: 2000 },
  );
  expect(asked).toBeGreaterThan(50);
});

test('a pattern that would backtrack for ever gives its answer', () => {
  const slow = conventionFrom(
    '{ name: a, match: { annotations: v }, read: { v: { from: "{annotation:v}", pattern: "(a+)+" } }, source: {} }',
  );

  expect(slow.attribute(objectOf('Secret', 'a/b', { annotations: { v: `${'a'.repeat(5000)}!` } }))).toEqual({
    unattributed: 'invalid-mark',
    note: `{annotation:v} is "${'a'.repeat(80)}...", which does not match (a+)+.`,
  });
});

test('a deletion is a signal only where it ends a whole tenant', () => {
  const heard = (entry) =>
    conventionFrom(entry).signals.map(({ on, kind, scopeOf }) => [
      on,
      kind.kind,
      scopeOf({ namespace: 'a', name: 'b' }),
    ]);
  const widgets = 'name: w\nmatch: { kind: Secret }\nsource: { kind: Widget.acme.io }';

  expect(heard(ACME)).toEqual([['upstream', 'Namespace', { projects: ['b'] }]]);
  expect(heard(`${widgets}\ntenant: "{namespace}.{name}"`)).toEqual([['upstream', 'Widget', { projects: ['a.b'] }]]);
  expect(heard(`${widgets}\ntenant: "{label:team}"`)).toEqual([]);
});

describe('a config is refused with the line and the fix', () => {
  const withKey = (line) => {
    const key = line.split(':')[0];
    const others = ['name: a', 'match: { labels: a }', 'source: {}'].filter((each) => !each.startsWith(key));
    return [others[0], line, ...others.slice(1)].join('\n');
  };

  test.each([
    ['match: {}', 'match would match almost everything. Give it'],
    ['match: { labels: "!a", name: "*" }', 'match would match almost everything'],
    ['match: { label: a }', 'match.label is not a known key. Did you mean "labels"?'],
    ['match: { labels: "a: b" }', 'match.labels has "a: b", which is not a selector. Write key,'],
    ['match: { labels: "a," }', 'match.labels has "", which is not a selector'],
    ['match: { labels: "a=*" }', 'match.labels has the value "*", which no label can have. For any value,'],
    ['match: { labels: “a” }', 'match.labels has "“a”", which no label or annotation can be called'],
    ['match: { labels: { a: true } }', 'match.labels.a must be text. If it is, put it in quotes.'],
    ['match: { labels: [a, b] }', 'match.labels must be text'],
    ['match: { kind: configmaps }', 'match.kind must be a kind as manifests write it'],
    ['match: { name: "^a$" }', 'match.name is not a name or a glob. Use *'],
    ['match: { namespace: "ns-.*" }', 'match.namespace can match no namespace'],
    ['match: { kind: Namespace, namespace: a }', 'match.namespace can match no Namespace, which is in none. Use name'],
    ['source: { name: "{lable:a}" }', 'source.name has the unknown "{lable:a}". Use {name},'],
    ['source: { name: "{label:a" }', 'source.name has a brace without its partner'],
    ['source: { name: "{{name}}" }', 'source.name has a brace without its partner'],
    ['source: { name: "$' + '{name}" }', 'source.name can never give a valid name. Write it like'],
    ['source: { name: "{namespace}/{name}" }', 'source.name can never give a valid name'],
    ['source: { name: {name} }', 'source.name must be text. If it is, put it in quotes.'],
    ['source: { name: "{param:x}" }', 'source.name has {param:x}, but "with" has no such key. Add it there.'],
    ['source: [{}, { path: "/a/../b" }]', 'source[1].path can never give a valid path'],
    ['source: { path: "https://a/b" }', 'source.path can never give a valid path'],
    [
      'source: { group: apps/v1 }',
      'source.group can never give a valid group. Write it like example.com, without a version',
    ],
    ['source: { kind: Namespace, namespace: a }', 'source.namespace has no meaning for a Namespace'],
    ['source: { on: hub }', 'source is the copy itself'],
    ['source: { on: member }', 'source.on has an unknown value. Choose from: upstream, hub.'],
    ['read: { v: { from: a, pattern: "(?=a)" } }', 'read.v.pattern is not a valid pattern'],
    ['read: { v: { from: a, pattern: a, json: true } }', 'read.v.json cannot be given with pattern'],
    [
      'read: { v: { from: a }, w: { from: "{v.x}" } }',
      'read.w.from has {v.x}, but v has no such field. Name a group (?<x>...)',
    ],
    ['read: { v: { from: "{v}" } }', 'read.v.from has the unknown "{v}"'],
    ['read: { name: { from: a } }', 'read.name cannot name a value'],
    ['read: { v: { from: a, in: contents } }', 'read.v.in is only for namespaces. Add "kind: Namespace"'],
    ['require: [[a]]', 'require[0] must be a pair of templates'],
    ['keep: ["a: b"]', 'keep[0] has "a: b", which no label or annotation can be called'],
    ['keep: ["a=b,c=d"]', 'keep[0] must be one key=value'],
    ['keep: ["a!=b"]', 'keep[0] has "a!", which no label'],
    ['remove: always', 'remove has an unknown value. Choose from: auto, approved.'],
    ['name: flux', 'name is that of a built-in convention'],
  ])('%s', (line, message) => {
    expect(() => configWith(withKey(line))).toThrow(`c.yaml:3: conventions[0].${message}`);
  });

  test.each([
    ['argo-cd', ' has an unknown value. Did you mean "argocd"?'],
    ['{ use: fluxx }', '.use is not a built-in convention. Did you mean "flux"?'],
    ['{ use: flux, with: { onn: hub } }', '.with.onn is not a known key. Did you mean "on"?'],
    ['kcp', ' needs values. Write { use: kcp, with:'],
    ['{ use: kcp, with: { syncTargetName: a, dnsNamespace: b } }', '.with.syncTargetUID is missing. Add it.'],
    ['{ name: a, match: { labels: a } }', '.source is missing. Add it.'],
  ])('%s', (entry, message) => {
    expect(() => configWith(entry)).toThrow(`c.yaml:2: conventions[0]${message}`);
  });

  test('when the rest of it does not fit its conventions', () => {
    const least = 'hub: { context: a }\nstore: state';

    expect(configWith('flux', least).upstream).toBeUndefined();
    expect(() => configWith('flux', `  - flux\n${least}`)).toThrow('c.yaml:3: conventions[1] repeats the name flux');
    expect(() => configWith('{ use: flux, with: { on: upstream } }', least)).toThrow(
      'upstream is missing. Add it, since the convention flux asks it.',
    );
    expect(() => configWith('karmada', `${least}\nmembers: false`)).toThrow(
      'c.yaml:2: conventions[0] judges the copies on members',
    );
    expect(() => configWith('flux', `${least}\nrules: [{ name: a, match: { kind: Secret }, until: owner }]`)).toThrow(
      "c.yaml:5: rules are only for Datum's marks",
    );
  });
});

test('every config of the manual passes both the schema and the loader', () => {
  const page = readFileSync(new URL('../../../docs/conventions.md', import.meta.url), 'utf8');
  const blocks = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  const configs = blocks.filter(({ kind }) => !kind);
  const whole = configs.find(({ hub, upstream }) => hub && upstream);
  const parts = configs.filter((config) => config !== whole);
  expect(parts).not.toEqual([]);

  for (const config of [whole, ...parts.map((part) => (part.hub ? part : { ...whole, ...part }))]) {
    expect(complaints('config', config)).toEqual([]);
    expect(() => parseConfig(config, { name: 'conventions.md' })).not.toThrow();
  }
});
