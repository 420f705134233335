import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { loadConfig, readConfigDocument } from '../../../core/config/file.ts';
import { configSchema, parseConfig } from '../../../core/config/schema.ts';
import { UsageError } from '../../../core/model/errors.ts';

const directory = mkdtempSync(join(tmpdir(), 'config-'));
const file = join(directory, 'sweeper.yaml');
afterAll(() => rmSync(directory, { recursive: true }));

const LEAST = 'hub: { kubeconfig: hub.yaml }\nupstream: { kubeconfig: milo.yaml }\nstore: ./state\n';
const EMPTY_SECTIONS = 'limits:\nfinalizers:\n  strip:\nprojects:\nbackup: {}\nmembers:\nrules:\nsilence:\n';

function load(content: string | Buffer) {
  writeFileSync(file, content);
  return loadConfig(file);
}

function refusal(content: string) {
  try {
    load(content);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return error.message.replaceAll(`${directory}/`, '');
  }
  throw new Error('the config was accepted');
}

test('two servers and a store are enough, and the rest has its defaults', () => {
  expect(load(LEAST)).toEqual({
    origin: file,
    notify: [],
    hub: { kubeconfig: join(directory, 'hub.yaml'), qps: 400 },
    upstream: { kubeconfig: join(directory, 'milo.yaml'), qps: 50, kind: 'milo', clusterName: 'single' },
    store: join(directory, 'state'),
    conventions: [{ use: 'datum', with: {}, remove: 'auto' }],
    depth: 'owner',
    grace: 1_800_000,
    graceAfterSignal: 60_000,
    limits: { maxNamespaces: 50, maxObjects: 5000, maxPercent: 20, window: 3_600_000 },
    finalizers: { strip: [], after: 900_000 },
    members: { ignore: [] },
    projects: { include: ['*'], isIncludeSet: false, exclude: [] },
    backup: { secrets: undefined, retention: 2_592_000_000 },
    requestTimeout: 30_000,
    rules: [],
    silence: [],
  });
});

test('paths start at the file or at ~, and an S3 URL is left alone', () => {
  const config = load(`
hub: { kubeconfig: ~/.kube/hub }
upstream: { context: milo }
store: s3://bucket/prefix
members: { clusters: { edge-1: &edge { kubeconfig: edges.yaml, context: one }, edge-2: { <<: *edge, context: two } } }`);

  expect(config.hub.kubeconfig).toBe(join(homedir(), '.kube/hub'));
  expect(config.store).toBe('s3://bucket/prefix');
  expect(config.members?.clusters?.['edge-2']).toEqual({
    kubeconfig: join(directory, 'edges.yaml'),
    context: 'two',
    qps: 400,
  });
});

test('the document is handed on as it was written, and only if it is valid', () => {
  writeFileSync(file, `${LEAST}grace: 1h`);
  expect(readConfigDocument(file)).toEqual({ ...parse(LEAST), grace: '1h' });

  writeFileSync(file, `${LEAST}grace: 1`);
  expect(() => readConfigDocument(file)).toThrow('has no unit');
});

test.each([
  ['0s', 0],
  ['250ms', 250],
  ['1h30m', 5_400_000],
  ['1h 30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['90 minutes', 5_400_000],
  ['2w', 1_209_600_000],
])('the duration %s is %i ms', (written, milliseconds) => {
  expect(load(`${LEAST}grace: ${written}`).grace).toBe(milliseconds);
});

describe('a file gives the same config', () => {
  const text = `${LEAST}silence: [{ member: edge-7, until: 2027-01-15, reason: déplacé }]\n`;
  const utf32 = (content: string) => Buffer.from(Uint32Array.from(content, (each) => each.codePointAt(0)).buffer);

  test.each([
    ['with CRLF', text.replaceAll('\n', '\r\n')],
    ['with CR', text.replaceAll('\n', '\r')],
    ['with a UTF-8 mark', `\uFEFF${text}`],
    ['in UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['in UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
    ['with a comment in Latin-1', Buffer.concat([Buffer.from('# déplacé\n', 'latin1'), Buffer.from(text)])],
    ['with comments and document markers', `# ours\n---\n${text}# the end\n---\n`],
    ['under a YAML 1.1 directive', `%YAML 1.1\n---\n${text}`],
    ['with empty sections', text + EMPTY_SECTIONS.replace('silence:\n', '')],
    ['as JSON indented with tabs', JSON.stringify(parse(text), null, '\t')],
  ])('%s', (_, variant) => {
    expect(load(variant)).toEqual(load(text));
  });

  test.each([
    ['UTF-16 without a mark', Buffer.from(text, 'utf16le').swap16()],
    ['UTF-32', utf32(`\uFEFF${text}`)],
    ['Latin-1', Buffer.from(text, 'latin1')],
  ])('or, in %s, is refused for that cause', (_, variant) => {
    expect(() => load(variant)).toThrow('is not in UTF-8. Save the file as UTF-8.');
  });

  test('and keeps a no-break space between the words of a sentence', () => {
    expect(load(text.replace('déplacé', '10\u00A0km')).silence[0].reason).toBe('10\u00A0km');
  });
});

test.each([
  ['grase: 1h', '4: grase is not a known key. Did you mean "grace"?'],
  ['limits:\n  window: 1h\n  max_objects: 5', '6: limits.max_objects is not a known key. Did you mean "maxObjects"?'],
  ['backup: { zip: true }', '4: backup.zip is not a known key. Choose from: secrets, retention.'],
  ['\u200Bgrace: 1h', '4: <U+200B>grace is not a known key. Did you mean "grace"?'],
  ['grace: 30', '4: grace is 30, which has no unit. Write 30s, 30m or 30h.'],
  ['grace: 1M', '4: grace is "1M", which could be minutes or months.'],
  ['grace: 1h30', '4: grace is "1h30", but must be a duration'],
  ['grace: 1,5h', '4: grace is "1,5h", but must be a duration'],
  ['grace: -5m', '4: grace is "-5m", but must be a duration'],
  ['grace:', '4: grace must be a duration'],
  ['requestTimeout: 0s', '4: requestTimeout must be between 1ms and 1h.'],
  ['limits: { window: 0s }', '4: limits.window must be at least 1s.'],
  ['limits: { maxPercent: 120 }', '4: limits.maxPercent must be at most 100.'],
  ['limits: { maxObjects: 1.5 }', '4: limits.maxObjects must be a whole number.'],
  ['depth: projects', '4: depth has an unknown value. Did you mean "project"?'],
  ['backup: { secrets: no }', '4: backup.secrets must be true or false'],
  ['backup: { secrets: { recipients: [age1typo] } }', '4: backup.secrets.recipients[0] is not an age public key'],
  ['backup: { secrets: { recipients: [AGE-SECRET-KEY-1X] } }', '4: backup.secrets.recipients[0] is a private key'],
  ['backup: { secrets: { recipients: [] } }', '4: backup.secrets.recipients is empty'],
  [
    'backup: { secrets: { recipient: age1 } }',
    '4: backup.secrets.recipient is not a known key. Did you mean "recipients"?',
  ],
  ['projects:\n  include:', '5: projects.include is empty.'],
  ['projects: { include: [] }', '4: projects.include is empty.'],
  ['projects: { exclude: a }', '4: projects.exclude must be a list'],
  ['projects: { exclude: ["shop, blog"] }', '4: projects.exclude[0] can match no project.'],
  ['projects:\n  exclude:\n  - shop\n    - blog', '6: projects.exclude[0] can match no project.'],
  ['projects: { include: [Shop] }', '4: projects.include[0] can match no project.'],
  ['rules: [{ name: a, match: { namespace: dns-* }, until: owner }]', '4: rules[0].match.namespace must be the name'],
  ['rules: [{ name: a, match: { kind: configmaps }, until: owner }]', '4: rules[0].match.kind must be a kind'],
  ['projects: { exclude: [“shop”] }', '4: projects.exclude[0] can match no project.'],
  ['finalizers: { strip: [“*”] }', '4: finalizers.strip[0] can match no finalizer.'],
  ['grace: 1h\n```', '5: this line is a Markdown fence.'],
  ['// ours\ngrace: 1h', '4: this line is a comment in a form that YAML and JSON lack.'],
  ['grace:\u00A01h\ndepth: owner', '4: this line has a special space'],
  ['grace\u00A0: 1h', '4: this line has a special space'],
  ['grace: 1h\u00A0', '4: this line has a special space'],
  ['grace: \u202F1h', '4: this line has a special space'],
  ['backup:\n  secrets:\u00A0true', '5: this line has a special space'],
  ['backup:\u00A0\n  secrets: true', '4: this line has a special space'],
  ['limits: { window: 1h,\u00A0maxObjects: 5 }', '4: this line has a special space'],
  ['projects:\n  exclude:\n    -\u00A0shop', '6: this line has a special space'],
  ['finalizers: { strip: [*] }', '4: this line has an alias or an anchor without a name. Put a value'],
  ['grace: 1h\ngrace: 0s', '5: this line repeats the key "grace".'],
  ['limits:\n\twindow: 1h', '5: this line is indented with a tab.'],
  ['---\ngrace: 1h', '4: this line starts a second document.'],
  ['limits: &loop [*loop]', '4: this line has an alias of no earlier anchor.'],
  ['limits: { <<: 5 }', '4: this line or a later "<<" merges something that is not a mapping.'],
  ['members: true', '4: members must be false, or a mapping'],
  ['members: { ignor: [a] }', '4: members.ignor is not a known key. Did you mean'],
  ['members: { ignore: [Edge-1] }', '4: members.ignore[0] can match no member.'],
  ['members: { via: karmada, clusters: { a: { context: a } } }', '4: members has both via and clusters.'],
  ['members: { clusters: { hub: { context: a } } }', '4: members.clusters.hub would be taken for the hub'],
  ['members: { clusters: { a: {} } }', '4: members.clusters.a names no cluster.'],
  ['members: { clusters: { a: { secret: a, eks: a } } }', '4: members.clusters.a.eks cannot be given with secret.'],
  ['members: { clusters: { a: { eks: a, context: a } } }', '4: members.clusters.a.context has no meaning with eks.'],
  ['rules: [{ name: a, match: { labels: {} }, until: owner }]', '4: rules[0].match is empty, which would match'],
  ['rules: [{ name: a, match: { kind: A } }]', '4: rules[0].until is missing. Set it to owner or last-edge-namespace.'],
  [`rules:${'\n- { name: a, match: { kind: A }, until: owner }'.repeat(2)}`, '6: rules[1].name is taken'],
  ['silence: [{ member: a, until: 01/02/2027, reason: b }]', '4: silence[0].until must be a date'],
  ['silence: [{ member: a, until: 2027-02-30, reason: b }]', '4: silence[0].until must be a date'],
  ['silence: [{ member: a, group: a, until: 2027-01-15, reason: b }]', '4: silence[0] must name exactly one'],
])('%j is refused with its line and the fix', (extra, message) => {
  expect(refusal(LEAST + extra)).toContain(`sweeper.yaml:${message}`);
});

test('a project glob may have wildcards, classes and alternatives', () => {
  const exclude = ['shop', 'team-*', 'a.b', 'v[0-9]?', '{shop,blog}-prod'];

  expect(load(`${LEAST}projects: ${JSON.stringify({ exclude })}`).projects.exclude).toEqual(exclude);
});

test('every problem is named at once, a misspelt key first', () => {
  expect(refusal(LEAST.replace('store', 'stoer')).split('\n')).toEqual([
    'sweeper.yaml:3: stoer is not a known key. Did you mean "store"?',
    'sweeper.yaml: store is missing. Add it.',
  ]);
});

test('a config that comes as a value is named by its origin', () => {
  const value = { ...parse(LEAST), upstream: { context: 'a', clusterName: 'b' }, store: 'gs://bucket' };

  expect(() => parseConfig(value, { name: 'the stack' })).toThrow(
    /^the stack: upstream.clusterName is only for .*\nthe stack: store must be a directory or s3:/,
  );
});

test('a file that is no config says what it is', () => {
  expect(refusal('# nothing\n')).toContain('sweeper.yaml: is empty.');
  expect(refusal('- a')).toContain('the document must be a mapping');
  expect(refusal('clusters: []\ncontexts: []')).toContain('sweeper.yaml: is a kubeconfig.');
  expect(refusal(`${LEAST}#${'x'.repeat(1024 * 1024)}`)).toContain('is larger than 1 MB');
  expect(refusal('['.repeat(20_000))).toContain('sweeper.yaml:1: this line');
  expect(() => loadConfig(directory)).toThrow('cannot be read (it is a directory)');
  expect(() => loadConfig(join(directory, 'absent'))).toThrow('cannot be read (no such file or directory)');
});

test.each(['[ALIASES]', '{ <<: [ALIASES] }'])('an alias bomb of the form %s is refused unexpanded', (form) => {
  const levels = Array.from({ length: 30 }, (_, level) => {
    return `l${level + 1}: &l${level + 1} ${form.replace('ALIASES', Array(9).fill(`*l${level}`).join(', '))}`;
  });

  expect(refusal(['l0: &l0 { a: b }', ...levels].join('\n'))).toContain('expands to over 100000 values');
});

describe('the JSON Schema', () => {
  const schema = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  const accepts = new Ajv2020({ validateFormats: false }).compile(schema);

  test('takes what the loader takes, and refuses a misspelt key and a duration without a unit', () => {
    expect(accepts(parse(`${LEAST + EMPTY_SECTIONS}grace: 1h30m`))).toBe(true);
    expect(accepts(parse(`${LEAST}grase: 1h`))).toBe(false);
    expect(accepts(parse(`${LEAST}grace: "30"`))).toBe(false);
  });

  test('has no key that the reference leaves out', () => {
    const reference = ['configuration', 'conventions']
      .map((page) => readFileSync(new URL(`../../../docs/${page}.md`, import.meta.url), 'utf8'))
      .join('');
    const keysOf = (node) =>
      typeof node === 'object' && node
        ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysOf)]
        : [];

    expect(keysOf(schema)).toContain('maxPercent');
    expect(keysOf(schema).filter((key) => !reference.includes(`${key}\``))).toEqual([]);
  });
});
