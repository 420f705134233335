import { attribute, attributeAlone, attributeSnapshot, claimsOf, isRefused } from '../../engine/attribution.ts';
import type { Context } from '../../engine/context.ts';
import { isOffLimits } from '../../engine/coverage.ts';
import { clusterNamed, listMembers } from '../../engine/members.ts';
import { metaReader } from '../../engine/meta.ts';
import { Scan } from '../../engine/survey/scan.ts';
import { unique } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { isKind, NAMESPACES, type Ref } from '../../model/kubernetes.ts';
import {
  emptySnapshot,
  HUB,
  isNamespace,
  type ObjectMeta,
  onHub,
  type Snapshot,
  snapshotNameOf,
} from '../../model/object.ts';
import { bearsHostname, names, namesKind, type Query, shortened } from './query.ts';

export type Looking = Context & { readonly signal: AbortSignal };

/** What one convention makes of an object. */
export interface Reading {
  readonly convention: string;
  readonly matches: boolean;
  readonly steps: readonly string[];
}

/** Something that a query names. */
export interface Located {
  readonly cluster: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** What its marks say, which tells where to look and proves nothing. */
  readonly project: string | undefined;
  readonly isPresent: boolean;
  readonly readings: readonly Reading[];
}

/** How long a member gets to show its copy. The judging that follows reports one that is down. */
const MEMBER_TIMEOUT = 10_000;

function readingsOf(object: ObjectMeta, around: Snapshot, { conventions }: Context): Reading[] {
  const ruling = attribute(conventions, object, around) ?? attributeSnapshot(conventions, around);
  return conventions.map((convention) => {
    const said = convention.attribute(object, around);
    const steps = convention.explain?.(object, around) ?? (said && 'unattributed' in said ? [said.note] : []);
    const yields = said && convention.isFallback && ruling && !isRefused(ruling);
    const follows = said && !convention.isFallback && object.owners?.map(({ kind, name }) => `${kind} ${name}`);
    return {
      convention: convention.name,
      matches: said !== undefined,
      steps: [
        ...steps,
        ...(yields ? [`It leaves this object to ${ruling.convention}.`] : []),
        ...(follows ? [`It is owned by ${follows.join(' and ')}.`] : []),
      ],
    };
  });
}

/** Whose unit an object is in. An owner may be of another tenant than the marks that its dependent has. */
function projectOf(object: ObjectMeta, around: Snapshot, { conventions }: Context): string | undefined {
  const [whole] = claimsOf(attributeSnapshot(conventions, around));
  if (whole?.encloses || (whole && isNamespace(object))) return whole.tenant;
  const marked = conventions.map(({ locate }) => locate?.tenantOf(object)).find(Boolean);
  if (marked || whole || object.owners) return marked;
  const alone = onHub(object) ? undefined : attributeAlone(conventions, object, around);
  return (attribute(conventions, object, around) ?? alone)?.tenant;
}

function located(object: ObjectMeta, around: Snapshot, context: Context): Located {
  const { cluster, resource, namespace, name } = object;
  const [project, readings] = [projectOf(object, around, context), readingsOf(object, around, context)];
  return { cluster, kind: resource.kind, namespace, name, project, isPresent: true, readings };
}

/** A namespace on the hub, with its contents if a convention may judge it by them. */
async function snapshotOf(name: string, hub: Scan, { conventions }: Context): Promise<Snapshot> {
  if (name === '') return emptySnapshot(name);
  const namespaces = await hub.get([{ resource: NAMESPACES, name }]);
  const isJudged = conventions.some((each) =>
    namespaces[0] ? each.concerns(namespaces[0]) : !each.isFallback && each.concernsNamespace(name),
  );
  const listings = isJudged ? hub.kinds.map((resource) => ({ resource, namespace: name })) : [];
  return { ...emptySnapshot(name), namespaces, objects: await hub.list(listings, () => true) };
}

/** The namespaces that a name, which may be shortened, stands for. */
async function namespacesNamed(typed: string, hub: Scan): Promise<string[]> {
  const mayBeShort = shortened(typed) === typed && /[0-9a-f]{8}/.test(typed);
  const found = mayBeShort ? (await hub.namespaces({ cached: true })).filter(({ name }) => names(typed, name)) : [];
  return found.length > 0 ? found.map(({ name }) => name) : [typed];
}

/** The copies that the members have, each as its own cluster serves the kind. */
async function onMembers(kind: string, { namespace, name }: Omit<Ref, 'resource'>, context: Looking) {
  const { clusters, signal } = context;
  const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
  const read = async (member: string) => {
    const reader = clusterNamed(clusters, member, AbortSignal.any([signal, AbortSignal.timeout(MEMBER_TIMEOUT)]));
    const scan = await Scan.open(member, reader, context);
    const kinds = scan.served.filter((each) => namesKind(kind, each) && each.namespaced === (namespace !== undefined));
    return scan.get(kinds.map((resource) => ({ resource, namespace, name })));
  };
  const asked = (members ?? []).filter((member) => !isOffLimits(gaps, member));
  return (await Promise.all(asked.map((member) => read(member).catch(() => [])))).flat();
}

async function objectsNamed(kind: string, within: string, name: string, hub: Scan, context: Looking) {
  const namespace = within || undefined;
  const served = hub.served.filter((resource) => namesKind(kind, resource));
  const kinds = served.filter(({ namespaced }) => namespaced === (namespace !== undefined));
  if (namespace === undefined && served.length > 0 && kinds.length === 0) {
    throw new UsageError(`Every ${served[0]?.kind} is in a namespace. Give it as ${kind}/NAMESPACE/${name}.`);
  }
  const own = await hub.get(kinds.map((resource) => ({ resource, namespace, name })));
  const judgesCopies = context.conventions.some(({ isFallback }) => isFallback);
  const copies = own.length === 0 || judgesCopies ? await onMembers(kind, { namespace, name }, context) : [];
  const isHome = kinds.some((resource) => isKind(resource, NAMESPACES));
  const around = await snapshotOf(isHome ? name : within, hub, context);
  const found = [...own, ...copies].map((object) => located(object, around, context));
  if (own.length > 0) return found;
  // Its name may be shortened, so it is looked for under its proper kind even if no cluster has it.
  const project = attributeSnapshot(context.conventions, around)?.tenant;
  const sought = { cluster: HUB, namespace, name, project, isPresent: false, readings: [] };
  return [...found, ...kinds.map((resource) => ({ ...sought, kind: resource.kind }))];
}

async function hostnameBearers(hostname: string, hub: Scan, context: Looking): Promise<Located[]> {
  const { conventions, clusters, signal } = context;
  const toMeta = metaReader(conventions, clusters.propagation);
  const all = conventions.flatMap(({ hostnames }) => hostnames ?? []);
  const claims = all
    .flatMap(({ claims }) => claims)
    .flatMap(({ kind, namespace }) =>
      hub.served.filter((each) => isKind(each, kind)).map((resource) => ({ resource, namespace, name: hostname })),
    );
  const reader = clusters.hub.until(signal);
  const claimed = claims.map(async (ref) => {
    const found = await reader.get(ref, { whole: true });
    return found.state === 'present' ? [toMeta(HUB, ref.resource, found.object)] : [];
  });
  const serving = hub.served
    .filter((resource) => all.some(({ servedBy }) => isKind(servedBy, resource)))
    .map((resource) =>
      reader.list(resource, { whole: true, cached: true }, (object) =>
        bearsHostname(conventions, hostname, resource, object) ? toMeta(HUB, resource, object) : undefined,
      ),
    );
  return (await Promise.all([...claimed, ...serving])).flat().map((object) => {
    const around = { ...emptySnapshot(snapshotNameOf(object)), objects: [object] };
    return { ...located(object, around, context), readings: [] };
  });
}

/** Finds what a query names, and whose it is, so that only that project need be judged. */
export async function locate(query: Query, context: Looking): Promise<Located[]> {
  if (query.about === 'project') return [];
  const hub = await Scan.open(HUB, context.clusters.hub.until(context.signal), context);
  if (query.about === 'hostname') return hostnameBearers(query.name, hub, context);
  const typed = query.about === 'object' ? query.namespace : query.name;
  const find = (namespace: string) =>
    query.about === 'object'
      ? objectsNamed(query.kind, namespace, query.name, hub, context)
      : objectsNamed(NAMESPACES.kind, '', namespace, hub, context);
  return (await Promise.all(unique(await namespacesNamed(typed, hub)).map(find))).flat();
}
