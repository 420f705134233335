// Where one object names another that it cannot work without.
import { unique } from './collections.ts';
import { type Fields, fieldsOf, textAt } from './json.ts';
import type { GroupKind, KubeObject } from './kubernetes.ts';
import { addressOf, kindIdOf, type ObjectMeta } from './object.ts';

type ReferredKind = GroupKind & { readonly isClusterScoped?: boolean };

/** Gives the name that a field stands for, where that is not its text. */
type NameOf = (value: unknown, user: KubeObject) => string | undefined;

/** The path to a name, through any lists. A `kind` or a `namespace` beside that name is honoured. */
type Field = readonly [path: string, target: ReferredKind, verb: string, nameOf?: NameOf];

export interface UserKind extends GroupKind {
  readonly fields: readonly Field[];
  /** It may name an object in any namespace. */
  readonly reachesAcross?: boolean;
  /** Its fields are all in its metadata, so the rest is not fetched. */
  readonly isMetadataEnough?: boolean;
}

const RBAC = 'rbac.authorization.k8s.io';
const NETWORKING = 'networking.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io';
const GATEWAYS = 'gateway.networking.k8s.io';

const core = (kind: string): ReferredKind => ({ group: '', kind });
const clusterScoped = (group: string, kind: string): ReferredKind => ({ group, kind, isClusterScoped: true });

const CONFIG_MAP = core('ConfigMap');
const SECRET = core('Secret');
const SERVICE = core('Service');
const ACCOUNT = core('ServiceAccount');
const CLAIM = core('PersistentVolumeClaim');
const STORAGE_CLASS = clusterScoped('storage.k8s.io', 'StorageClass');

const VOLUME_DRIVERS = ['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'];

const CSI_STEPS = ['controllerPublish', 'controllerExpand', 'nodeStage', 'nodePublish', 'nodeExpand'];

/** A StatefulSet has a claim for each replica that it ever had, and takes it up again when it is scaled up. */
const claimsOfTemplate: NameOf = (template, { metadata }) => `${template}-${metadata.name}-*`;

/** Kubernetes deletes a token's Secret with its account. Those that it made by itself, under a random name, do not count. */
const accountOfToken: NameOf = (annotations, { metadata }) => {
  const account = fieldsOf(annotations)['kubernetes.io/service-account.name'];
  const generatedFor = /^(.+)-(token|dockercfg)-[b-df-hj-np-tv-xz24-9]{5}$/.exec(metadata.name)?.[1];
  return typeof account === 'string' && account !== generatedFor ? account : undefined;
};

const POD: readonly Field[] = [
  ['volumes.configMap.name', CONFIG_MAP, 'mounts'],
  ['volumes.secret.secretName', SECRET, 'mounts'],
  ['volumes.projected.sources.configMap.name', CONFIG_MAP, 'mounts'],
  ['volumes.projected.sources.secret.name', SECRET, 'mounts'],
  ['volumes.persistentVolumeClaim.claimName', CLAIM, 'mounts'],
  ['volumes.ephemeral.volumeClaimTemplate.spec.storageClassName', STORAGE_CLASS, 'gets a volume from'],
  ['volumes.csi.nodePublishSecretRef.name', SECRET, 'mounts a volume with'],
  ['volumes.azureFile.secretName', SECRET, 'mounts a volume with'],
  ...VOLUME_DRIVERS.map((driver): Field => [`volumes.${driver}.secretRef.name`, SECRET, 'mounts a volume with']),
  ...['containers', 'initContainers', 'ephemeralContainers'].flatMap((containers): Field[] => [
    [`${containers}.env.valueFrom.configMapKeyRef.name`, CONFIG_MAP, 'takes its environment from'],
    [`${containers}.env.valueFrom.secretKeyRef.name`, SECRET, 'takes its environment from'],
    [`${containers}.envFrom.configMapRef.name`, CONFIG_MAP, 'takes its environment from'],
    [`${containers}.envFrom.secretRef.name`, SECRET, 'takes its environment from'],
  ]),
  ['serviceAccountName', ACCOUNT, 'runs as', (name) => String(name || 'default')],
  ['imagePullSecrets.name', SECRET, 'pulls images with'],
  ['priorityClassName', clusterScoped('scheduling.k8s.io', 'PriorityClass'), 'takes its priority from'],
  ['runtimeClassName', clusterScoped('node.k8s.io', 'RuntimeClass'), 'takes its runtime from'],
];

const podAt = (spec: string) => POD.map(([path, ...rest]): Field => [`${spec}.${path}`, ...rest]);
const TEMPLATE = podAt('spec.template.spec');

const ROUTE: readonly Field[] = [
  ['spec.parentRefs.name', { group: GATEWAYS, kind: 'Gateway' }, 'is attached to'],
  ['spec.rules.backendRefs.name', SERVICE, 'routes to'],
  ['spec.rules.filters.requestMirror.backendRef.name', SERVICE, 'mirrors requests to'],
];

const BINDING: readonly Field[] = [
  ['roleRef.name', { group: RBAC, kind: 'Role' }, 'binds'],
  ['roleRef.name', clusterScoped(RBAC, 'ClusterRole'), 'binds'],
  ['subjects.name', ACCOUNT, 'grants a role to'],
];

const valuesAt = (path: string) => [CONFIG_MAP, SECRET].map((kind): Field => [path, kind, 'takes its values from']);

const local = (group: string, kinds: string[], fields: readonly Field[]): UserKind[] =>
  kinds.map((kind) => ({ group, kind, fields }));
const across = (group: string, kinds: string[], fields: readonly Field[]): UserKind[] =>
  kinds.map((kind) => ({ group, kind, fields, reachesAcross: true }));

export const USER_KINDS: readonly UserKind[] = [
  ...local('', ['Pod'], podAt('spec')),
  ...local('', ['PodTemplate'], podAt('template.spec')),
  ...local('', ['ReplicationController'], TEMPLATE),
  ...local('apps', ['Deployment', 'ReplicaSet', 'DaemonSet'], TEMPLATE),
  ...local(
    'apps',
    ['StatefulSet'],
    [
      ...TEMPLATE,
      ['spec.serviceName', SERVICE, "takes its Pods' hostnames from"],
      ['spec.volumeClaimTemplates.metadata.name', CLAIM, 'keeps its data in', claimsOfTemplate],
      ['spec.volumeClaimTemplates.spec.storageClassName', STORAGE_CLASS, 'gets its volumes from'],
    ],
  ),
  ...local('batch', ['Job'], TEMPLATE),
  ...local('batch', ['CronJob'], podAt('spec.jobTemplate.spec.template.spec')),
  ...local('', ['ServiceAccount'], [['imagePullSecrets.name', SECRET, 'pulls images with']]),
  {
    ...SECRET,
    fields: [['metadata.annotations', ACCOUNT, 'holds a token of', accountOfToken]],
    isMetadataEnough: true,
  },
  ...local(
    'autoscaling',
    ['HorizontalPodAutoscaler'],
    ['Deployment', 'StatefulSet'].map((kind) => ['spec.scaleTargetRef.name', { group: 'apps', kind }, 'scales']),
  ),
  ...across(
    '',
    ['PersistentVolume'],
    CSI_STEPS.map((step) => [`spec.csi.${step}SecretRef.name`, SECRET, 'is mounted with']),
  ),
  ...local(
    '',
    ['PersistentVolumeClaim'],
    [
      ['spec.volumeName', clusterScoped('', 'PersistentVolume'), 'is bound to'],
      ['spec.storageClassName', STORAGE_CLASS, 'gets its volume from'],
    ],
  ),
  ...local(
    NETWORKING,
    ['Ingress'],
    [
      ['spec.defaultBackend.service.name', SERVICE, 'routes to'],
      ['spec.rules.http.paths.backend.service.name', SERVICE, 'routes to'],
      ['spec.tls.secretName', SECRET, 'takes a certificate from'],
      ['spec.ingressClassName', clusterScoped(NETWORKING, 'IngressClass'), 'is served by'],
    ],
  ),
  ...local(
    'route.openshift.io',
    ['Route'],
    [
      ['spec.to.name', SERVICE, 'routes to'],
      ['spec.alternateBackends.name', SERVICE, 'routes to'],
    ],
  ),
  ...across(GATEWAYS, ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'], ROUTE),
  ...across(
    GATEWAYS,
    ['Gateway'],
    [
      ['spec.listeners.tls.certificateRefs.name', SECRET, 'takes a certificate from'],
      ['spec.gatewayClassName', clusterScoped(GATEWAYS, 'GatewayClass'), 'is served by'],
    ],
  ),
  ...across(RBAC, ['RoleBinding', 'ClusterRoleBinding'], BINDING),
  ...across(
    ADMISSION,
    ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'],
    [['webhooks.clientConfig.service.name', SERVICE, 'calls']],
  ),
  ...['ValidatingAdmissionPolicy', 'MutatingAdmissionPolicy'].flatMap((policy) =>
    across(
      ADMISSION,
      [`${policy}Binding`],
      [
        ['spec.policyName', clusterScoped(ADMISSION, policy), 'enforces'],
        ['spec.paramRef.name', CONFIG_MAP, 'takes its parameters from'],
      ],
    ),
  ),
  ...across('apiregistration.k8s.io', ['APIService'], [['spec.service.name', SERVICE, 'is served by']]),
  ...across(
    'apiextensions.k8s.io',
    ['CustomResourceDefinition'],
    [['spec.conversion.webhook.clientConfig.service.name', SERVICE, 'converts its objects with']],
  ),
  ...local('helm.toolkit.fluxcd.io', ['HelmRelease'], valuesAt('spec.valuesFrom.name')),
  ...local(
    'kustomize.toolkit.fluxcd.io',
    ['Kustomization'],
    [...valuesAt('spec.postBuild.substituteFrom.name'), ['spec.decryption.secretRef.name', SECRET, 'decrypts with']],
  ),
];

export const mayName = ({ fields }: UserKind, kind: GroupKind): boolean =>
  fields.some(([, target]) => target.kind === kind.kind && target.group === kind.group);

const entriesAt = (entry: Fields, [step, ...rest]: readonly string[]): Fields[] =>
  step === undefined ? [entry] : [entry[step] ?? []].flat().flatMap((inner) => entriesAt(fieldsOf(inner), rest));

/** The addresses by which an object may be named. A StatefulSet names its claims with `*` for the replica's number. */
export function namesOf(object: ObjectMeta): string[] {
  const address = addressOf(object);
  return unique([address, address.replace(/-\d+$/, '-*')]);
}

/** The addresses of what an object names, each with the verb for that use. */
export function referencesOf({ fields }: UserKind, object: KubeObject): { address: string; verb: string }[] {
  return fields.flatMap(([path, target, verb, nameOf]) => {
    const steps = path.split('.');
    const key = steps.pop() ?? '';
    return entriesAt(object, steps).flatMap((entry) => {
      const name = nameOf ? nameOf(entry[key], object) : textAt(entry, key);
      if (!name || (entry.kind || target.kind) !== target.kind) return [];
      const namespace = target.isClusterScoped ? '' : (textAt(entry, 'namespace') ?? object.metadata.namespace);
      return { address: `${namespace}/${kindIdOf(target)}/${name}`, verb };
    });
  });
}
