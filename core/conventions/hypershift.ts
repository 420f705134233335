import type { Form } from './form/form.ts';

/** The control plane namespace of a HostedCluster that is gone. */
export const hypershift: Form = {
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
