import type { RequestOptions } from 'node:https';
import { type Access, USER_AGENT } from '../auth/access.ts';
import type { Patience } from '../auth/exec.ts';
import { isLoopback, proxyFor } from '../http/proxy.ts';
import { readAuthority } from './files.ts';
import type { Selection } from './load.ts';
import type { Cluster } from './schema.ts';
import { asHeader, credentialsOf, impersonationHeaders } from './user.ts';

/** Checks a cluster and its user at once, and returns the way to load their `Access`. No plugin runs until then. */
export function accessOf(selection: Selection, patience: Patience): (refused: boolean) => Promise<Access> {
  const { cluster, user } = selection;
  const server = new URL(cluster.value.server);
  if (server.protocol === 'http:' && !isLoopback(server) && Object.values(user?.value ?? {}).some(Boolean)) {
    throw cluster.problem('server', 'is plain http, which would expose the credentials. Use https.');
  }
  const caData = base64(readAuthority(cluster, 'certificate-authority'));
  const { 'tls-server-name': tlsServerName, 'insecure-skip-tls-verify': skipTLSVerify = false } = cluster.value;
  if (caData && skipTLSVerify) {
    throw cluster.problem(
      'insecure-skip-tls-verify',
      'cannot be given with a certificate authority. Keep one of them.',
    );
  }
  const proxy = cluster.value['proxy-url']?.trim() || proxyFor(server);
  const { username, password, as: impersonateUser } = user?.value ?? {};
  const login = user && credentialsOf(user, clusterInfo(cluster.value, caData), patience);
  const headers = {
    'user-agent': USER_AGENT,
    ...(!cluster.value['disable-compression'] && { 'accept-encoding': 'gzip' }),
    ...(user && impersonationHeaders(user)),
  };

  return async (refused) => {
    const { token, cert, key, expires } = (await login?.(refused)) ?? {};
    // client-node is given no path, plugin or proxy to act on. It refuses plain http, and needs a user to apply a CA.
    const options = await optionsOf({
      cluster: { server: `https://${server.host}`, caData, tlsServerName, skipTLSVerify },
      user: {
        token,
        certData: base64(cert),
        keyData: base64(key),
        ...(username && !token && { username, password: password ?? '' }),
        ...(impersonateUser && { impersonateUser }),
      },
    });
    return {
      route: { origin: server.origin, proxy, tls: options.tls },
      prefix: server.pathname.replace(/\/+$/, ''),
      headers: { ...headers, ...options.headers },
      expires,
    };
  };
}

/** What client-node would give `https.request`, in the form that the pooled transport takes. */
async function optionsOf({ cluster, user }: { readonly cluster: object; readonly user: object }) {
  // The package's index loads every generated client, and commands that reach no cluster need none of it.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  const name = 'selected';
  config.loadFromOptions({
    clusters: [{ name, ...cluster }],
    users: [{ name, ...user }],
    contexts: [{ name, cluster: name, user: name }],
    currentContext: name,
  });
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);

  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [
    name.toLowerCase(),
    asHeader(String(value)),
  ]);
  return {
    tls: { ca: ca?.toString(), cert: cert?.toString(), key: key?.toString(), servername, rejectUnauthorized },
    headers: { ...(auth && { authorization: `Basic ${base64(auth)}` }), ...Object.fromEntries(headers) },
  };
}

/** The `spec.cluster` of an ExecCredential. */
function clusterInfo({ extensions, 'certificate-authority': _, ...cluster }: Cluster, caData?: string): object {
  return {
    ...cluster,
    'certificate-authority-data': caData,
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

function base64(text: string | undefined): string | undefined {
  return text && Buffer.from(text).toString('base64');
}
