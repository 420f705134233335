import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ETCD, kubernetesTool, NODE } from '../../../scripts/launch/tools.mjs';
import { freshClone, nodeScript } from './clone.ts';

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager'];
const echo = (words) => `#!/bin/sh\necho "${words} $*"\n`;

async function equippedClone(serversIn = 'path') {
  const clone = await freshClone();
  clone.write('path/node', nodeScript('v24.0.0'));
  for (const server of SERVERS) clone.write(`${serversIn}/${server}`, echo(server));
  return clone;
}

test('tools on PATH and in KUBEBUILDER_ASSETS are used as they are, and arguments are passed on', async () => {
  const { root, mirror, launch } = await equippedClone('assets');

  const result = await launch(['start', '--keep'], { KUBEBUILDER_ASSETS: join(root, 'assets') });

  const stdout = 'v24.0.0: scripts/build.mjs\nv24.0.0: sandbox/demo.ts --keep\n';
  expect(result).toEqual({ status: 0, stdout, stderr: '' });
  expect(mirror.requests).toEqual([]);
});

test("without conda, the makers' releases are downloaded once, and only those that the task needs", async () => {
  const { mirror, publish, launch } = await freshClone();
  publish(NODE.release, nodeScript('v24.16.0', 'downloaded'));
  publish(ETCD.release, echo('etcd'));
  for (const server of SERVERS.slice(1)) publish(kubernetesTool(server).release, echo(server));

  expect(await launch(['build'])).toMatchObject({ status: 0, stdout: 'downloaded: scripts/build.mjs\n' });
  expect(mirror.requests).toHaveLength(2);
  expect(await launch(['safety'])).toMatchObject({ status: 0, stdout: 'downloaded: test/safety/long.ts\n' });
  expect(await launch(['safety'])).toMatchObject({ status: 0, stderr: '' });
  expect(mirror.requests).toHaveLength(8);
});

test('a download that does not match its checksum is neither kept nor run', async () => {
  const { root, mirror, publish, launch } = await freshClone();
  mirror.files.set(publish(NODE.release, nodeScript('v24.16.0')), 'cut short');

  const { status, stdout, stderr } = await launch(['build']);

  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toContain('does not match its published SHA-256');
  expect(existsSync(join(root, '.tools'))).toBe(false);
});

test('when a tool cannot be had, one line says what to install', async () => {
  const { launch } = await freshClone();

  const { status, stderr } = await launch(['build']);

  expect(status).toBe(1);
  expect(stderr).toMatch(/^Downloading \S+\nInstall Node 24 and put it on PATH: cannot download \S+ \(HTTP 404\)\.\n$/);
});

test('conda comes before downloads, and an interrupted install is made again', async () => {
  const { mirror, write, launch } = await freshClone();
  write('packaged-node', nodeScript('v24.16.0', 'conda'));
  const create = '#!/bin/sh\necho "$*"; mkdir -p "$5/bin"; cp packaged-node "$5/bin/node"\n';
  write('path/mamba', `${create}exit 1\n`);
  expect((await launch(['build'])).status).toBe(1);

  write('path/mamba', create);
  const { stdout, stderr } = await launch(['build']);

  expect(stdout).toBe('conda: scripts/build.mjs\n');
  expect(stderr).toContain('--override-channels -c conda-forge nodejs=24');
  expect(mirror.requests).toEqual([]);
});

test('a missing test tool gets a line and the tests go on, except under CI', async () => {
  const { write, launch } = await equippedClone();
  write('path/kubectl', echo('kubectl'));
  write('path/openssl', '#!/bin/sh\necho OpenSSL 3.0.0\n');
  write('node_modules/.bin/vitest', echo('vitest'));

  const local = await launch(['test', 'test/unit']);
  const ci = await launch(['test'], { CI: 'true' });

  expect(local.stdout).toContain('vitest run test/unit');
  expect(local.stderr).toContain('The tests that need moto will be skipped: it is fetched only from conda-forge');
  expect(ci).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('Install moto') });
});

test.each([
  ['a newer version', { 'node_modules/a': { version: '1.1.0' } }, true],
  ['a new package', { 'node_modules/b': { version: '1.0.0' } }, true],
  ["another platform's package", { '': {}, 'node_modules/b': { version: '1.0.0', optional: true } }, false],
])('npm packages are installed only when stale: %s in the lock file', async (_, packages, installs) => {
  const { write, launch } = await equippedClone();
  write('path/npm', echo('npm'));
  write('package-lock.json', JSON.stringify({ packages }));

  expect((await launch(['build'])).stderr.includes('npm ci')).toBe(installs);
});

test('a step that fails ends the task with its status', async () => {
  const { write, launch } = await equippedClone();
  write('node_modules/.bin/biome', '#!/bin/sh\nexit 3\n');
  write('node_modules/.bin/tsc', echo('tsc'));

  expect(await launch(['check'])).toMatchObject({ status: 3, stdout: '' });
});

test('synth runs the CDK without telemetry, notices, lookups or the metadata service', async () => {
  const { write, launch } = await equippedClone();
  write('node_modules/.bin/cdk', echo('$CDK_DISABLE_CLI_TELEMETRY $AWS_EC2_METADATA_DISABLED'));

  expect((await launch(['synth', '-q'])).stdout).toContain('true true synth --no-notices --no-lookups -q\n');
});

test('an unknown task gets the usage', async () => {
  const { launch } = await freshClone();

  expect(await launch(['tset'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('start|test|playground|build'),
  });
});
