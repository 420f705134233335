/** For tests in which something happens in the middle of a sweep. */
import { loadBackups } from '../../core/store/backups.ts';
import { namesOf, sweeperOf } from './sweeper.ts';

export const KEEP = { labels: { 'edge-sweeper.io/keep': 'true' } };
export const ONCE = { times: 1 };

/** A sweeper with a fault proxy before the hub and another before upstream. `file` is its config, for the CLI. */
export async function proxied(world, settings = {}) {
  const [hub, upstream] = await Promise.all([world.proxy('hub'), world.proxy('upstream')]);
  const config = { ...settings, hub: { kubeconfig: hub.kubeconfig }, upstream: { kubeconfig: upstream.kubeconfig } };
  return { hub, upstream, sweeper: sweeperOf(world, config), file: world.writeConfig(config) };
}

/** Holds up the first request that matches until `act` is done. */
export const before = (proxy, match, act) => proxy.intercept(match, async () => void (await act()), ONCE);

/** Holds up the reply to the first request that matches until `act` is done. */
export const after = (proxy, match, act) =>
  proxy.intercept(match, async (_, forward) => void (await forward().then(act)), ONCE);

/**
 * Applies with a short `requestTimeout` for only the reads that `isStalled(server, target)` picks. Under one for all,
 * a slow machine would fail healthy requests too. The target is a GET's object or a list's resource.
 */
export function applyWithTimeout(world, config, requestTimeout, isStalled) {
  const split = (usual, short) => {
    const route =
      (read) =>
      (target, ...rest) =>
        (isStalled(usual.name, target) ? short : usual)[read](target, ...rest);
    const until = (signal) => split(usual.until(signal), short.until(signal));
    const withTimeout = (timeout) => split(usual.withTimeout(timeout), short.withTimeout(timeout));
    return { ...usual, discover: route('discover'), get: route('get'), list: route('list'), until, withTimeout };
  };
  return sweeperOf(world, { ...config, requestTimeout }).use((short) =>
    sweeperOf(world, config).apply({}, ({ clusters, upstream }) => ({
      upstream: split(upstream, short.upstream),
      clusters: {
        ...clusters,
        hub: split(clusters.hub, short.clusters.hub),
        members: clusters.members?.map((member, index) => split(member, short.clusters.members[index])),
      },
    })),
  );
}

/** Every object in any backup, as `Kind/name`. */
export async function savedBy(sweeper) {
  const units = await sweeper.use(({ store }) => loadBackups(store, undefined, () => true));
  return namesOf(units.flatMap(({ objects }) => objects.map(({ object }) => object)));
}

/** Makes the sweeper's clock seem to be this far ahead, by setting back the date in the server's replies. */
export const skewClock = (proxy, ahead) =>
  proxy.intercept({ method: 'GET', path: /^\/api$/ }, async (_, forward) => {
    const { json } = await forward();
    return { json, headers: { date: new Date(Date.now() - ahead).toUTCString() } };
  });
