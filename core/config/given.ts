// A config whose servers are partly a program's own `KubeConfig`s.
import { givenKubeconfig } from '../kube/kubeconfig/given.ts';
import { UsageError } from '../model/errors.ts';
import { type Fields, fieldsOf, isFields } from '../model/json.ts';
import { type Config, parseConfig, type Server, SOURCES } from './schema.ts';

const mapValues = <From, To>(record: Readonly<Record<string, From>>, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

function documentOf(server: unknown, key: string) {
  const { exportConfig } = fieldsOf(server);
  if (typeof exportConfig !== 'function')
    throw new UsageError(`${key}: must be a KubeConfig of @kubernetes/client-node.`);
  return givenKubeconfig(exportConfig.call(server), `the KubeConfig for ${key}`);
}

/** Keeps a server's other settings, such as `qps`. A context alone is what the schema takes for "no source". */
function withoutSource(written: unknown): Fields {
  const settings = Object.entries(fieldsOf(written)).filter(([key]) => !SOURCES.some((source) => source === key));
  return { ...Object.fromEntries(settings), context: 'given' };
}

/** As `parseConfig`. Each of `servers` replaces the source that the document names for it, if it names one. */
export function parseConfigWith(value: unknown, origin: Parameters<typeof parseConfig>[1], servers: Fields): Config {
  if (!isFields(value)) return parseConfig(value, origin);
  const [hub, upstream] = (['hub', 'upstream'] as const).map((key) =>
    key in servers ? documentOf(servers[key], key) : undefined,
  );
  const members = mapValues(fieldsOf(servers.members), (server, name) => documentOf(server, `members.${name}`));
  const written = fieldsOf(fieldsOf(value.members).clusters);
  const clusters = { ...written, ...mapValues(members, (_, name) => withoutSource(written[name])) };
  const config = parseConfig(
    {
      ...value,
      ...(hub && { hub: withoutSource(value.hub) }),
      ...(upstream && { upstream: withoutSource(value.upstream) }),
      ...(isFields(servers.members) && { members: { ...fieldsOf(value.members), clusters } }),
    },
    origin,
  );
  const using = <S extends Server>(server: S, given: Server['given']): S =>
    given ? { ...server, given, context: undefined } : server;
  return {
    ...config,
    hub: using(config.hub, hub),
    upstream: config.upstream && using(config.upstream, upstream),
    members: config.members?.clusters
      ? {
          ...config.members,
          clusters: mapValues(config.members.clusters, (server, name) => using(server, members[name])),
        }
      : config.members,
  };
}
