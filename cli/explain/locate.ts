import {
  CLAIMS_NAMESPACE,
  CONFIG_MAP,
  GATEWAY,
  isEdgeNamespace,
  isKind,
  type KubeObject,
  marksOf,
  NAMESPACES,
  type Reader,
  type Resource,
} from '../../core/index.ts';
import { bearsHostname, names, namesEdgeNamespace, namesKind, type Query } from './query.ts';

/** Something that a query names. */
export interface Located {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** What its mark says, which tells where to look and proves nothing. */
  readonly project: string | undefined;
  /** Whether the hub has it. */
  readonly isPresent: boolean;
}

function located({ kind }: Resource, { metadata }: KubeObject): Located {
  const { namespace, name } = metadata;
  return { kind, namespace, name, project: marksOf(metadata).project, isPresent: true };
}

async function get(hub: Reader, resource: Resource, namespace: string | undefined, name: string): Promise<Located[]> {
  const found = await hub.get({ resource, namespace, name });
  return found.state === 'present' ? [located(resource, found.object)] : [];
}

function edgeNamespaces(hub: Reader, typed: string): Promise<Located[]> {
  if (isEdgeNamespace(typed)) return get(hub, NAMESPACES, undefined, typed);
  return hub.list(NAMESPACES, { cached: true }, (object) =>
    names(typed, object.metadata.name) ? located(NAMESPACES, object) : undefined,
  );
}

async function objects(hub: Reader, query: Query & { about: 'object' }): Promise<Located[]> {
  const isEdge = namesEdgeNamespace(query.namespace);
  const [shells, { resources }] = await Promise.all([
    isEdge ? edgeNamespaces(hub, query.namespace) : [],
    hub.discover(),
  ]);
  const namespace = shells[0]?.name ?? query.namespace;
  const kinds = resources.filter((resource) => resource.namespaced && namesKind(query.kind, resource));
  const found = await Promise.all(kinds.map((resource) => get(hub, resource, namespace, query.name)));
  // It may be left only on a member, so it is looked for under its proper kind even if the hub lacks it.
  const sought = kinds.map(({ kind }) => ({
    kind,
    namespace,
    name: query.name,
    project: shells[0]?.project,
    isPresent: false,
  }));
  return [...found.flat(), ...sought];
}

async function hostnameBearers(hub: Reader, hostname: string): Promise<Located[]> {
  const read = async (resource: Resource) => {
    if (isKind(resource, CONFIG_MAP)) return get(hub, resource, CLAIMS_NAMESPACE, hostname);
    if (!isKind(resource, GATEWAY)) return [];
    return hub.list(resource, { whole: true, cached: true }, (object) =>
      bearsHostname(hostname, resource, object) ? located(resource, object) : undefined,
    );
  };
  return (await Promise.all((await hub.discover()).resources.map(read))).flat();
}

/** Finds out whose something is, so that only that project need be judged. */
export function locate(query: Query, hub: Reader): Promise<Located[]> {
  if (query.about === 'object') return objects(hub, query);
  if (query.about === 'namespace') return edgeNamespaces(hub, query.name);
  return query.about === 'hostname' ? hostnameBearers(hub, query.name) : Promise.resolve([]);
}
