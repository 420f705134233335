import type { Convention } from '../model/convention.ts';
import { kindIdOf } from '../model/object.ts';
import { conventionOf } from './form/convention.ts';
import type { Form } from './form/form.ts';

/** These stand for cloud resources, which their controllers tear down. */
const LOSSES = new Map([
  ['cluster.x-k8s.io/Machine', 'its node is shut down, and its cloud instance is deleted with its disks.'],
  [
    'hypershift.openshift.io/HostedControlPlane',
    'the cloud resources of its cluster, such as load balancers and security groups, are deleted.',
  ],
]);

const form: Form = {
  name: 'hypershift',
  match: { kind: 'Namespace', labels: 'hypershift.openshift.io/hosted-control-plane=true' },
  read: {
    // The namespace's name cannot be split again. Some of its contents have a bare name here, which is ignored.
    cluster: {
      from: '{annotation:hypershift.openshift.io/cluster}',
      in: 'contents',
      pattern: '(?<namespace>[^/]+)/(?<name>[^/]+)',
    },
    expected: { from: '{cluster.namespace}-{cluster.name}', replace: { '.': '-' } },
  },
  require: [['{expected}', '{name}']],
  source: {
    on: 'hub',
    kind: 'HostedCluster.hypershift.openshift.io',
    namespace: '{cluster.namespace}',
    name: '{cluster.name}',
  },
  tenant: '{cluster.namespace}.{cluster.name}',
};

/** The control plane namespace of a HostedCluster that is gone. */
export const hypershift = (): Convention => ({
  ...conventionOf(form),
  lossOf: ({ resource }) => LOSSES.get(kindIdOf(resource)),
});
