import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin } from '../admin.ts';
import type { Endpoint } from '../http.ts';
import { freePort, type Program, startProgram } from '../processes.ts';

export interface StartingServer {
  readonly program: Program;
  readonly url: string;
  readonly token: string;
  ready(): Promise<Endpoint>;
}

/** `name` is also the server's prefix in etcd. */
export async function startApiServer(
  name: string,
  etcd: string,
  parent: string,
  flags: readonly string[] = [],
): Promise<StartingServer> {
  const directory = join(parent, name);
  const port = await freePort();
  const token = randomUUID();
  const program = startProgram(
    'kube-apiserver',
    [
      `--etcd-servers=${etcd}`,
      `--etcd-prefix=/${name}`,
      // Resetting reads the state that start-up left, so that revision must stay.
      '--etcd-compaction-interval=0',
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${port}`,
      `--cert-dir=${directory}`,
      ...writeCredentials(directory, token),
      '--authorization-mode=RBAC',
      '--service-cluster-ip-range=10.0.0.0/16',
      // Without it, a webhook or APIService behind a Service is dialled at its cluster IP, off this machine.
      '--enable-aggregator-routing=true',
      // No controller creates the default service accounts that this plugin wants for a Pod.
      '--disable-admission-plugins=ServiceAccount',
      '--enable-priority-and-fairness=false',
      '--profiling=false',
      ...flags,
    ],
    { GOGC: '400' },
  );
  const url = `https://127.0.0.1:${port}`;
  const endpoint = (): Endpoint => ({
    url,
    ca: readFileSync(join(directory, 'apiserver.crt'), 'utf8'),
    key: readFileSync(join(directory, 'apiserver.key'), 'utf8'),
    token,
  });
  return {
    program,
    url,
    token,
    async ready() {
      await program.ready(async () => withAdmin(endpoint(), (admin) => admin.request('GET', '/readyz')));
      return endpoint();
    },
  };
}

export async function withAdmin<T>(endpoint: Endpoint, use: (admin: Admin) => Promise<T>): Promise<T> {
  const admin = new Admin(endpoint);
  try {
    return await use(admin);
  } finally {
    await admin.close();
  }
}

function writeCredentials(directory: string, token: string): string[] {
  const tokens = join(directory, 'tokens.csv');
  const signingKey = join(directory, 'service-accounts.key');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  mkdirSync(directory);
  writeFileSync(tokens, `${token},admin,admin,system:masters\n`);
  writeFileSync(signingKey, privateKey.export({ type: 'sec1', format: 'pem' }));
  return [
    `--token-auth-file=${tokens}`,
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    '--service-account-issuer=https://127.0.0.1',
  ];
}
