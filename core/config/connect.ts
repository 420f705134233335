import type { Clusters } from '../engine/context.ts';
import { systemClock } from '../engine/context.ts';
import { type Access, cachedAccess } from '../kube/auth/access.ts';
import type { Patience } from '../kube/auth/exec.ts';
import { type Client, CONNECTIONS, MEMBER_POOL, type OpenClient, openClient } from '../kube/client.ts';
import { accessOf } from '../kube/kubeconfig/access.ts';
import { inClusterKubeconfig } from '../kube/kubeconfig/in-cluster.ts';
import { parseKubeconfig, readDefaultKubeconfigs, readKubeconfig, select } from '../kube/kubeconfig/load.ts';
import type { Reader } from '../kube/types.ts';
import type { Convention } from '../model/convention.ts';
import { UsageError } from '../model/errors.ts';
import type { Policy } from '../model/policy.ts';
import type { Clock } from '../model/time.ts';
import { karmada } from '../propagation/karmada.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/types.ts';
import { readSecret } from './aws/secrets.ts';
import { conventionsOf } from './conventions.ts';
import { type Config, type Server, SOURCES } from './schema.ts';

/** Spreads into a sweep's `Context`. */
export interface Connected {
  readonly clusters: Clusters & {
    readonly hub: Client;
    readonly members?: 'karmada' | readonly Client[] | undefined;
  };
  /** `create` is for asking what we may do there, which stores nothing. */
  readonly upstream: (Reader & Pick<Client, 'watch' | 'create'>) | undefined;
  readonly conventions: readonly Convention[];
  readonly store: Store;
  readonly policy: Policy;
  readonly clock: Clock;
  close(): Promise<void>;
}

/** The convention `karmada` judges what is on the members, so it would find nothing, in silence, without them. */
export const isProxyOptional = ({ members, conventions }: Config): boolean =>
  members !== undefined && !members.via && !members.clusters && !conventions.some(({ use }) => use === 'karmada');

/**
 * Reads the kubeconfigs, and asks AWS for the hub's and the upstream's if they are there. It sends nothing to a cluster
 * and writes nothing. Each of `share` processes that sweep together gets that part of every `qps`.
 */
export async function connect(config: Config, { share = 1 }: { readonly share?: number } = {}): Promise<Connected> {
  const {
    origin,
    hub,
    upstream,
    members,
    store,
    conventions: _,
    notify: __,
    requestTimeout: timeout,
    ...policy
  } = config;
  const opened: OpenClient[] = [];
  const close = async () => void (await Promise.all(opened.map((client) => client.close())));

  async function open(name: string, server: Server, member = false): Promise<Client> {
    try {
      const client = await connectServer(name, { ...server, qps: server.qps / share }, { timeout, member });
      opened.push(client);
      return client;
    } catch (error) {
      if (!(error instanceof UsageError) || server.given) throw error;
      const source = SOURCES.find((key) => server[key]) ?? 'context';
      throw new UsageError(`${origin}: ${member ? 'members.clusters.' : ''}${name}.${source}: ${error.message}`);
    }
  }

  const [hubClient, api, ...memberClients] = await Promise.all([
    open('hub', hub),
    upstream && open('upstream', upstream),
    ...Object.entries(members?.clusters ?? {}).map(([name, server]) => open(name, server, true)),
  ]);
  return {
    clusters: {
      hub: hubClient,
      members: members && (members.clusters ? memberClients : 'karmada'),
      isProxyOptional: isProxyOptional(config),
      ignoredMembers: members?.ignore,
      propagation: karmada,
    },
    upstream: api,
    conventions: conventionsOf(config),
    store: openStore(store),
    policy,
    clock: systemClock,
    close,
  };
}

interface ConnectOptions {
  readonly timeout: number;
  readonly member?: boolean;
  /** A person named it for a rescue, and no config describes it. */
  readonly isAdHoc?: boolean;
}

/** One server by itself. `timeout` is in milliseconds. A bad kubeconfig is a `UsageError`. */
export async function connectServer(
  name: string,
  server: Server,
  { timeout, member = false, isAdHoc = false }: ConnectOptions,
): Promise<OpenClient & { url(): Promise<string> }> {
  const lifetime = new AbortController();
  const access = cachedAccess(await loaderOf(server, { timeout, signal: lifetime.signal }));
  // What AWS cannot give for a member fails that member's requests, and not the run.
  if (!member && (server.secret || server.eks)) await access.current();

  const pool = member ? MEMBER_POOL : { connections: CONNECTIONS.main };
  const holdsSources = !member && name === 'upstream';
  const client = openClient(name, { access, qps: server.qps, ...pool, timeout }, { holdsSources, isAdHoc });
  return {
    ...client,
    async url() {
      const { route, prefix } = await access.current();
      return route.origin + prefix;
    },
    async close() {
      await client.close();
      lifetime.abort();
    },
  };
}

/** The AWS SDK is slow to load, so only those who need it wait for it. */
async function loaderOf(
  { kubeconfig, secret, eks, inCluster, given, context }: Server,
  patience: Patience,
): Promise<(refused: boolean) => Promise<Access>> {
  const deadline = () => AbortSignal.any([patience.signal, AbortSignal.timeout(patience.timeout)]);
  if (given) return accessOf(select([given], undefined), patience);
  if (eks) return async () => (await import('./aws/eks.ts')).eksAccess(eks, deadline());
  if (inCluster) return accessOf(select([inClusterKubeconfig()], undefined), patience);
  if (secret) {
    return async (refused) => {
      const text = await readSecret(secret, deadline());
      const access = await accessOf(select([parseKubeconfig(text, `secret ${secret}`)], context), patience)(refused);
      // Fetched again only after a 401, so that an outage of Secrets Manager stops no sweep that is under way.
      return { ...access, expires: undefined };
    };
  }
  return accessOf(select(kubeconfig ? [readKubeconfig(kubeconfig)] : readDefaultKubeconfigs(), context), patience);
}
