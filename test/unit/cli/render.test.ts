import { stripVTControlCharacters } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseQuery } from '../../../cli/explain/query.ts';
import { renderExplanation } from '../../../cli/render/explanation.ts';
import { renderLogEntry, renderReport } from '../../../cli/render/report.ts';
import { treeLines } from '../../../cli/render/tree.ts';
import { printableData } from '../../../cli/terminal/text.ts';
import { Hostname } from '../../../core/operations/explain/hostname.ts';
import { stateOf } from '../../../core/operations/explain/removal.ts';
import { finding, findings, NOON, reportOf } from '../../support/aws/reports.ts';

const RUN = '20270110-120000-000abcd';
const EDGE = 'ns-6f1c2a90-0000-4000-8000-000000000000';

const NOTHING_FOUND = {
  ...{ removed: 'no', present: 'no', foundOn: [], searched: ['hub'], unsearched: [], located: [], unjudged: [] },
  ...{ findings: [], removals: [], rescues: [], errors: [], halts: [], members: [], retention: 86_400_000 },
};

function shown(fields, reader = {}) {
  const lines = renderReport(printableData(reportOf(fields)), {
    source: { stack: 'Edge' },
    verb: 'sweep',
    now: Date.parse(NOON),
    ...reader,
  });
  return stripVTControlCharacters(lines.join('\n'));
}

const next = (fields, reader?) => shown(fields, reader).split('\nNext\n')[1];

describe('a report ends in what to do next', () => {
  test('a plan, in the same command with --apply, quoted for the shell', () => {
    const fields = { mode: 'plan', findings: [finding('shop')], scope: { projects: ['shop'], now: true } };
    expect(next(fields, { source: { config: "my team's.yaml" } })).toContain(
      `edge-sweeper sweep --project shop --now --apply --plan ${RUN} --config 'my team'\\''s.yaml'`,
    );
    expect(next(fields, { verb: 'invoke' })).toContain(
      `edge-sweeper invoke --project shop --now --apply --plan ${RUN} --stack Edge`,
    );
  });

  test('a plan that would halt says so, and gives the approve command', () => {
    const text = shown({ mode: 'plan', findings: findings(2), halts: [{ limit: 'maxObjects', message: 'Too many.' }] });
    expect(text).toContain('would halt: Too many.');
    expect(text).toContain(`edge-sweeper approve ${RUN} --stack Edge`);
  });

  test('a halt for want of a witness leads to doctor, never to approve or --apply', () => {
    const halts = [{ limit: 'witness', message: 'No witness.' }];
    const waiting = finding('late', { action: 'waiting' });
    const steps = next({ outcome: 'halted', findings: [...findings(2), waiting], halts });
    expect(steps).toContain('edge-sweeper doctor');
    expect(steps).not.toMatch(/edge-sweeper approve|--apply/);
  });

  test('a pause names who and why, and leads to resume', () => {
    const text = shown({ outcome: 'paused', findings: findings(1), paused: { by: 'ops', reason: 'drill', at: NOON } });
    expect(text).toMatch(/set by ops .*: drill.*edge-sweeper resume --stack Edge$/s);
  });

  test('a unit in its grace, in when that ends', () => {
    const waiting = finding('shop', { action: 'waiting', dueAt: '2027-01-10T12:30:00.000Z' });
    expect(next({ findings: [waiting] })).toContain('2027-01-10 12:30:00 UTC (in 30m)');
  });

  test('a removal, in how to undo it, unless an earlier run has the backup', () => {
    expect(next({ findings: [finding('shop', { action: 'removed' })] })).toContain(`restore ${RUN}`);
    expect(next({ findings: [finding('shop', { action: 'removed', objects: [] })] })).toBe('  Nothing to do.');
  });

  test('a project that no cluster knows, in a doubt about its spelling', () => {
    expect(next({ scope: { projects: ['shpo'] } })).toContain('Check its spelling');
  });
});

describe('what needs a person', () => {
  const ASKS = { action: 'waiting', dueAt: '2027-01-10T12:30:00.000Z', needsApproval: 'Its namespace was replaced.' };
  const wrong = (recovery) =>
    finding(recovery, {
      verdict: 'live',
      reason: 'exists',
      action: recovery === 'recovered' ? 'none' : 'failed',
      recovery,
    });

  function explained(findings, fields = {}) {
    const explanation = { ...NOTHING_FOUND, query: parseQuery('shop'), present: 'yes', foundOn: ['hub'], findings };
    const reader = { source: { stack: 'Edge' }, verb: 'sweep', now: Date.parse(NOON) };
    return stripVTControlCharacters(renderExplanation({ ...explanation, ...fields }, reader).join(' ')).replace(
      / +/g,
      ' ',
    );
  }

  test('a unit that needs approval gives its reason and the command, and never a grace', () => {
    const unit = finding('shop', { ...ASKS, convention: 'datum' });
    const [report, explanation] = [
      shown({ findings: [unit] }),
      explained([unit], { lastFullSweep: { runId: RUN, mode: 'apply', halts: [] } }),
    ];

    for (const text of [report, explanation]) {
      expect(text).toMatch(/needs-approval .*Its namespace was replaced\./s);
      expect(text).toContain(`edge-sweeper approve ${RUN} --unit ns-of-shop --stack Edge`);
      expect(text).not.toMatch(/waiting|--now|12:30/);
    }
    expect(report).toContain('complete: 1 needs-approval.');
    expect(explanation).toContain('Convention: datum.');
    expect(explained([{ ...unit, new: true }])).toContain('Make a plan');
  });

  test('once approved, it waits for its grace like any other', () => {
    expect(shown({ findings: [finding('shop', { ...ASKS, approved: true })] })).toMatch(/1 waiting.*The grace of/s);
  });

  test('a wrong deletion comes first, and is no failed removal', () => {
    const all = [finding('shop', { action: 'removed' }), ...['recovered', 'recovering', 'lost'].map(wrong)];
    const text = shown({ outcome: 'incomplete', findings: all });

    expect(text).toMatch(/^lost .*\nrecovering .*\nrecovered .*\nremoved /m);
    expect(text).toContain('1 lost, 1 recovering, 1 recovered, 1 removed, 3 live');
    expect(text).toContain('Not back: 2.');
    expect(text).toContain(`edge-sweeper approve ${RUN} --unit ns-of-lost --stack Edge`);
    expect(text).not.toMatch(/failed|stops a removal/);
    expect(explained([wrong('recovering')])).toMatch(/is not back yet.*sweep --project recovering --apply/);
    expect(explained([wrong('lost')])).toContain('not all of it can return');
  });

  test('the log of watch tells of a wrong deletion, even in a run that is complete', () => {
    const lines = renderLogEntry(reportOf({ findings: [wrong('recovered')] }), { stack: 'Edge' });
    expect(stripVTControlCharacters(lines.join('\n'))).toMatch(/wrong deletion: 1 unit .*edge-sweeper report/s);
  });

  test('a pause that the sweeper set says what to check before resuming', () => {
    const paused = { by: 'edge-sweeper', reason: 'upstream went back in time', at: NOON };
    expect(next({ outcome: 'paused', paused })).toContain('paused itself');
  });
});

test('the table names conventions only when there are several', () => {
  const by = (...names) => shown({ findings: names.map((convention) => finding('shop', { convention })) });
  expect(by('datum', 'datum')).not.toContain('datum');
  expect(by('datum', 'flux')).toMatch(/^due +flux +shop/m);
});

test('a report says whether members were checked', () => {
  expect(shown({ members: null })).toContain('Members were not checked');
  expect(shown({ members: ['m1', 'm2'] })).toContain('Members: m1, m2.');
});

test('10,000 findings fit a screen or two, with the one that is blocked in sight', () => {
  const unknown = findings(2000, { verdict: 'unknown', reason: 'no-proof', action: 'none' });
  const errors = unknown.map(({ project }) => ({
    cause: 'upstream',
    project,
    message: `upstream: 503 for ${project}`,
  }));
  const blocked = finding('zebra', { action: 'blocked', notes: ['A webhook refuses.'] });

  const text = shown({ outcome: 'incomplete', findings: [...findings(7999), ...unknown, blocked], errors });

  expect(text.split('\n').length).toBeLessThan(50);
  expect(text).toMatch(/^due +project-gone +7,999 +7,999/m);
  expect(text).toMatch(/^blocked +zebra .*\n {2}A webhook refuses\./m);
  expect(text).toContain('and 1,992 more errors');
  expect(text).toContain(`edge-sweeper report ${RUN} -o html --stack Edge > report.html`);
});

test('on a narrow terminal the table fits, with names that explain accepts', () => {
  const { isTTY, columns } = process.stdout;
  onTestFinished(() => void Object.assign(process.stdout, { isTTY, columns }));
  const tree = finding('shop', {
    key: `${EDGE}/Gateway/web`,
    unit: 'tree',
    namespace: EDGE,
    notes: ['word '.repeat(40)],
  });
  expect(shown({ findings: [tree] })).toContain(`Gateway/${EDGE}/web`);

  Object.assign(process.stdout, { isTTY: true, columns: 80 });
  const text = shown({ findings: [tree] });

  expect(text).toContain('Gateway/ns-6f1c2a90/web');
  const isCommand = (line) => line.startsWith('    edge-sweeper ');
  expect(text.split('\n').filter((line) => line.length > 80 && !isCommand(line))).toEqual([]);
});

test('a tree shows each object once, under its owner, also when owners form a ring', () => {
  const object = (name, owners, cluster = 'hub') => ({
    cluster,
    apiVersion: 'v1',
    kind: 'K',
    namespace: 'n',
    name,
    uid: cluster + name,
    owners,
  });
  const objects = [
    object('b', ['huba']),
    object('a'),
    object('b', undefined, 'm1'),
    object('x', ['huby']),
    object('y', ['hubx']),
  ];

  expect(treeLines(objects).map(stripVTControlCharacters)).toEqual([
    'on hub, m1',
    'K/a only on hub',
    '└ K/b',
    'K/x only on hub',
    '└ K/y only on hub',
  ]);
});

test.for([
  ['shop', { about: 'project', name: 'shop' }],
  [EDGE, { about: 'namespace', name: EDGE }],
  ['ns-6f1c2a90', { about: 'namespace' }],
  ['WWW.Example.com.', { about: 'hostname', name: 'www.example.com' }],
  ['https://www.example.com:8443/cart', { about: 'hostname', name: 'www.example.com' }],
  ['www.example.com:443', { about: 'hostname', name: 'www.example.com' }],
  [`Namespace/${EDGE}`, { about: 'namespace', name: EDGE }],
  ['project.resourcemanager.miloapis.com/shop', { about: 'project', name: 'shop' }],
  ['*.example.com', { about: 'hostname' }],
  ['namespace/default', { about: 'namespace', name: 'default' }],
  ['shop@m1', { about: 'namespace', name: 'shop', cluster: 'm1' }],
  ['project/shop@m1', { about: 'project', name: 'shop', cluster: 'm1' }],
  ['www.example.com@m1', { about: 'hostname', name: 'www.example.com', cluster: 'm1' }],
  ['shop/default/web', { about: 'object', orSource: { project: 'shop', namespace: 'default', name: 'web' } }],
  ['shop/default/Gateway/web', { about: 'source', project: 'shop', kind: 'Gateway', name: 'web' }],
  ['clusterrole.rbac.authorization.k8s.io/system:a', { about: 'object', namespace: '', name: 'system:a' }],
  ['/ClusterRole/a@m1', { about: 'object', kind: 'ClusterRole', namespace: '', name: 'a' }],
  [`gateways/${EDGE}/web`, { about: 'object', kind: 'gateways', namespace: EDGE, name: 'web' }],
  ['tenant-dns/Deployment/dns', { about: 'object', kind: 'Deployment', namespace: 'tenant-dns' }],
])('explain understands %s', ([typed, query]) => {
  expect(parseQuery(typed)).toMatchObject(query);
});

test.for([
  '',
  'Gateway/',
  'namespace/Not_One',
  'a/b/c/d/e',
  'shop@',
  'Shop/default/Gateway/web',
  'Gateway/n/..',
  'two words',
])('explain refuses "%s"', (typed) => {
  expect(() => parseQuery(typed)).toThrow('Give a source such as argocd/shop, a namespace');
});

test.for([
  ['www.example.com', true],
  ['a.b.example.com', true],
  ['*.example.com', true],
  ['example.com', false],
  ['www.badexample.com', false],
])('whether a listener for *.example.com serves %s: %s', ([hostname, serves]) => {
  const gateway = { metadata: {}, spec: { listeners: [null, {}, { hostname: '*.example.com' }] } };
  const resource = { group: 'gateway.networking.k8s.io', kind: 'Gateway' };
  expect(new Hostname(hostname, []).consider({ resource, object: gateway })).toBe(serves);
});

describe('an explanation', () => {
  function explained(what, fields = {}) {
    const reader = { source: { stack: 'Edge' }, verb: 'sweep', now: Date.parse(NOON) };
    const lines = renderExplanation({ query: parseQuery(what), ...NOTHING_FOUND, ...fields }, reader);
    return stripVTControlCharacters(lines.join('\n'));
  }

  test('does not call removed what a run left blocked, unless it could look', () => {
    const blocked = finding('shop', { action: 'blocked' });
    const after = (state, finding) =>
      explained('shop', { removed: 'begun', removals: [{ ...blocked, runIds: [RUN], finding, state }] });

    expect(after('gone', blocked)).toMatch(/^removed /);
    expect(after('unknown', blocked)).toMatch(/^blocked .*It began to\. Run \S+ saved it, and left it blocked/s);
    expect(after('unknown', undefined)).toMatch(/^saved .*did not report what it deleted/s);
  });

  test.for([
    ['cluster-shop', 'try shop'],
    [EDGE.slice(3), `try ${EDGE}`],
    ['shpo', 'Check its spelling'],
  ])('of nothing called %s says to %s', ([what, hint]) => {
    expect(explained(what)).toContain(hint);
  });
});

test("a copy on another member is not the removed one's re-creation", () => {
  const copy = (cluster, uid) => ({ cluster, uid, kind: 'ConfigMap', namespace: 'apps', name: 'web' });
  const removal = { objects: [copy('m1', 'removed')] };

  expect(stateOf(removal, [copy('m2', 'other')], true)).toBe('gone');
  expect(stateOf(removal, [copy('m1', 'new')], true)).toBe('back');
});
