import { spawn } from 'node:child_process';
import * as z from 'zod';
import { parseJson } from '../http/exchange.ts';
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

/** Runs a credential plugin as kubectl does. `cluster` is what the plugin is told if it asks. */
export async function runPlugin(plugin: ExecPlugin, cluster: object, patience: Patience): Promise<Credentials> {
  const fail = (problem: string) => new Error(`the credential plugin "${plugin.command}" ${problem}`);
  const interactive = plugin.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (plugin.interactiveMode === 'Always' && !interactive) throw fail('needs a terminal, and there is none');

  const spec = { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value ?? ''])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec }),
  };
  const timeout = interactive ? INTERACTIVE_TIMEOUT : patience.timeout;
  const { output, problem } = await capture(plugin, env, interactive, { ...patience, timeout });
  if (problem) throw fail(problem);

  const status = execCredential.safeParse(parseJson(output)).data?.status;
  if (!status?.token && !(status?.clientCertificateData && status.clientKeyData)) {
    throw fail('printed no ExecCredential with a token or a certificate and key. Run it by hand to see why');
  }
  return {
    token: status.token || undefined,
    cert: status.clientCertificateData || undefined,
    key: status.clientKeyData || undefined,
    expires: Date.parse(status.expirationTimestamp ?? '') || undefined,
  };
}

function capture(plugin: ExecPlugin, env: NodeJS.ProcessEnv, interactive: boolean, { timeout, signal }: Patience) {
  const { promise, resolve } = Promise.withResolvers<{ output: string; problem: string | undefined }>();
  const stdin = interactive ? 'inherit' : 'ignore';
  const child = spawn(plugin.command, plugin.args ?? [], { env, signal, stdio: [stdin, 'pipe', 'pipe'] });
  let output = '';

  const end = (problem?: string) => {
    clearTimeout(timer);
    child.kill('SIGKILL');
    // A process that the plugin started may outlive it and hold its pipes.
    child.stdout.destroy();
    child.stderr.destroy();
    resolve({ output, problem });
  };
  const timer = setTimeout(() => end(`did not finish within ${timeout / 1000}s`), timeout);

  child.stderr.on('data', (chunk) => process.stderr.write(chunk));
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    output += chunk;
    if (output.length > MOST_OUTPUT) end('printed more than 1 MB');
  });
  child.on('error', ({ code }: NodeJS.ErrnoException) => {
    end(code === 'ENOENT' ? `is not installed. ${plugin.installHint ?? 'Put it on PATH'}` : `did not run (${code})`);
  });
  child.on('close', (code, killer) => end(code === 0 ? undefined : `ended with ${killer ?? `exit code ${code}`}`));
  return promise;
}
