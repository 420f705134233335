/** A valid object of each kind that Kubernetes stores. `text` and `number` are generated. */
const containers = (text) => [{ name: 'app', image: 'app', args: [text], env: [{ name: 'A', value: text }] }];
const selector = { matchLabels: { app: 'a' } };
const template = (text, more = {}) => ({
  metadata: { labels: selector.matchLabels },
  spec: { containers: containers(text), ...more },
});
const job = (text, number) => ({ backoffLimit: number, template: template(text, { restartPolicy: 'Never' }) });
const devices = { devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu' } }] } };
const group = 'rbac.authorization.k8s.io';
const rules = (text) => [{ apiGroups: [''], resources: ['pods'], verbs: ['get'], resourceNames: [text] }];
const binding = (kind, text) => ({
  roleRef: { apiGroup: group, kind, name: 'sample' },
  subjects: [{ apiGroup: group, kind: 'User', name: `user ${text}` }],
});

export const namespacedSamples = (text, number) => ({
  ConfigMap: { data: { text }, binaryData: { bytes: btoa('\0\xff') }, immutable: true },
  Secret: { data: { text: Buffer.from(text).toString('base64') } },
  Endpoints: { subsets: [{ addresses: [{ ip: '192.0.2.1' }], ports: [{ port: number }] }] },
  EndpointSlice: { addressType: 'IPv4', endpoints: [{ addresses: ['192.0.2.1'] }], ports: [{ port: number }] },
  Service: { spec: { type: 'LoadBalancer', externalTrafficPolicy: 'Local', ports: [{ port: number }] } },
  ServiceAccount: { imagePullSecrets: [{ name: 'registry' }], automountServiceAccountToken: false },
  LimitRange: { spec: { limits: [{ type: 'PersistentVolumeClaim', max: { storage: '1Ei' } }] } },
  ResourceQuota: { spec: { hard: { 'count/widgets.example.com': String(number) } } },
  PersistentVolumeClaim: {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: `${number}Mi` } } },
  },
  Pod: { spec: { containers: containers(text), terminationGracePeriodSeconds: JSON.rawJSON('9007199254740993') } },
  PodTemplate: { template: template(text) },
  ReplicationController: { spec: { replicas: number, template: template(text) } },
  ControllerRevision: { revision: JSON.rawJSON('9223372036854775807'), data: { text } },
  DaemonSet: { spec: { selector, template: template(text) } },
  Deployment: { spec: { replicas: number, selector, template: template(text) } },
  ReplicaSet: { spec: { replicas: number, selector, template: template(text) } },
  StatefulSet: { spec: { replicas: number, selector, template: template(text) } },
  Job: { spec: job(text, number) },
  CronJob: { spec: { schedule: '0 3 * * *', jobTemplate: { spec: job(text, number) } } },
  HorizontalPodAutoscaler: {
    spec: { maxReplicas: number, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'sample' } },
  },
  Ingress: { spec: { defaultBackend: { service: { name: 'sample', port: { number } } } } },
  NetworkPolicy: { spec: { podSelector: {}, ingress: [{}], egress: [{ ports: [{ port: number }] }] } },
  PodDisruptionBudget: { spec: { minAvailable: number, selector: {} } },
  Role: { rules: rules(text) },
  RoleBinding: binding('Role', text),
  CSIStorageCapacity: { storageClassName: 'sample', capacity: `${number}Gi` },
  Lease: { spec: { holderIdentity: text, leaseDurationSeconds: number, renewTime: '2026-01-01T00:00:00.123456Z' } },
  ResourceClaim: { spec: devices },
  ResourceClaimTemplate: { spec: { spec: devices } },
});

const webhooks = [
  {
    name: 'a.example.com',
    clientConfig: { url: 'https://127.0.0.1:1' },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  },
];
const widgets = { apiGroups: ['none.example.com'], apiVersions: ['*'], operations: ['CREATE'], resources: ['*'] };
const REQUEST = `-----BEGIN CERTIFICATE REQUEST-----
MIGLMD8CAQAwDDEKMAgGA1UEAwwBYTAqMAUGAytlcAMhAPka2Lqfk8L0FpVP6Z65
7kTx9raRpKBRuqqIJ6EWpEY3oAAwBQYDK2VwA0EAl6QCxDIGIaSgceBARTgxOV+p
OBEFA6k7va7011kc8i8zSNIBwvzYb6HystIuNUKo1cDZCmEh1mfvc0FTPN5hCA==
-----END CERTIFICATE REQUEST-----`;

/** A Namespace can own these. A `name` is given where it cannot be any. */
export const clusterSamples = (text, number) => ({
  Node: { spec: { unschedulable: true, providerID: `example://${number}` } },
  PersistentVolume: {
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: `${number}Gi` },
      csi: { driver: 'a.io', volumeHandle: 'a' },
    },
  },
  CertificateSigningRequest: { spec: { request: btoa(REQUEST), signerName: 'example.com/a', usages: ['client auth'] } },
  IngressClass: { spec: { controller: 'example.com/a' } },
  IPAddress: { name: '192.0.2.1', spec: { parentRef: { group: 'example.com', resource: 'widgets', name: 'a' } } },
  // From a range of the server's own family, the sample Service would now and then get its address.
  ServiceCIDR: { spec: { cidrs: ['2001:db8::/112'] } },
  ClusterRole: { rules: rules(text) },
  ClusterRoleBinding: binding('ClusterRole', text),
  CSIDriver: { spec: { attachRequired: false } },
  CSINode: { spec: { drivers: [{ name: 'a.io', nodeID: 'a' }] } },
  StorageClass: { provisioner: 'a.io', parameters: { text } },
  VolumeAttachment: { spec: { attacher: 'a.io', nodeName: 'sample', source: { persistentVolumeName: 'sample' } } },
  VolumeAttributesClass: { driverName: 'a.io', parameters: { size: String(number) } },
  MutatingWebhookConfiguration: { webhooks },
  ValidatingWebhookConfiguration: { webhooks },
  ValidatingAdmissionPolicy: {
    spec: { matchConstraints: { resourceRules: [widgets] }, validations: [{ expression: 'true' }] },
  },
  ValidatingAdmissionPolicyBinding: { spec: { policyName: 'sample', validationActions: ['Audit'] } },
  PriorityClass: { value: number, description: text },
  RuntimeClass: { handler: 'runc' },
  DeviceClass: { spec: {} },
  ResourceSlice: {
    spec: { driver: 'a.io', allNodes: true, pool: { name: 'a', generation: number, resourceSliceCount: 1 } },
  },
  FlowSchema: { spec: { priorityLevelConfiguration: { name: 'sample' }, matchingPrecedence: 9000 } },
  PriorityLevelConfiguration: { spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } } },
});
