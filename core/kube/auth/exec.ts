import { type ChildProcess, spawn } from 'node:child_process';
import * as z from 'zod';
import { faultOfPair } from '../http/certificates.ts';
import { parseJson } from '../http/exchange.ts';
import type { ExecPlugin } from '../kubeconfig/schema.ts';

export interface ExecCredentials {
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

/**
 * Runs a credential plugin as kubectl does. `cluster` is what the plugin is told if it asks. client-node's runner has no
 * timeout, and does not say when a token expires.
 */
export async function runPlugin(plugin: ExecPlugin, cluster: object, patience: Patience): Promise<ExecCredentials> {
  const fail = (problem: string) => new Error(`the credential plugin "${plugin.command}" ${problem}`);
  const interactive = plugin.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (plugin.interactiveMode === 'Always' && !interactive) throw fail('needs a terminal, and there is none');

  const spec = { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
  const given = Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: { ...process.env, ...given, KUBERNETES_EXEC_INFO: info },
    signal: patience.signal,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'],
  });
  const { output, problem } = await supervise(child, plugin, interactive ? INTERACTIVE_TIMEOUT : patience.timeout);
  if (problem) throw fail(problem);

  // The output may hold a token, so no message quotes it.
  const status = execCredential.safeParse(parseJson(output)).data?.status;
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

/** Resolves once the plugin has ended, with what it printed and what went wrong. */
function supervise(child: ChildProcess, { installHint }: ExecPlugin, timeout: number) {
  const { promise, resolve } = Promise.withResolvers<{ output: string; problem: string | undefined }>();
  let output = '';
  const end = (problem?: string) => {
    clearTimeout(timer);
    child.kill('SIGKILL');
    // A process that the plugin started may outlive it and hold its pipes.
    child.stdout?.destroy();
    child.stderr?.destroy();
    resolve({ output, problem });
  };
  const timer = setTimeout(() => end(`did not finish within ${timeout / 1000}s`), timeout);

  child.stdout?.setEncoding('utf8').on('data', (chunk) => {
    output += chunk;
    if (output.length > MOST_OUTPUT) end('printed more than 1 MB');
  });
  child.stderr?.on('data', (chunk) => process.stderr.write(chunk));
  child.on('error', ({ code }: NodeJS.ErrnoException) => {
    end(code === 'ENOENT' ? `is not installed. ${installHint ?? 'Put it on PATH'}` : `did not run (${code})`);
  });
  child.on('close', (code, killer) => end(code === 0 ? undefined : `ended with ${killer ?? `exit code ${code}`}`));
  return promise;
}
