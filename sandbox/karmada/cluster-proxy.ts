import type { IncomingHttpHeaders } from 'node:http';
import { type Front, startFront } from '../front.ts';
import { type Call, type Endpoint, Link, type Reply, statusReply } from '../http.ts';

const GROUP = 'cluster.karmada.io';
const PROXIED = /^\/apis\/cluster\.karmada\.io\/v1alpha1\/clusters\/([^/]+)\/proxy(\/.*)?$/;
const VERBS: Record<string, string> = { GET: 'get', POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };

/** A front for the hub that serves Karmada's cluster proxy and passes everything else through. */
export async function startClusterProxy(
  hub: Endpoint,
  members: Readonly<Record<string, Endpoint>>,
  unreachable: ReadonlySet<string>,
  impersonators: ReadonlyMap<string, string>,
): Promise<Front> {
  const hubLink = new Link(hub);
  const links = new Map(Object.entries(members).map(([name, member]) => [name, new Link(member)]));
  const asAdmin = `Bearer ${hub.token}`;

  async function handle(call: Call): Promise<Reply> {
    const [, name, path = '/'] = PROXIED.exec(call.path) ?? [];
    if (name === undefined) return hubLink.stream(call);
    const isPlain = call.headers.authorization === asAdmin && !impersonators.has(name);
    const caller = isPlain ? { headers: {} } : await admit(hubLink, call, name);
    if ('status' in caller) return caller;
    const link = links.get(name);
    if (!link || unreachable.has(name)) return refusal(name);
    const headers = {
      ...call.headers,
      ...caller.headers,
      authorization: `Bearer ${impersonators.get(name) ?? members[name]?.token}`,
    };
    return link.stream({ ...call, path, headers });
  }

  /** The hub's own 404 for an unknown cluster. A known one without a server is out of reach. */
  async function refusal(name: string): Promise<Reply> {
    const path = `/apis/${GROUP}/v1alpha1/clusters/${name}`;
    const headers = { authorization: asAdmin };
    const cluster = await hubLink.read({ method: 'GET', path, query: new URLSearchParams(), headers });
    if (cluster.status !== 200) return cluster;
    return statusReply(503, 'ServiceUnavailable', 'error trying to reach service: connect: connection refused');
  }

  const front = await startFront(hub, handle);
  return {
    ...front,
    async close() {
      await front.close();
      await Promise.all([hubLink, ...links.values()].map((link) => link.close()));
    },
  };
}

/** The caller needs `clusters/proxy` on the hub, and is then impersonated on the member. */
async function admit(hub: Link, call: Call, name: string): Promise<Reply | { headers: IncomingHttpHeaders }> {
  const review = (path: string, spec?: object) =>
    hub.read({
      method: 'POST',
      path,
      query: new URLSearchParams(),
      headers: { authorization: call.headers.authorization, 'content-type': 'application/json' },
      body: JSON.stringify({ spec }),
    });
  const verb = VERBS[call.method];
  const resourceAttributes = { group: GROUP, resource: 'clusters', subresource: 'proxy', name, verb };
  const [identity, access] = await Promise.all([
    review('/apis/authentication.k8s.io/v1/selfsubjectreviews'),
    review('/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', { resourceAttributes }),
  ]);
  if (identity.status !== 201) return identity;
  const { username, groups } = JSON.parse(identity.body).status.userInfo;
  if (JSON.parse(access.body).status.allowed) {
    return { headers: { 'impersonate-user': username, 'impersonate-group': groups } };
  }
  const message = `clusters.${GROUP} "${name}" is forbidden: User "${username}" cannot ${verb} resource "clusters/proxy"`;
  return statusReply(403, 'Forbidden', message, { name, group: GROUP, kind: 'clusters' });
}
