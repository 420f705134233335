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
