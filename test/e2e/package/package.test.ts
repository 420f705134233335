import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect } from 'vitest';
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { lacks } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';
import { commandsIn, shellIn } from '../../support/shell.ts';
import { namesOf, standing } from '../../support/sweeper.ts';
import { put } from '../conventions/planting.ts';

const NOT_COMMITTED = ['.git', '.tools', '.sandbox', 'cdk.out', 'dist', 'node_modules'];
const GUIDE_APP = /```ts\n(.*?)```/s.exec(readFileSync('docs/deployment.md', 'utf8'))[1];
const GUIDE_APP_AS_COMMONJS = GUIDE_APP.replace(/import (.*) from (.*);/g, 'const $1 = require($2);');
const LIBRARY_EXAMPLES = [...readFileSync('docs/library.md', 'utf8').matchAll(/```ts\n(.*?)```/gs)].map(([, it]) => it);

const { path: root, remove } = temporaryDirectory();

// "npm test" passes on its own settings, which would point a nested npm back at the checkout.
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_)|^npm_config_(local_)?prefix$|^GIT_/.test(name)),
);
const run = (cwd, [program, ...args], env = outside) => promisify(execFile)(program, args, { cwd, env });

async function packed() {
  await run('.', ['npm', 'pack', '--pack-destination', root]);
  return join(
    root,
    readdirSync(root).find((name) => name.endsWith('.tgz')),
  );
}

/** A repository of the files as they are now, committed or not. */
async function repository() {
  const cwd = join(root, 'repository');
  for (const name of readdirSync('.')) {
    if (!NOT_COMMITTED.includes(name)) cpSync(name, join(cwd, name), { recursive: true });
  }
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'All']]) await run(cwd, [...git, ...args]);
  return `git+file://${cwd}`;
}

/** They come from the checkout, as installing them is not what is tested. */
function addPackages(project, ...names) {
  for (const name of names) {
    const link = join(project, 'node_modules', name);
    if (!existsSync(link)) symlinkSync(resolve('node_modules', name), link);
  }
}

const addCdk = (project) => addPackages(project, 'aws-cdk-lib', 'constructs');

async function install(source) {
  const project = join(root, `from-${source.name}`);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await run(project, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await source()]);
  return project;
}

// From git, npm first installs all that the build needs. That goes on while the other install is tested.
const installs = new Map();
beforeAll(() => {
  for (const source of [packed, repository]) installs.set(source, install(source));
  const settled = Promise.allSettled(installs.values());
  return () => settled.then(remove);
}, 400_000);

describe.each([
  { from: 'npm pack', source: packed, app: ['app.mjs', GUIDE_APP] },
  { from: 'a git URL', source: repository, app: ['app.cjs', GUIDE_APP_AS_COMMONJS] },
])('installed from $from', ({ source, app: [file, code] }) => {
  let project: string;
  let installed: string[];
  beforeAll(async () => {
    project = await installs.get(source);
    installed = readdirSync(join(project, 'node_modules')).filter((name) => !name.startsWith('.'));
  }, 400_000);

  test('the CLI sweeps, and brings neither the CDK nor any other package', async ({ world }) => {
    const [alive, gone] = await world.factory.plantAll(['alive', 'gone']);
    await world.factory.purgeProject('gone');

    const config = world.writeConfig({ grace: '0s' });
    await run(project, ['node_modules/.bin/edge-sweeper', 'sweep', '--apply', '--config', config]);

    expect(installed).toEqual(['edge-sweeper']);
    for (const object of gone.tree) expect(await world.hub.exists(object)).toBe(false);
    for (const object of alive.all) expect(await world.hub.exists(object)).toBe(true);
  });

  test.skipIf(lacks('kubectl'))('it scans, also as a kubectl plugin whose printed commands run', async ({ world }) => {
    await put(world.hub, 'ConfigMap default/lost', {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { 'meta.helm.sh/release-name': 'lost', 'meta.helm.sh/release-namespace': 'default' },
    });
    const bin = join(project, 'node_modules/.bin');
    // Only the plugin is on the PATH, as after a copy of that one link.
    const plugin = { program: join(bin, 'kubectl-edge_sweeper'), links: ['kubectl-edge_sweeper'] };
    const shell = shellIn(world.directory, { KUBECONFIG: world.kubeconfigs.bareHub }, plugin);

    const scans = await Promise.all([`${bin}/edge-sweeper scan`, 'kubectl edge-sweeper scan'].map(shell.run));

    for (const { stdout } of scans) expect(stdout).toMatch(/^Left behind.*\n.*\n {2}release default\/lost /m);
    const written = await shell.follow(scans[1], /^kubectl edge-sweeper scan --write-config/);
    expect(commandsIn(written)).toEqual(['kubectl edge-sweeper sweep --config sweeper.yaml']);
  });

  test(`the guide's app, as ${file}, synthesizes a function of one file that imports with no environment`, async () => {
    addCdk(project);
    writeFileSync(join(project, file), code);
    const out = join(root, `${file}.out`);
    await run(project, [process.execPath, file], { ...outside, CDK_OUTDIR: out });

    const asset = join(
      out,
      readdirSync(out).find((name) => name.startsWith('asset.')),
    );
    expect(readdirSync(asset)).toEqual(['THIRD-PARTY-NOTICES.txt', 'index.mjs']);
    writeFileSync(join(asset, 'load.mjs'), "import { handler } from './index.mjs'; console.log(typeof handler);");
    expect(await run(asset, [process.execPath, 'load.mjs'], {})).toEqual({ stdout: 'function\n', stderr: '' });
  });

  if (source !== packed) return;

  test("the library's examples sweep, from a config and from KubeConfigs, and it exports no more", async ({
    world,
  }) => {
    const [alive, shop, other] = await world.factory.plantAll(['alive', 'shop', 'other']);
    await Promise.all(['shop', 'other'].map((name) => world.factory.purgeProject(name)));
    const { hub, upstream, members } = world.kubeconfigs;
    for (const [name, path] of Object.entries({ hub, milo: upstream, m1: members.m1 }))
      cpSync(path, join(project, `${name}.yaml`));
    writeFileSync(
      join(project, 'sweeper.yaml'),
      '{ hub: { kubeconfig: hub.yaml }, upstream: { kubeconfig: milo.yaml }, store: state }',
    );
    addPackages(project, '@kubernetes');
    function execute(name, code) {
      writeFileSync(join(project, name), code);
      return run(project, [process.execPath, name]);
    }
    const stopped = `
      const library = require('edge-sweeper');
      const options = { projects: ['other'], apply: true, now: true, signal: AbortSignal.abort() };
      library.loadConfig('sweeper.yaml').then((config) => library.sweep(config, options)).then(({ errors }) => {
        console.log(Object.keys(library).join(), errors[0].cause);
      });`;

    expect(await execute('file.mts', LIBRARY_EXAMPLES[0])).toEqual({
      stdout: `stranded ${shop.edgeNamespace}\ncomplete 1\n`,
      stderr: '',
    });
    // The second example names only m1, and a member that is left out makes a run incomplete.
    await world.hub.delete({ kind: 'Cluster', name: 'm2' });
    const [given, aborted] = await Promise.all([
      execute('given.mts', LIBRARY_EXAMPLES[1]),
      execute('stop.cjs', stopped),
    ]);

    expect([given.stdout, aborted.stdout]).toEqual(["complete [ 'm1' ]\n", 'loadConfig,sweep stopped\n']);
    const kept = [...alive.all, ...other.all];
    expect(await standing(world.hub, [...shop.all, ...kept])).toEqual(namesOf(kept));
  });

  test("the library's types need no other package, take a KubeConfig, and know the report", async () => {
    const tsc = [process.execPath, resolve('node_modules/typescript/bin/tsc'), '--noEmit', '--strict'];
    async function complaints(name, code, ...flags) {
      writeFileSync(join(project, name), code);
      const { stdout } = await run(project, [...tsc, '--module', 'nodenext', ...flags, name]).catch((error) => error);
      return stdout.split('\n').filter((line) => line.includes('error TS'));
    }
    const wrong = `
      import type { Finding, Report } from 'edge-sweeper';
      export const names = ({ findings }: Report): string[] => findings.flatMap((each: Finding) => each.hostnames ?? []);
      if (report.outcome === 'done') await sweep(config, { project: 'shop' });`;
    addPackages(project, '@kubernetes');

    expect(await complaints('typed.mts', LIBRARY_EXAMPLES[0] + wrong)).toEqual([
      expect.stringContaining(`and '"done"' have no overlap`),
      expect.stringContaining(`'project' does not exist in type 'SweepOptions'`),
    ]);
    expect(await complaints('typed-given.mts', LIBRARY_EXAMPLES[1], '--skipLibCheck')).toEqual([]);
  });

  test("the construct's types need only the CDK, and catch a wrong prop", async () => {
    const types = join(project, 'node_modules/edge-sweeper/dist/cdk');
    const imports = readdirSync(types)
      .filter((name) => name.endsWith('.d.ts'))
      .flatMap((name) => [...readFileSync(join(types, name), 'utf8').matchAll(/from '(.*)'/g)].map(([, from]) => from));
    expect(imports.filter((from) => !/^(aws-cdk-lib|constructs|\.\/(props|edge-sweeper)\.ts$)/.test(from))).toEqual([]);

    addCdk(project);
    writeFileSync(join(project, 'app.cts'), GUIDE_APP.replace('pages:', "mode: 'delete', pages:"));
    const tsc = [
      process.execPath,
      resolve('node_modules/typescript/bin/tsc'),
      '--noEmit',
      '--strict',
      '--skipLibCheck',
    ];
    const { stdout } = await run(project, [...tsc, '--module', 'nodenext', 'app.cts']).catch((error) => error);
    expect(stdout.trim().split('\n')).toEqual([expect.stringContaining(`Type '"delete"' is not assignable`)]);
  });

  test('each bundle has the notices of the packages in it, and of no others', () => {
    const dist = join(project, 'node_modules/edge-sweeper/dist');
    const read = (path) => readFileSync(join(dist, path), 'utf8');
    const named = (directory) =>
      new Set(read(join(directory, 'THIRD-PARTY-NOTICES.txt')).match(/^\S+(?= \d+\.\d+\.\d+\S*( \(.*\))?$)/gm));
    // esbuild heads the code of each module with its path.
    const bundled = (text) =>
      new Set([...text.matchAll(/^\/\/ .*node_modules\/((@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name));

    expect(bundled(read('cdk/index.js'))).toEqual(named('cdk'));
    expect([...named('.')]).toEqual(expect.arrayContaining(['commander', 'undici', 'zod', '@kubernetes/client-node']));
    expect([...named('lambda')]).toEqual(expect.arrayContaining(['@middy/core', 'undici', 'zod']));
    expect([named('.').has('vitest'), named('lambda').has('commander')]).toEqual([false, false]);
    expect(read('THIRD-PARTY-NOTICES.txt')).toContain(readFileSync('node_modules/undici/LICENSE', 'utf8').trim());
  });

  test("the CLI's entry leaves the AWS clients to chunks that load on demand", () => {
    const dist = join(project, 'node_modules/edge-sweeper/dist');
    const holdsSdk = (path) => readFileSync(join(dist, path), 'utf8').includes('node_modules/@aws-sdk/');
    expect(holdsSdk('edge-sweeper.js')).toBe(false);
    expect(readdirSync(join(dist, 'chunks')).some((name) => holdsSdk(`chunks/${name}`))).toBe(true);
  });
});
