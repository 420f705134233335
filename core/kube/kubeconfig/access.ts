import { type Access, type Route, USER_AGENT } from '../auth/access.ts';
import type { Patience } from '../auth/exec.ts';
import { isLoopback, proxyFor } from '../http/proxy.ts';
import { readPem } from './files.ts';
import type { Entry, Selection } from './load.ts';
import type { Cluster } from './schema.ts';
import { type Identity, identify, impersonationHeaders } from './user.ts';

/** Checks a cluster and its user at once, and returns the way to load their `Access`. No plugin runs until then. */
export function accessOf({ cluster, user }: Selection, patience: Patience): (refused: boolean) => Promise<Access> {
  const server = new URL(cluster.value.server);
  if (server.protocol === 'http:' && !isLoopback(server) && Object.values(user?.value ?? {}).some(Boolean)) {
    throw cluster.problem('server', 'is plain http, which would expose the credentials. Use https.');
  }
  const route = routeOf(cluster, server);
  const login = user && identify(user, clusterInfo(cluster.value, route), patience);
  const headers = {
    'user-agent': USER_AGENT,
    ...(!cluster.value['disable-compression'] && { 'accept-encoding': 'gzip' }),
    ...(user && impersonationHeaders(user)),
  };

  return async (refused) => {
    const { authorization, cert, key, expires }: Identity = (await login?.(refused)) ?? {};
    return {
      route: { ...route, tls: { ...route.tls, cert, key } },
      prefix: server.pathname.replace(/\/+$/, ''),
      headers: authorization ? { ...headers, authorization } : headers,
      expires,
    };
  };
}

function routeOf(cluster: Entry<Cluster>, server: URL): Route {
  const { 'insecure-skip-tls-verify': insecure, 'tls-server-name': servername, 'proxy-url': proxy } = cluster.value;
  const ca = readPem(cluster, 'certificate-authority');
  if (ca && insecure) {
    throw cluster.problem(
      'insecure-skip-tls-verify',
      'cannot be given with a certificate authority. Keep one of them.',
    );
  }
  return {
    origin: server.origin,
    proxy: proxy ?? proxyFor(server),
    tls: { ca, servername, rejectUnauthorized: !insecure },
  };
}

/** The `spec.cluster` of an ExecCredential. */
function clusterInfo({ extensions, 'certificate-authority': _, ...cluster }: Cluster, { tls }: Route): object {
  return {
    ...cluster,
    'certificate-authority-data': tls.ca && Buffer.from(tls.ca).toString('base64'),
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
