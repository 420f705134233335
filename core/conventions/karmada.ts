import type { Attribution, Chain, Convention, SourceRef, Unattributed } from '../model/convention.ts';
import { type GroupKind, isKind, isNamespaceName, isObjectName, isProjectName } from '../model/kubernetes.ts';
import { isNamespace, kindOfOwner, type ObjectMeta, onHub, type Snapshot } from '../model/object.ts';

const GROUP = 'work.karmada.io';
const WORK = { group: GROUP, kind: 'Work' };
const BINDING = { group: GROUP, kind: 'ResourceBinding' };
const CLUSTER_BINDING = { group: GROUP, kind: 'ClusterResourceBinding' };

const MANAGED = 'karmada.io/managed';
const WORK_NAMESPACE = 'work.karmada.io/namespace';
const WORK_NAME = 'work.karmada.io/name';
const TEMPLATE_UID = 'resourcetemplate.karmada.io/uid';
const BINDING_NAMESPACE = 'resourcebinding.karmada.io/namespace';
const BINDING_NAME = 'resourcebinding.karmada.io/name';
const CLUSTER_BINDING_NAME = 'clusterresourcebinding.karmada.io/name';

/** A binding that outlives its object has lost its owner reference, so only its spec still names that object. */
const BOUND = ['apiVersion', 'kind', 'name'].map((field) => `spec.resource.${field}`);

/** The project of whatever is in no namespace. */
const CLUSTER_SCOPED = 'cluster-scoped';

type Answer = Attribution | Unattributed | undefined;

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

const isCopy = (object: ObjectMeta) => !onHub(object) && object.labels?.[MANAGED] === 'true';
const isBinding = ({ resource }: ObjectMeta) => isKind(resource, BINDING) || isKind(resource, CLUSTER_BINDING);
const tenantOf = (object: ObjectMeta) => (isNamespace(object) ? object.name : (object.namespace ?? CLUSTER_SCOPED));

function ofCopy(copy: ObjectMeta): Answer {
  const { [WORK_NAMESPACE]: namespace, [WORK_NAME]: name, [TEMPLATE_UID]: uid } = copy.annotations ?? {};
  const tenant = tenantOf(copy);
  // What a member's own controllers make inherits the label, and not the annotations.
  if (!namespace || !name) return undefined;
  if (namespace !== `karmada-es-${copy.cluster}`) {
    const note = `Its Work is in ${JSON.stringify(namespace)}, so a hub that has another name for ${copy.cluster} wrote it.`;
    return { unattributed: 'other-upstream', note, tenant };
  }
  if (!isProjectName(name)) return { unattributed: 'invalid-mark', note: `${WORK_NAME} can name no Work.`, tenant };

  const work = onTheHub(WORK, namespace, name);
  return {
    tenant,
    chains: keptOnlyBy(work, copy),
    // Any Karmada writes some Works of the same names for a member, so a Work alone does not show that this is its hub.
    witness: [[work, { ...templateOf(copy), ...(uid && { uid }) }]],
    pool: copy.cluster,
  };
}

function ofWork(work: ObjectMeta, around: Snapshot): Answer {
  const { annotations = {} } = work;
  const namespace = annotations[BINDING_NAME] && annotations[BINDING_NAMESPACE];
  const name = annotations[BINDING_NAME] ?? annotations[CLUSTER_BINDING_NAME];
  if (name === undefined) return undefined;
  if (!isProjectName(name) || (BINDING_NAME in annotations && !isNamespaceName(namespace ?? ''))) {
    return { unattributed: 'invalid-mark', note: 'Its annotations can name no binding.' };
  }
  const binding = onTheHub(namespace ? BINDING : CLUSTER_BINDING, namespace, name);
  const isCarried = (each: ObjectMeta) => each.work?.name === work.name && each.work.namespace === work.namespace;
  const copy = around.namespaces.find(isCarried) ?? around.objects.find(isCarried);
  return { tenant: namespace ?? CLUSTER_SCOPED, chains: keptOnlyBy(binding, copy) };
}

function ofBinding(binding: ObjectMeta): Answer {
  const [apiVersion, kind, name] = BOUND.map((path) => binding.fields?.[path]);
  const tenant = tenantOf(binding);
  if (!apiVersion || !kind || !name || !isObjectName(name)) {
    return { unattributed: 'no-marks', note: 'Its spec.resource names no object.', tenant };
  }
  return { tenant, chains: [[onTheHub(kindOfOwner({ apiVersion, kind, name, uid: '' }), binding.namespace, name)]] };
}

function attribute(object: ObjectMeta, around: Snapshot): Answer {
  if (!onHub(object)) return isCopy(object) ? ofCopy(object) : undefined;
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
  if (!onHub(object)) return [`It lacks the label ${MANAGED}=true, or the annotations that name its Work.`];
  return [isKind(object.resource, WORK) ? 'It names no binding.' : 'On the hub, only Works and bindings are judged.'];
}

/** What Karmada itself left behind: a member's copy without its Work, a Work without its binding, and so on up. */
export const karmada: Convention = {
  name: 'karmada',
  isFallback: true,
  reads: {
    keys: [MANAGED, WORK_NAMESPACE, WORK_NAME, TEMPLATE_UID, BINDING_NAMESPACE, BINDING_NAME, CLUSTER_BINDING_NAME],
    fields: [BINDING, CLUSTER_BINDING].flatMap((kind) => BOUND.map((path) => ({ kind, path }))),
  },
  concerns: (object) => (onHub(object) ? isKind(object.resource, WORK) || isBinding(object) : isCopy(object)),
  concernsNamespace: () => true,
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
