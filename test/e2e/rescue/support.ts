import { connectServer } from '../../../core/config/connect.ts';
import { rescue } from '../../../core/operations/rescue/rescue.ts';
import { sweeperOf } from '../../support/sweeper.ts';

/** Calls `act` with a server and the context of the world's sweeper. */
export async function onServer(world, kubeconfig, act) {
  const writer = await connectServer('server', { kubeconfig, qps: 0 }, { timeout: 30_000, isAdHoc: true });
  const url = await writer.url();
  return sweeperOf(world)
    .use(({ store, clock, clusters }) => act({ writer, url }, { store, clock, propagation: clusters.propagation }))
    .finally(() => writer.close());
}

/** Upstream runs no controllers, so what is deleted there stays stuck, and only the rescue acts. */
export async function upstreamOf(world, endpoint = world.servers.upstream, answers = {}) {
  const proxy = await world.proxy(endpoint);
  const run = (apply) => (namespace, strip?) =>
    onServer(world, proxy.kubeconfig, (server, context) =>
      rescue(server, { namespace, strip, apply, by: 'test', ...answers }, context),
    );
  return { proxy, plan: run(false), apply: run(true) };
}

export const configMap = (name, ...finalizers) => ({ kind: 'ConfigMap', metadata: { name, finalizers } });

/** Fills a namespace and deletes it. */
export async function plantStuck(admin, name, manifests, { metadata = {}, spec = {} } = {}) {
  const namespace = await admin.create({ kind: 'Namespace', metadata: { name, ...metadata }, spec });
  const objects = await admin.createAll(
    manifests.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: name } })),
  );
  await admin.delete(namespace);
  return { namespace, objects };
}
