/** What Kubernetes' own controllers make of an object that comes back. */
import { type Fields, fieldsOf, listOf, textAt, valueAt } from '../model/json.ts';
import type { KubeObject, OwnerReference, Ref } from '../model/kubernetes.ts';
import { kindIdOf, kindOfOwner } from '../model/object.ts';
import type { Saved } from '../store/backups.ts';

export const POD = '/Pod';
export const JOB = 'batch/Job';
export const SERVICE = '/Service';
export const QUOTA = '/ResourceQuota';
export const ACCOUNT = '/ServiceAccount';
export const CLAIM = '/PersistentVolumeClaim';
export const VOLUME = '/PersistentVolume';
export const STATEFUL_SET = 'apps/StatefulSet';
export const DEFINITION = 'apiextensions.k8s.io/CustomResourceDefinition';
export const WORKLOADS = [
  ...['apps/Deployment', 'apps/ReplicaSet', 'apps/DaemonSet', STATEFUL_SET],
  ...['batch/CronJob', JOB, '/ReplicationController'],
];

export const kindOf = ({ resource }: Pick<Saved, 'resource'>): string => kindIdOf(resource);

export const refOf = ({ resource, object: { metadata } }: Saved): Ref => ({
  resource,
  namespace: metadata.namespace,
  name: metadata.name,
});

/** A StatefulSet's claims must be there before it, or it makes empty ones. It then becomes their owner by itself. */
export function ownersOf(saved: Saved): OwnerReference[] {
  const owners = saved.object.metadata.ownerReferences ?? [];
  return kindOf(saved) === CLAIM ? owners.filter((owner) => kindIdOf(kindOfOwner(owner)) !== STATEFUL_SET) : owners;
}

/** The owner for which one of Kubernetes' controllers made it, such as a Pod's ReplicaSet. */
export function makerOf(saved: Saved): OwnerReference | undefined {
  return ownersOf(saved).find(
    (owner) => owner.controller && [...WORKLOADS, POD].includes(kindIdOf(kindOfOwner(owner))),
  );
}

/** Whether the controller of a workload has acted on it. A hub may run none. */
export const isObserved = ({ status }: KubeObject): boolean =>
  ['observedGeneration', 'startTime', 'conditions'].some((field) => valueAt(status, field) !== undefined);

/** Admission goes by a quota's status, which its controller writes a moment after the create. A hub may run none. */
export const isEnforcedQuota = ({ kind, status }: KubeObject): boolean =>
  kind === 'ResourceQuota' && valueAt(status, 'hard') !== undefined && valueAt(status, 'used') !== undefined;

/** True if a quota allowed fewer objects of some workload or custom kind than there were, and so would refuse some. */
export function isExceededQuota(saved: Saved): boolean {
  const [hard, used] = ['spec.hard', 'status.used'].map((path) => fieldsOf(valueAt(saved.object, path)));
  const isExceeded = (key: string) =>
    /^count\/.+\.|replicationcontrollers$/.test(key) && Number(used?.[key]) > Number(hard?.[key]);
  return kindOf(saved) === QUOTA && Object.keys(hard ?? {}).some(isExceeded);
}

const ENDPOINT_CONTROLLER = /^endpoint(-controller|slice(mirroring)?-controller\.k8s\.io)$/;

/**
 * Why it only mirrors something else, and is never created. Old endpoints would send traffic to whoever has those
 * addresses now. `namesake` is the Service of the same name, if that was saved too.
 */
export function whyDerived(saved: Saved, namesake: Saved | undefined): string | undefined {
  const { labels = {}, annotations = {} } = saved.object.metadata;
  const manager = labels['endpoints.kubernetes.io/managed-by'] ?? labels['endpointslice.kubernetes.io/managed-by'];
  const isManaged = ENDPOINT_CONTROLLER.test(manager ?? '');
  const ofService = 'Kubernetes works it out again from its Service.';
  switch (kindOf(saved)) {
    case '/Endpoints':
      return isManaged || valueAt(namesake?.object, 'spec.selector') ? ofService : undefined;
    case 'discovery.k8s.io/EndpointSlice':
      return isManaged ? ofService : undefined;
    case POD:
      return annotations['kubernetes.io/config.mirror'] ? 'Its kubelet makes it again.' : undefined;
  }
}

const JOB_ENDS = ['Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget'];
const isJobEnd = ({ type, status }: Fields) => status === 'True' && JOB_ENDS.includes(String(type));

/** Why it must not be created: a create drops the status, which alone says that its work is done. */
export function whyFinished(saved: Saved): string | undefined {
  const { spec, status } = saved.object;
  const ran = 'It had finished, and would run again.';
  switch (kindOf(saved)) {
    case JOB:
      return textAt(status, 'completionTime') || listOf(valueAt(status, 'conditions')).some(isJobEnd) ? ran : undefined;
    case POD:
      return ['Succeeded', 'Failed'].includes(textAt(status, 'phase') ?? '') ? ran : undefined;
    case 'snapshot.storage.k8s.io/VolumeSnapshot': {
      const content = textAt(status, 'boundVolumeSnapshotContentName');
      return content && textAt(spec, 'source.persistentVolumeClaimName')
        ? `It would take a new snapshot. The old one is in VolumeSnapshotContent ${content}, if that was retained.`
        : undefined;
    }
  }
}

/** Kubernetes puts these two in every new namespace at once. It keeps the first right, and leaves the second bare. */
export const isRootCa = (saved: Saved): boolean =>
  kindOf(saved) === '/ConfigMap' && saved.object.metadata.name === 'kube-root-ca.crt';
export const isDefaultAccount = (saved: Saved): boolean =>
  kindOf(saved) === ACCOUNT && saved.object.metadata.name === 'default';

export const ACCOUNT_UID = 'kubernetes.io/service-account.uid';

/** The ServiceAccount whose token a Secret holds. */
export function accountOfToken(saved: Saved): string | undefined {
  const isToken = kindOf(saved) === '/Secret' && saved.object.type === 'kubernetes.io/service-account-token';
  return isToken ? saved.object.metadata.annotations?.['kubernetes.io/service-account.name'] : undefined;
}
