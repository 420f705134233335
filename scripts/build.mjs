// npm runs this as `prepare`, under whatever Node the user has, so it is plain JavaScript that Node 20 can run.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { createRequire, isBuiltin } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { NOTICES, noticesOf } from './notices.mjs';
import { reportTypes } from './report-types.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
/** How long a chunk outlives its build, for a CLI that started before the next one. */
const CHUNK_AFTERLIFE = 10 * 60_000;

/**
 * An `import` of one of Node's modules is hoisted out of the lazy code that wants it, and runs every lazy getter that the
 * module has: `node:http` alone then loads Node's own undici. `require` does neither.
 * @type {import('esbuild').Plugin}
 */
const requireBuiltins = {
  name: 'require-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node:)?[a-z_0-9/]+$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({ contents: `module.exports = require('${path}');` }));
  },
};

/**
 * client-node's kubeconfig loader takes two names from the index of its generated code, which brings 600 KB of models
 * along. Should it come to want a third, the build fails.
 * @type {import('esbuild').Plugin}
 */
const dropGeneratedClients = {
  name: 'drop-generated-clients',
  setup({ onLoad }) {
    onLoad({ filter: /client-node.dist.gen.index\.js$/ }, () => ({
      contents: "export * from './configuration.js'; export * from './servers.js';",
    }));
  },
};

/**
 * undici's index also loads its own fetch, WebSocket, caches and mocks, which slow every start. These are the
 * parts that we and client-node name; with any other name the build fails.
 * @type {import('esbuild').Plugin}
 */
const trimUndici = {
  name: 'trim-undici',
  setup({ onLoad }) {
    onLoad({ filter: /node_modules.undici.index\.js$/ }, () => ({
      contents: `
        import request from './lib/api/api-request.js';
        import Dispatcher from './lib/dispatcher/dispatcher.js';
        export { default as Agent } from './lib/dispatcher/agent.js';
        export { default as Pool } from './lib/dispatcher/pool.js';
        export { default as ProxyAgent } from './lib/dispatcher/proxy-agent.js';
        export const { fetch } = globalThis;
        Dispatcher.prototype.request = request;`,
    }));
  },
};

/** @satisfies {import('esbuild').BuildOptions} */
const COMMON = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node24',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
  plugins: [requireBuiltins, dropGeneratedClients, trimUndici],
  // Bundled CommonJS libraries call `require` for Node's own modules.
  banner: {
    js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
  },
};

/** The library shares the CLI's chunks. */
async function buildCli() {
  const written = await bundle({
    entryPoints: { 'edge-sweeper': 'cli/bin.ts', library: 'core/library.ts' },
    outdir: dist,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
  });
  await removeOldChunks(written);
}

async function buildFunction() {
  await bundle({
    entryPoints: ['lambda/handler.ts'],
    outfile: join(dist, 'lambda/index.mjs'),
    // Most of a cold start is parsing. Names and short lines are kept, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 400,
  });
}

async function buildConstruct() {
  await bundle({
    entryPoints: ['infra/index.ts'],
    outfile: join(dist, 'cdk/index.js'),
    external: ['aws-cdk-lib', 'constructs'],
  });
}

/** Only the public files, each on its own: their types refer to nothing but each other, the CDK and the report. */
async function declare() {
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
  const names = ['index', 'edge-sweeper', 'props'];
  const flags = ['--ignoreConfig', '--declaration', '--emitDeclarationOnly', '--noCheck', '--noResolve'];
  const sources = [...names.map((name) => `infra/${name}.ts`), 'core/library.ts'];
  await promisify(execFile)(process.execPath, [tsc, ...flags, '--outDir', staging, ...sources], { cwd: root });
  for (const name of names)
    await install(join(dist, `cdk/${name}.d.ts`), await readFile(join(staging, `infra/${name}.d.ts`)));
  const library = await readFile(join(staging, 'core/library.d.ts'), 'utf8');
  const schema = JSON.parse(await readFile(join(root, 'schemas/report.schema.json'), 'utf8'));
  await install(join(dist, 'report.d.ts'), Buffer.from(reportTypes(schema)));
  await install(join(dist, 'library.d.ts'), Buffer.from(library.replace('./model/report.ts', './report.js')));
}

/**
 * Writes a bundle, and beside it the notices for the third-party code in it.
 * @param {import('esbuild').BuildOptions} options
 * @returns {Promise<string[]>} The files written.
 */
async function bundle(options) {
  const { outputFiles, metafile } = await build({ ...COMMON, ...options, write: false, metafile: true });
  const directory = options.outdir ?? dirname(options.outfile ?? '');
  await install(join(directory, NOTICES), Buffer.from(await noticesOf(metafile, root)));
  const isChunk = (/** @type {{ path: string }} */ file) => Number(basename(dirname(file.path)) === 'chunks');
  // Chunks go first, so that the entry never names one that is not there yet.
  for (const file of outputFiles.sort((a, b) => isChunk(b) - isChunk(a))) {
    await install(file.path, file.contents, file.text.startsWith('#!') ? 0o755 : 0o644);
  }
  return outputFiles.map((file) => file.path);
}

/**
 * Replaces a file in one step, since tests and other builds may be reading it.
 * @param {string} path
 * @param {Uint8Array} contents
 */
async function install(path, contents, mode = 0o644) {
  const draft = join(staging, `${randomUUID()}.draft`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents, { mode });
  await rename(draft, path);
}

/** @param {string[]} current */
async function removeOldChunks(current) {
  for (const name of await readdir(join(dist, 'chunks'))) {
    const path = join(dist, 'chunks', name);
    if (current.includes(path)) continue;
    const file = await stat(path).catch(() => undefined);
    if (file && Date.now() - file.mtimeMs > CHUNK_AFTERLIFE) await rm(path, { force: true });
  }
}

await mkdir(dist, { recursive: true });
const staging = await mkdtemp(join(dist, '.staging-'));
const results = await Promise.allSettled([buildCli(), buildFunction(), buildConstruct(), declare()]);
await rm(staging, { recursive: true });
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  // esbuild has printed its own errors; tsc's are on its stdout.
  if (!result.reason.errors) console.error(result.reason.stdout || result.reason.message);
  process.exitCode = 1;
}
