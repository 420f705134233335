/**
 * Runs the CLI as a child process.
 *
 *   const { status, stdout, stderr } = await runCli(['sweep', '--config', world.writeConfig()]);
 *   const { status, json } = await runCli(['sweep', '--config', config, '-o', 'json']);
 *   const { child, output, ended } = startCli(['watch', '--config', config]);   // to signal it or read as it goes
 *
 * It runs the built bundle, which `npm test` builds first. Under a bare `vitest`, run `npm run build` beforehand, or set
 * EDGE_SWEEPER_FROM_SOURCE=1 for the slower source.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const ENTRY = process.env.EDGE_SWEEPER_FROM_SOURCE ? 'cli/bin.ts' : 'dist/edge-sweeper.js';
export const CLI = join(import.meta.dirname, '../..', ENTRY);

export interface CliOptions {
  /** Added to this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** For its stdin, which is otherwise empty. */
  readonly input?: string;
  /** A limit on the size of a file, in blocks. Past it, the kernel fails a write as it does on a full disk. */
  readonly fileBlocks?: number;
}

/** Call it inside a test, at whose end the child is killed if it still runs. */
export function startCli(args: readonly string[], { env, cwd, input, fileBlocks }: CliOptions = {}) {
  const limit = fileBlocks === undefined ? [] : ['/bin/sh', '-c', 'ulimit -f "$0" && exec "$@"', String(fileBlocks)];
  const [program = '', ...words] = [...limit, process.execPath, CLI, ...args];
  const child = spawn(program, words, {
    cwd,
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: undefined, ...env },
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
  });
  child.stdin?.on('error', () => {}).end(input);
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([status, signal]) => ({
    status,
    signal,
    ...output,
    /** Undefined unless stdout is one JSON value. */
    json: parse(output.stdout),
  }));
  return { child, output, ended };
}

export const runCli = (args: readonly string[], options?: CliOptions) => startCli(args, options).ended;

function parse(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
