import { expect, test } from 'vitest';
import { referencesOf, USER_KINDS } from '../../../core/model/references.ts';

const template = (spec) => ({ template: { spec } });
const service = { service: { namespace: 'other', name: 'a' } };
const fromSecret = { env: [{ valueFrom: { secretKeyRef: { name: 'a' } } }] };

test.for([
  ['Pod', { spec: { initContainers: [fromSecret] } }, ['apps//Secret/a']],
  ['Pod', { spec: { volumes: [{ projected: { sources: [{ configMap: { name: 'a' } }] } }] } }, ['apps//ConfigMap/a']],
  ['DaemonSet', { spec: template({ runtimeClassName: 'a' }) }, ['/node.k8s.io/RuntimeClass/a']],
  [
    'CronJob',
    { spec: { jobTemplate: { spec: template({ volumes: [{ persistentVolumeClaim: { claimName: 'a' } }] }) } } },
    ['apps//PersistentVolumeClaim/a'],
  ],
  ['StatefulSet', { spec: { serviceName: 'a' } }, ['apps//Service/a']],
  [
    'PersistentVolumeClaim',
    { spec: { volumeName: 'a', storageClassName: 'b' } },
    ['//PersistentVolume/a', '/storage.k8s.io/StorageClass/b'],
  ],
  [
    'HTTPRoute',
    { spec: { rules: [{ backendRefs: [service.service, { kind: 'Bucket', name: 'b' }] }] } },
    ['other//Service/a'],
  ],
  [
    'RoleBinding',
    { roleRef: { kind: 'ClusterRole', name: 'a' }, subjects: [{ kind: 'User', name: 'b' }] },
    ['/rbac.authorization.k8s.io/ClusterRole/a'],
  ],
  [
    'ValidatingAdmissionPolicyBinding',
    { spec: { policyName: 'a' } },
    ['/admissionregistration.k8s.io/ValidatingAdmissionPolicy/a'],
  ],
  ['MutatingWebhookConfiguration', { webhooks: [{ clientConfig: service }] }, ['other//Service/a']],
  ['APIService', { spec: service }, ['other//Service/a']],
  ['APIService', { spec: { service: null } }, []],
] as const)('a %s with %j names %j', ([kind, content, addresses]) => {
  const user = USER_KINDS.find((each) => each.kind === kind);
  const named = referencesOf(user, { metadata: { namespace: 'apps', name: 'user', uid: '1' }, ...content });
  expect(named.map(({ address }) => address)).toEqual(addresses);
});
