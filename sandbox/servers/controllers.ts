import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Endpoint } from '../http.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import { type Program, startProgram } from '../processes.ts';
import { withAdmin } from './api-server.ts';

export interface ControllerOptions {
  /** More of the controller manager's flags. */
  readonly flags?: readonly string[];
}

export function startControllerManager(
  server: Endpoint,
  directory: string,
  controllers: readonly string[],
  { flags = [] }: ControllerOptions,
): Program {
  return startProgram('kube-controller-manager', [
    `--kubeconfig=${writeKubeconfig(join(directory, `controllers-${randomUUID()}.yaml`), server)}`,
    `--controllers=${controllers.join(',')}`,
    '--kube-api-qps=200',
    '--kube-api-burst=300',
    '--leader-elect=false',
    '--secure-port=0',
    ...flags,
  ]);
}

/** The collector has no readiness of its own, so give it something to collect. */
export function garbageCollectorReady(server: Endpoint, program: Program): Promise<void> {
  return withAdmin(server, async (admin) => {
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'nobody', uid: randomUUID() }];
    const metadata = { name: `probe-${randomUUID()}`, namespace: 'default', ownerReferences };
    const probe = await admin.create({ kind: 'ConfigMap', metadata });
    await program.ready(async () => !(await admin.exists(probe)));
  });
}
