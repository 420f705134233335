import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** A directory that holds the bundle, and the function's environment. `deploy` gives one. */
export interface Bundle {
  readonly code: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** How many milliseconds ahead the function's clock is, from its next invocation on. */
  clockAhead?: number;
}

export interface Result {
  readonly reply?: ReturnType<typeof JSON.parse>;
  readonly error?: { readonly errorType: string; readonly errorMessage: string };
  /** The most memory that the process has held so far. */
  readonly peakBytes?: number;
  readonly log: string;
}

export interface InvokeOptions {
  /** In milliseconds. */
  readonly timeout?: number;
}

export interface Environment {
  /** One at a time. The process stays warm between invocations, and is replaced if it ends. */
  invoke(event: unknown, options?: InvokeOptions): Promise<Result>;
  kill(): Promise<void>;
}

function startProcess({ code, env }: Bundle) {
  const runtime = join(code, 'runtime.mjs');
  if (!existsSync(runtime)) copyFileSync(join(import.meta.dirname, 'runtime.mjs'), runtime);
  // One pipe for both streams keeps each invocation's log ahead of its result. The limit on descriptors is Lambda's.
  const child = spawn('/bin/sh', ['-c', 'ulimit -n 1024; exec "$0" "$1" 2>&1', process.execPath, runtime], {
    cwd: code,
    env: { ...process.env, NODE_PATH: '', ...env },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  child.stdin.on('error', () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return { child, lines, closed: once(child, 'close') };
}

/** One of Lambda's execution environments: the bundle in a process of its own. */
export function openEnvironment(bundle: Bundle): Environment {
  let running: ReturnType<typeof startProcess> | undefined;
  return {
    async invoke(event, { timeout = 900_000 } = {}) {
      running ??= startProcess(bundle);
      const { child, lines } = running;
      child.stdin.write(`${JSON.stringify({ event, timeout, ahead: bundle.clockAhead ?? 0 })}\n`);
      let log = '';
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (line.value.startsWith('RESULT ')) return { ...JSON.parse(line.value.slice('RESULT '.length)), log };
        log += `${line.value}\n`;
      }
      running = undefined;
      return { error: { errorType: 'Runtime.ExitError', errorMessage: 'the process ended' }, log };
    },
    async kill() {
      const victim = running;
      running = undefined;
      victim?.child.kill('SIGKILL');
      await victim?.closed;
    },
  };
}

/** One invocation, from a cold start. */
export function runBundle(bundle: Bundle, event: unknown, options?: InvokeOptions): Promise<Result> {
  const environment = openEnvironment(bundle);
  return environment.invoke(event, options).finally(environment.kill);
}
