/**
 * `test` with a `world`: real API servers (hub, upstream, members m1 and m2), emptied before each test.
 *
 *   test('a purged project leaves the hub', async ({ world }) => {
 *     await world.factory.plant('alive');                 // also the witness that a deleting run needs
 *     const gone = await world.factory.plant('gone');
 *     await world.factory.purgeProject('gone');
 *     // ... sweep with world.writeConfig() ...
 *     expect(await world.hub.exists(gone.anchor)).toBe(false);
 *   });
 *
 * Planting (sandbox/factory.ts). `world.plainFactory` does the same on a plain Kubernetes upstream.
 *   factory.plant(project, { kind, name, namespace, finalizers, content, form, namespaceForm }), plantAll(projects)
 *     gives { owner, edgeNamespace (its name), namespace, anchor, object, dnsEndpoint, tree, all }
 *     form: 'current' | 'legacy' | 'annotations' | 'unmarked'
 *   factory.createProject(name, { ready }), purgeProject(name); creating it again inherits `default`
 *   factory.createNamespace(project, name), forceFinalize(project, name), createEdgeNamespace(project, name, form)
 *   factory.createOwner(project, options), deleteOwner(owner), mirror(owner, { form }), claimHostname(owner, hostname)
 *   marksOf(owner, form) and referenceTo(object), for objects of your own
 *
 * Clients (sandbox/admin.ts): world.hub, world.upstream (the root), world.project(name), world.members.m1.
 * A target is an object or { kind, name, namespace }; a manifest needs no apiVersion.
 *   create(manifest), createAll(manifests), ensure(manifest), get, find, exists, delete, waitUntilGone(...targets)
 *   list(kind, { namespace, labelSelector }), patch(target, mergePatch, subresource), request(method, path, body)
 *   forceFinalize(namespace), installKinds({ group, kind }), tokenFor(serviceAccount, namespace)
 * A namespace on the hub or a member goes about 5 s after its deletion. Upstream has no controllers, so there it stays
 * terminating until forceFinalize.
 *
 * Karmada (sandbox/karmada/index.ts)
 *   karmada.propagate(mirror.all, { members, binding: false, work: false, preserve }) gives { bindings, works, copies }
 *   karmada.reconcile(), reconcileInBackground(), setReachable(member, false), setReady(member, false)
 *
 * Connecting
 *   world.writeConfig({ limits, hub: { qps }, ... }) gives a path; `hub` and `upstream` merge with the defaults
 *     It sets members: false, backup.secrets: false and projects.include: ['*'], unless given `answers: false`
 *   world.kubeconfigs.{hub, bareHub, upstream, plainUpstream, members.m1}, writeKubeconfig(endpoint, token)
 *   endpoints ({ url, ca, token }): world.karmada, world.milo, world.servers.{hub, upstream, members.m1}
 *   world.directory is private to the test; the store is its `state`
 *   milo.requests, milo.requestsTo(project), karmada.requests: [{ method, path, query, headers, body }], none of them
 *     from the clients above
 *   await world.proxy('hub' | 'upstream' | 'm1' | endpoint) gives a fault proxy (proxy.ts) with a `kubeconfig` path
 *
 * The fronts run in the test's process, so start a child process with `spawn` or `execFile`, never their Sync forms.
 */
import { test as base, inject } from 'vitest';
import type { Endpoint } from '../../sandbox/http.ts';
import { openSandbox, type Sandbox } from '../../sandbox/index.ts';
import { temporaryDirectory } from '../../sandbox/processes.ts';
import { resetterOf } from '../../sandbox/servers/reset.ts';
import { type FaultProxy, startProxy } from './proxy.ts';

export { HOSTNAMES_NAMESPACE } from '../../sandbox/factory.ts';
export { kubeconfigOf } from '../../sandbox/kubeconfig.ts';
export { marksOf } from '../../sandbox/marks.ts';
export { projectPath } from '../../sandbox/milo/paths.ts';
export { referenceTo } from '../../sandbox/objects.ts';
export { waitFor } from '../../sandbox/wait.ts';

export interface World extends Sandbox {
  proxy(target: string | Endpoint): Promise<FaultProxy & { readonly kubeconfig: string }>;
}

let resetter: ReturnType<typeof resetterOf> | undefined;

/** Empties the servers. Only for a test that needs several worlds in turn; close each before opening the next. */
export async function openWorld(): Promise<World> {
  const servers = inject('servers')?.[Number(process.env.VITEST_POOL_ID) - 1];
  if (!servers) throw new Error('only tests under test/e2e/ have servers');
  resetter ??= resetterOf(servers);
  await (await resetter)();
  const directory = temporaryDirectory();
  const sandbox = await openSandbox(servers, directory.path);
  const named: Record<string, Endpoint> = { ...servers.members, hub: sandbox.karmada, upstream: sandbox.milo };
  const proxies: FaultProxy[] = [];
  return {
    ...sandbox,
    // At the default caps a test would mostly wait. One that is about a cap sets it.
    writeConfig({ hub, upstream, ...rest } = {}, name = undefined) {
      const uncapped = (server) => (server === null ? null : { qps: 0, ...server });
      return sandbox.writeConfig({ ...rest, hub: uncapped(hub), upstream: uncapped(upstream) }, name);
    },
    async proxy(target) {
      const endpoint = typeof target === 'string' ? named[target] : target;
      if (!endpoint) throw new Error(`no server is called ${target}; there are ${Object.keys(named).join(', ')}`);
      const proxy = await startProxy(endpoint);
      proxies.push(proxy);
      return { ...proxy, kubeconfig: sandbox.writeKubeconfig(proxy) };
    },
    async close() {
      await Promise.all(proxies.map((proxy) => proxy.close()))
        .finally(sandbox.close)
        .finally(directory.remove);
    },
  };
}

export const test = base.extend<{ world: World }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  world: async ({}, use) => {
    const world = await openWorld();
    await use(world);
    await world.close();
  },
});
