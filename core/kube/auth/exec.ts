import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import type { User } from '@kubernetes/client-node';
import * as z from 'zod';
import { faultOfPair } from '../http/certificates.ts';
import type { ExecPlugin } from '../kubeconfig/schema.ts';

export interface Credentials {
  readonly token?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly expires?: number | undefined;
}

export interface Patience {
  /** In milliseconds. */
  readonly timeout: number;
  readonly signal: AbortSignal;
}

/** A person may have to log in through a browser. */
const INTERACTIVE_TIMEOUT = 300_000;
const MOST_OUTPUT = 1024 * 1024;

const execCredential = z.object({
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

/** What client-node's `ExecAuth` keeps private: the only way to end its process, and to learn when a token expires. */
interface Runner {
  execFn(command: string, args: string[], options: SpawnOptions): ChildProcess;
  getCredential(user: User): Promise<unknown>;
}

/** Runs a credential plugin as kubectl does. `cluster` is what the plugin is told if it asks. */
export async function runPlugin(plugin: ExecPlugin, cluster: object, patience: Patience): Promise<Credentials> {
  const fail = (problem: string) => new Error(`the credential plugin "${plugin.command}" ${problem}`);
  const interactive = plugin.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (plugin.interactiveMode === 'Always' && !interactive) throw fail('needs a terminal, and there is none');

  const spec = { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
  const env = [...(plugin.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: info }];

  const { ExecAuth } = await import('@kubernetes/client-node/dist/exec_auth.js');
  const runner = new ExecAuth() as unknown as Runner;
  let ended: Promise<string | undefined> | undefined;
  runner.execFn = (command, args, options) => {
    const stdin = interactive ? 'inherit' : 'ignore';
    const child = spawn(command, args, { ...options, signal: patience.signal, stdio: [stdin, 'pipe', 'pipe'] });
    ended = supervise(child, plugin, interactive ? INTERACTIVE_TIMEOUT : patience.timeout);
    return child;
  };
  const printed = runner.getCredential({ name: 'user', exec: { ...plugin, env } }).catch((error) => {
    // Once the plugin has started, client-node's errors quote its output, which may hold a token.
    if (!ended) throw fail(`did not run (${error.code})`);
  });
  const problem = await ended;
  if (problem) throw fail(problem);

  const status = execCredential.safeParse(await printed).data?.status;
  if (!status?.token && !(status?.clientCertificateData && status.clientKeyData)) {
    throw fail('printed no ExecCredential with a token or a certificate and key. Run it by hand to see why');
  }
  const fault = status.clientCertificateData && faultOfPair(status.clientCertificateData, status.clientKeyData ?? '');
  if (fault) throw fail(`printed a ${fault.part} that ${fault.problem}`);
  return {
    token: status.token || undefined,
    cert: status.clientCertificateData || undefined,
    key: status.clientKeyData || undefined,
    expires: Date.parse(status.expirationTimestamp ?? '') || undefined,
  };
}

/** Resolves once the plugin has ended, with what went wrong. */
function supervise(child: ChildProcess, { installHint }: ExecPlugin, timeout: number): Promise<string | undefined> {
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const end = (problem?: string) => {
    clearTimeout(timer);
    child.kill('SIGKILL');
    // A process that the plugin started may outlive it and hold its pipes.
    child.stdout?.destroy();
    child.stderr?.destroy();
    resolve(problem);
  };
  const timer = setTimeout(() => end(`did not finish within ${timeout / 1000}s`), timeout);

  let size = 0;
  child.stdout?.on('data', (chunk) => {
    size += chunk.length;
    if (size > MOST_OUTPUT) end('printed more than 1 MB');
  });
  child.stderr?.on('data', (chunk) => process.stderr.write(chunk));
  child.on('error', ({ code }: NodeJS.ErrnoException) => {
    end(code === 'ENOENT' ? `is not installed. ${installHint ?? 'Put it on PATH'}` : `did not run (${code})`);
  });
  child.on('close', (code, killer) => end(code === 0 ? undefined : `ended with ${killer ?? `exit code ${code}`}`));
  return promise;
}
