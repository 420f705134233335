import { cached } from '../model/collections.ts';
import type { Attribution, Chain, Convention, SourceRef, Unattributed } from '../model/convention.ts';
import {
  type GroupKind,
  isKind,
  isNamespaceName,
  isObjectName,
  isProjectName,
  NAMESPACES,
} from '../model/kubernetes.ts';
import {
  isNamespace,
  isTerminating,
  kindOfOwner,
  type ObjectMeta,
  onHub,
  type Snapshot,
  type Target,
  workKeyOf,
} from '../model/object.ts';
import { workNameOf } from '../model/work-name.ts';

const GROUP = 'work.karmada.io';
const WORK = { group: GROUP, kind: 'Work' };
const BINDING = { group: GROUP, kind: 'ResourceBinding' };
const CLUSTER_BINDING = { group: GROUP, kind: 'ClusterResourceBinding' };

const MANAGED = 'karmada.io/managed';
const TEMPLATE_UID = 'resourcetemplate.karmada.io/uid';

/** A binding that outlives its object has lost its owner reference, so only its spec still names that object. */
const BOUND = ['apiVersion', 'kind', 'namespace', 'name'].map((field) => `spec.resource.${field}`);

/** The project of whatever is in no namespace. */
const CLUSTER_SCOPED = 'cluster-scoped';

type MaybeAttribution = Attribution | Unattributed | undefined;

const onTheHub = ({ group, kind }: GroupKind, namespace: string | undefined, name: string): SourceRef => ({
  on: 'hub',
  kind: { group, kind },
  ...(namespace && { namespace }),
  name,
});

const templateOf = ({ resource, namespace, name }: ObjectMeta) => onTheHub(resource, namespace, name);

/** The first chain keeps nothing more. It finds out for `review` whether the hub still has the copy's object. */
const keptOnlyBy = (source: SourceRef, copy: ObjectMeta | undefined): Chain[] =>
  copy ? [[templateOf(copy), source], [source]] : [[source]];

const isBinding = ({ resource }: ObjectMeta) => isKind(resource, BINDING) || isKind(resource, CLUSTER_BINDING);
const tenantOf = (object: ObjectMeta) => (isNamespace(object) ? object.name : (object.namespace ?? CLUSTER_SCOPED));

/** Its copies are in another snapshot, so that they are neither saved with it nor looked at for holds. */
const elsewhere = (namespace: string) =>
  `Its copies are in another namespace, ${namespace}. They would go unsaved, whatever their holds.`;

function ofCopy(copy: ObjectMeta): MaybeAttribution {
  const tenant = tenantOf(copy);
  // What a member's own controllers make of a copy inherits its marks.
  if (!copy.managed || !copy.work || copy.owners) return undefined;
  const { namespace, name } = copy.work;
  if (namespace !== `karmada-es-${copy.cluster}`) {
    const note = `Its Work is in ${JSON.stringify(namespace)}, so a hub that has another name for ${copy.cluster} wrote it.`;
    return { unattributed: 'other-upstream', note, tenant };
  }
  if (!isProjectName(name))
    return { unattributed: 'invalid-mark', note: 'work.karmada.io/name can name no Work.', tenant };
  if (name !== workNameOf(copy.resource.kind, copy.namespace, copy.name)) return undefined;

  const work = onTheHub(WORK, namespace, name);
  const uid = copy.annotations?.[TEMPLATE_UID];
  return {
    tenant,
    chains: keptOnlyBy(work, copy),
    // Any Karmada writes some Works of the same names for a member, so a Work alone does not show that this is its hub.
    witness: [[work, { ...templateOf(copy), ...(uid && { uid }) }]],
    pool: copy.cluster,
  };
}

const indexes = new WeakMap<Snapshot, { copies: Map<string, ObjectMeta>; bindingIds: Set<string | undefined> }>();

/** A snapshot's copies by their Works, and the IDs of its bindings. Each of its Works asks for both. */
const indexOf = (snapshot: Snapshot) =>
  cached(indexes, snapshot, () => ({
    copies: new Map(
      [...snapshot.namespaces, ...snapshot.objects].flatMap((copy) =>
        copy.work ? [[workKeyOf(copy.work), copy] as const] : [],
      ),
    ),
    bindingIds: new Set(snapshot.objects.filter(isBinding).map(({ bindingId }) => bindingId)),
  }));

/** What made a Work. That of a namespace is the garbage collector's to delete, and is judged only if it then stays. */
function makerOf(work: ObjectMeta, target: Target, around: Snapshot): SourceRef | undefined {
  const { namespace, binding, namespaceBinding, maker } = target;
  if (maker) return onTheHub(maker.resource, maker.namespace, maker.name);
  const name = binding ?? namespaceBinding;
  if (name === undefined) return isTerminating(work) ? onTheHub(NAMESPACES, undefined, namespace) : undefined;
  const kind = binding && namespace ? BINDING : CLUSTER_BINDING;
  const source = onTheHub(kind, kind === BINDING ? namespace : undefined, name);
  // The label takes a GET to check, so it is left out where the binding with this ID was just listed.
  if (!work.bindingId || indexOf(around).bindingIds.has(work.bindingId)) return source;
  return { ...source, label: { key: `${kind.kind.toLowerCase()}.karmada.io/permanent-id`, value: work.bindingId } };
}

function ofWork(work: ObjectMeta, around: Snapshot): MaybeAttribution {
  const source = work.target && makerOf(work, work.target, around);
  if (!source) return undefined;
  if (!isProjectName(source.name ?? '') || (source.namespace !== undefined && !isNamespaceName(source.namespace))) {
    return { unattributed: 'invalid-mark', note: 'Its marks can name no binding.' };
  }
  const copy = indexOf(around).copies.get(workKeyOf(work));
  const { copyNamespace } = work.target ?? {};
  return {
    tenant: source.namespace ?? CLUSTER_SCOPED,
    chains: keptOnlyBy(source, copy),
    ...(copyNamespace && { needsApproval: elsewhere(copyNamespace) }),
  };
}

function ofBinding(binding: ObjectMeta): MaybeAttribution {
  const [apiVersion, kind, named, name] = BOUND.map((path) => binding.fields?.[path]);
  const [tenant, namespace] = [tenantOf(binding), named || binding.namespace];
  if (!apiVersion || !kind || !name || !isObjectName(name) || (named && !isNamespaceName(named))) {
    return { unattributed: 'no-marks', note: 'Its spec.resource names no object.', tenant };
  }
  return {
    tenant,
    chains: [[onTheHub(kindOfOwner({ apiVersion, kind, name, uid: '' }), namespace, name)]],
    ...(namespace && namespace !== binding.namespace && { needsApproval: elsewhere(namespace) }),
  };
}

function attribute(object: ObjectMeta, around: Snapshot): MaybeAttribution {
  if (!onHub(object)) return ofCopy(object);
  if (isKind(object.resource, WORK)) return ofWork(object, around);
  return isBinding(object) ? ofBinding(object) : undefined;
}

function explain(object: ObjectMeta, around: Snapshot): string[] {
  const answer = attribute(object, around);
  if (answer && 'unattributed' in answer) return [answer.note];
  const source = answer?.chains[0]?.at(-1);
  if (source) {
    const { kind, namespace, name } = source;
    return [`Its source is ${kind.kind} ${namespace ? `${namespace}/` : ''}${name} on the hub.`];
  }
  if (!onHub(object)) {
    return [
      object.owners
        ? 'It has an owner on its member, from which it may have inherited its marks.'
        : `It lacks the label ${MANAGED}=true, or names no Work that Karmada would have named after it.`,
    ];
  }
  return [isKind(object.resource, WORK) ? 'It names no binding.' : 'On the hub, only Works and bindings are judged.'];
}

/** What Karmada itself left behind: a member's copy without its Work, a Work without its binding, and so on up. */
export const karmada: Convention = {
  name: 'karmada',
  isFallback: true,
  reads: {
    keys: [TEMPLATE_UID],
    fields: [
      ...[BINDING, CLUSTER_BINDING].flatMap((kind) => BOUND.map((path) => ({ kind, path }))),
      // This has Works listed whole, so that their `target` tells what only their spec says.
      { kind: WORK, path: 'spec.preserveResourcesOnDeletion' },
    ],
  },
  attribute,
  explain,
  review: (verdict) =>
    verdict.found?.length
      ? { ...verdict, needsApproval: 'The hub still has the object, though it no longer propagates it.' }
      : verdict,
  asks: [
    { on: 'hub' },
    ...[WORK, BINDING, CLUSTER_BINDING].map((kind) => ({ on: 'hub' as const, kind, optional: true })),
  ],
  writes: [
    { on: 'member', labels: [{ key: MANAGED, values: ['true'] }] },
    ...[WORK, BINDING, CLUSTER_BINDING].map(({ kind }) => ({ on: 'hub' as const, kind: `${kind}.${GROUP}` })),
  ],
  noWitness: 'No copy has both its Work and the hub object that it was made from',
};
