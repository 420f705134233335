// What Karmada's labels and annotations say of an object.
import { listOf, textAt, valueAt } from '../model/json.ts';
import { type GroupKind, isKind, type KubeObject, type Metadata, type Resource } from '../model/kubernetes.ts';
import { HUB, type Target } from '../model/object.ts';
import type { Propagation } from '../model/propagation.ts';
import { isWorkOfAnother, workNameOf } from '../model/work-name.ts';
import { bindingName, EXECUTION_PREFIX, WORKS } from './bindings.ts';

export const MANAGED_LABEL = 'karmada.io/managed';
const PROTECTED_LABEL = 'resourcetemplate.karmada.io/deletion-protected';

/** The kinds that make Works without a binding, with the prefix of the labels that name them and what they carry. */
const MAKERS: readonly { readonly resource: Resource; readonly prefix: string; readonly carries: string }[] = [
  { group: 'networking.karmada.io', kind: 'MultiClusterService', carries: 'MultiClusterService' },
  { group: 'policy.karmada.io', kind: 'FederatedResourceQuota', carries: 'ResourceQuota' },
].map(({ group, kind, carries }) => ({
  resource: { group, kind, version: 'v1alpha1', plural: `${kind.toLowerCase()}s`, namespaced: true },
  prefix: `${kind.toLowerCase()}.karmada.io`,
  carries,
}));

/** Old versions of Karmada wrote as labels what are now annotations. */
const markOf = ({ annotations, labels }: Metadata, key: string) => annotations?.[key] ?? labels?.[key];

/** The Works that collect EndpointSlices have the same labels as a MultiClusterService's own, and other names. */
function madeWithoutBinding(work: Metadata): Omit<Target, 'member'> | undefined {
  for (const { resource, prefix, carries } of MAKERS) {
    const [namespace, name] = [markOf(work, `${prefix}/namespace`), markOf(work, `${prefix}/name`)];
    if (!namespace || !name || work.name !== workNameOf(carries, namespace, name)) continue;
    return { namespace, binding: bindingName(carries, name), maker: { resource, namespace, name } };
  }
  return undefined;
}

function carriedBy(work: Metadata): Omit<Target, 'member'> | undefined {
  const namespace = markOf(work, 'resourcebinding.karmada.io/namespace');
  const binding = markOf(work, 'resourcebinding.karmada.io/name');
  if (namespace && binding) return { namespace, binding };
  const clusterBinding = markOf(work, 'clusterresourcebinding.karmada.io/name');
  const carried = clusterBinding && /^([^.]+)-namespace$/.exec(clusterBinding)?.[1];
  if (carried) return { namespace: carried, namespaceBinding: clusterBinding };
  if (clusterBinding) return { namespace: '', binding: clusterBinding };
  const owner = work.ownerReferences?.find(({ kind }) => kind === 'Namespace');
  return owner ? { namespace: owner.name } : madeWithoutBinding(work);
}

function targetOf(work: KubeObject): Target | undefined {
  const carried = carriedBy(work.metadata);
  if (!carried) return undefined;
  const [manifest] = listOf(valueAt(work, 'spec.workload.manifests'));
  const copyNamespace = textAt(manifest, 'metadata.namespace') ?? carried.namespace;
  return {
    member: (work.metadata.namespace ?? '').slice(EXECUTION_PREFIX.length),
    ...carried,
    ...(valueAt(work, 'spec.preserveResourcesOnDeletion') === true && { preserves: true }),
    ...(copyNamespace !== carried.namespace && { copyNamespace }),
  };
}

/** A child or a clone of a copy inherits its marks, and is the member's own all the same. */
function describeOnMember({ kind }: GroupKind, metadata: Metadata): ReturnType<Propagation['describe']> {
  const namespace = markOf(metadata, 'work.karmada.io/namespace');
  const name = markOf(metadata, 'work.karmada.io/name');
  if (name && isWorkOfAnother(name, kind, metadata.namespace, metadata.name)) return {};
  return {
    ...(metadata.labels?.[MANAGED_LABEL] === 'true' && { managed: true }),
    ...(namespace && name && { work: { namespace, name } }),
  };
}

function describeOnHub(kind: GroupKind, object: KubeObject): ReturnType<Propagation['describe']> {
  const { labels } = object.metadata;
  const target = isKind(kind, WORKS) && targetOf(object);
  const bindingId =
    kind.group === WORKS.group &&
    (labels?.['resourcebinding.karmada.io/permanent-id'] ?? labels?.['clusterresourcebinding.karmada.io/permanent-id']);
  return {
    ...(labels?.[MANAGED_LABEL] === 'true' && { managed: true }),
    ...(target && { target }),
    ...(bindingId && { bindingId }),
  };
}

export const describe: Propagation['describe'] = (cluster, kind, object) => ({
  ...(object.metadata.labels?.[PROTECTED_LABEL] === 'Always' && { hold: PROTECTED_LABEL }),
  ...(cluster === HUB ? describeOnHub(kind, object) : describeOnMember(kind, object.metadata)),
});
