/**
 * AWS on loopback.
 *
 *   describe.skipIf(lacks('moto_server'))('the store in S3', () => {
 *     let moto;
 *     beforeAll(async () => { moto = await startMoto(); return moto.stop; });
 *     // SDK clients made from here on, and child processes, reach it through process.env.
 *   });
 */
import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { delimiter, join } from 'node:path';
import { freePort, startProgram } from '../../sandbox/processes.ts';

export interface Moto {
  readonly url: string;
  /** For a child process that does not inherit `process.env`. */
  readonly env: Record<string, string>;
  /** With `runsStateMachines`, the loopback port at which their tasks expect Lambda. */
  readonly lambdaPort: number | undefined;
  /** Forgets every bucket, queue, topic and secret. */
  reset(): Promise<void>;
  stop(): Promise<void>;
}

/** Whether to skip the tests that need an optional program, which it then says. Under CI nothing is skipped. */
export function lacks(program: string): boolean {
  const found = (process.env.PATH ?? '').split(delimiter).some((directory) => existsSync(join(directory, program)));
  if (found || process.env.CI) return false;
  process.stderr.write(`Skipping the tests that need ${program}: it is not on PATH.\n`);
  return true;
}

export function awsEnvironment(endpoint: string): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-east-1',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
  };
}

/** Points `process.env` at the new server until it is stopped. */
export async function startMoto({ runsStateMachines = false } = {}): Promise<Moto> {
  const lambdaPort = runsStateMachines ? await freePort() : undefined;
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const program = startProgram('moto_server', ['--host', '127.0.0.1', '--port', String(port)], {
    LAMBDA_PORT: String(lambdaPort ?? ''),
    PYTHONPATH: [join(import.meta.dirname, 'moto-site'), process.env.PYTHONPATH ?? []].flat().join(delimiter),
  });
  const reset = async () => (await fetch(`${url}/moto-api/reset`, { method: 'POST' })).ok;
  await program.ready(reset);
  if (runsStateMachines) {
    const body = JSON.stringify({ stepfunctions: { execute_state_machine: true } });
    await fetch(`${url}/moto-api/config`, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  }
  const before = process.env.AWS_ENDPOINT_URL;
  process.env.AWS_ENDPOINT_URL = url;
  return {
    url,
    lambdaPort,
    env: awsEnvironment(url),
    reset: async () => void (await reset()),
    async stop() {
      process.env.AWS_ENDPOINT_URL = before;
      await program.stop();
    },
  };
}
