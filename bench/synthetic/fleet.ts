import { hash } from 'node:crypto';
import { EDGE_KINDS } from '../../sandbox/crds.ts';
import { marksOf } from '../../sandbox/marks.ts';

export interface Kind {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export interface Computed {
  readonly metadata: {
    readonly name: string;
    readonly uid: string;
    readonly namespace?: string;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
    readonly ownerReferences?: readonly object[] | undefined;
  };
}

const core = (kind: string, namespaced = true) => ({ group: '', version: 'v1', kind, namespaced });

export const KINDS: readonly Kind[] = [
  core('Namespace', false),
  core('ConfigMap'),
  core('Secret'),
  ...EDGE_KINDS.map(({ group, version = 'v1', kind }) => ({ group, version, kind, namespaced: true })),
  { group: 'resourcemanager.miloapis.com', version: 'v1alpha1', kind: 'Project', namespaced: false },
  { group: 'cluster.karmada.io', version: 'v1alpha1', kind: 'Cluster', namespaced: false },
  { group: 'work.karmada.io', version: 'v1alpha1', kind: 'Work', namespaced: true },
].map((kind) => ({ ...kind, plural: `${kind.kind.toLowerCase()}s` }));

const GATEWAYS = ['web', 'api', 'admin'];

/** One project in this many was purged. */
export const PURGED_EVERY = 100;

export const isPurged = (index: number): boolean => index % PURGED_EVERY === PURGED_EVERY - 1;

const hex = (value: number, digits: number) => value.toString(16).padStart(digits, '0');
const uidOf = (index: number, part: number) => `${hex(index, 8)}-0000-4000-8000-${hex(part, 12)}`;

/** Which project a name belongs to: `project-<index>`, its edge namespace, or a Work for something in that. */
export function indexOf(name: string): number {
  return name.startsWith('ns-') ? Number.parseInt(name.slice(3, 11), 16) : Number(name.slice('project-'.length));
}

function object(name: string, uid: string, more: object = {}): Computed {
  return { metadata: { name, uid, ...{ resourceVersion: '1', ...more } } };
}

/** One project's objects of a kind on the hub: in all, its namespace and the ten that `plantLive` gives it. */
export function onHub(index: number, kind: string): Computed[] {
  if (!PROPAGATED.includes(kind)) return [];
  const origin = { project: `project-${index}`, namespace: 'default' };
  const namespace = `ns-${uidOf(index, 0)}`;
  if (kind === 'Namespace') return [object(namespace, uidOf(index, 1), marksOf(origin))];
  if (kind === 'Secret') return [object('tls', uidOf(index, 2), { namespace })];
  return GATEWAYS.flatMap((name, tree) => {
    const marks = marksOf({ ...origin, group: 'gateway.networking.k8s.io', kind: 'Gateway', name });
    const anchor = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: `anchor-${uidOf(index, 10 + tree)}`,
      uid: uidOf(index, 20 + tree),
    };
    const gateway = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway', name, uid: uidOf(index, 30 + tree) };
    if (kind === 'ConfigMap') return [object(anchor.name, anchor.uid, { namespace, ...marks })];
    if (kind === 'Gateway') return [object(name, gateway.uid, { namespace, ...marks, ownerReferences: [anchor] })];
    return [object(name, uidOf(index, 40 + tree), { namespace, ownerReferences: [gateway] })];
  });
}

/** One project's objects of a kind upstream. */
export function upstream(index: number, kind: string): Computed[] {
  if (isPurged(index)) return [];
  if (kind === 'Project') return [object(`project-${index}`, uidOf(index, 3))];
  if (kind === 'Namespace') return [object('default', uidOf(index, 0))];
  return kind === 'Gateway'
    ? GATEWAYS.map((name, tree) => object(name, uidOf(index, 10 + tree), { namespace: 'default' }))
    : [];
}

export const PROPAGATED = ['Namespace', 'Secret', 'ConfigMap', 'Gateway', 'DNSEndpoint'];

export const memberName = (member: number): string => `edge-${member}`;

/** As random as a real one, since that is what does not compress. */
const derivedUid = (seed: string) => hash('md5', seed).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

const workFor = ({ namespace, name }: Computed['metadata'], kind: string, member: number) => ({
  namespace: `karmada-es-${memberName(member)}`,
  name: `${namespace ?? name}-${kind.toLowerCase()}-${name}`,
});

/** What Karmada makes of a hub object on a member. */
export function copyOf({ metadata }: Computed, kind: string, member: number): Computed {
  const work = workFor(metadata, kind, member);
  const annotations = { 'work.karmada.io/namespace': work.namespace, 'work.karmada.io/name': work.name };
  return {
    metadata: {
      ...metadata,
      uid: derivedUid(`copy ${member} ${metadata.uid}`),
      labels: { ...metadata.labels, 'karmada.io/managed': 'true' },
      annotations: { ...metadata.annotations, ...annotations },
      ownerReferences: undefined,
    },
  };
}

export function workOf({ metadata }: Computed, kind: string, member: number): Computed {
  const { namespace, name, uid } = metadata;
  const binding = `${name}-${kind.toLowerCase()}`;
  const carries = namespace
    ? { annotations: { 'resourcebinding.karmada.io/namespace': namespace, 'resourcebinding.karmada.io/name': binding } }
    : { ownerReferences: [{ apiVersion: 'v1', kind, name, uid }] };
  const work = workFor(metadata, kind, member);
  return object(work.name, derivedUid(`work ${member} ${uid}`), { namespace: work.namespace, ...carries });
}

export function clusterOf(member: number): Computed {
  const ready = { status: { conditions: [{ type: 'Ready', status: 'True' }] } };
  return { ...object(memberName(member), derivedUid(`cluster ${member}`)), ...ready };
}
