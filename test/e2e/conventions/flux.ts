// Plants what Flux's controllers write, since they cannot be installed here.
import { collectionPath } from '../../../sandbox/discovery.ts';
import { manifest } from '../../../sandbox/workloads.ts';

export const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io';
export const HELM = 'helm.toolkit.fluxcd.io';

const idOf = ({ apiVersion, kind, metadata: { namespace = '', name } }) =>
  [namespace, name.replaceAll(':', '__'), apiVersion.includes('/') ? apiVersion.split('/')[0] : '', kind].join('_');

export async function fluxOn(cluster) {
  await cluster.installKinds({ group: KUSTOMIZE, kind: 'Kustomization' }, { group: HELM, kind: 'HelmRelease' });
  await cluster.createAll(['apps', 'flux-system'].map((name) => manifest(`Namespace ${name}`)));
  const served = await cluster.discover();

  /** Creates an object or, with `method` PATCH, changes it, in the name of a field manager. */
  function write(manager: string, object, method = 'POST') {
    const kind = served.find((each) => each.kind === object.kind);
    const path =
      collectionPath(kind, object.metadata.namespace) + (method === 'POST' ? '' : `/${object.metadata.name}`);
    return cluster.request(method, `${path}?fieldManager=${manager}`, { ...object, apiVersion: kind.apiVersion });
  }

  const labelled = (group: string, name: string, { metadata, ...rest }) => ({
    ...rest,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [`${group}/name`]: name, [`${group}/namespace`]: 'flux-system' },
    },
  });

  return {
    write,
    /** Applies objects in turn for the Kustomization flux-system/`name`, which need not exist. */
    async apply(name: string, ...objects) {
      const applied = [];
      for (const object of objects)
        applied.push(await write('kustomize-controller', labelled(KUSTOMIZE, name, object)));
      return applied;
    },
    /** The object as a chart's post-renderer leaves it, for the HelmRelease flux-system/`name`. */
    rendered: (name: string, object) => labelled(HELM, name, object),
    /** Creates the Kustomization, or replaces its inventory. It is ready, unless `status` says otherwise. */
    async kustomization(name: string, listed, { spec = {}, status = {} } = {}) {
      const source = await cluster.ensure({
        kind: 'Kustomization',
        metadata: { name, namespace: 'flux-system' },
        spec,
      });
      const inventory = { entries: listed.map((object) => ({ id: idOf(object), v: 'v1' })) };
      const ready = { conditions: [{ type: 'Ready', status: 'True' }], observedGeneration: source.metadata.generation };
      return cluster.patch(source, { status: { ...ready, inventory, ...status } }, 'status');
    },
  };
}
