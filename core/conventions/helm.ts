// Helm keeps one record for each revision of a release, as a Secret or a ConfigMap.
import type { Attribution, Convention, Unattributed } from '../model/convention.ts';
import { CONFIG_MAP, type KubeObject, type Resource, SECRET } from '../model/kubernetes.ts';
import type { ObjectMeta } from '../model/object.ts';
import type { Deployer, Want } from '../model/sharing.ts';
import { parseKeep } from './form/keep.ts';
import { tenantOf } from './gitops.ts';
import { byMarks, invalidMark, type Named } from './marks.ts';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
export const HELM_KEEP = 'helm.sh/resource-policy=keep';
const RECORDS = 'owner=helm';

/** The labels that Flux adds to what it installs for a HelmRelease. */
export const FLUX_NAME = 'helm.toolkit.fluxcd.io/name';
export const FLUX_NAMESPACE = 'helm.toolkit.fluxcd.io/namespace';

function releaseOf({ annotations = {} }: ObjectMeta): Named | undefined {
  const { [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace } = annotations;
  return name === undefined || namespace === undefined ? undefined : { namespace, name };
}

function recordOf({ metadata: { namespace, name, labels } }: KubeObject, resource: Resource) {
  return { resource, namespace, name, release: labels?.name };
}

function wantOf(source: Want['source'], { namespace, name }: Named, fluxNamespace: string | undefined): Want {
  const release = `${source.namespace}/${name}`;
  // Flux stores a release in its HelmRelease's namespace, unless told otherwise.
  if (source.namespace !== namespace && source.namespace !== fluxNamespace) {
    const sentence = (subject: string) =>
      `Helm has a release of the same name, ${release}, which may have installed ${subject}.`;
    return { source, effect: 'listed-elsewhere', sentence };
  }
  if (fluxNamespace === undefined) {
    return { source, effect: 'keep', sentence: (subject) => `The Helm release ${release} installed ${subject}.` };
  }
  const sentence = (subject: string) =>
    `Helm still has the release that installed ${subject}. To end it, run "helm uninstall ${name} --namespace ${source.namespace}".`;
  return { source, effect: 'hold', sentence };
}

export const helmDeployer: Deployer = {
  on: 'hub',
  keys: [RELEASE_NAME, RELEASE_NAMESPACE, FLUX_NAMESPACE],
  concerns: (object) => releaseOf(object) !== undefined,
  async read(list) {
    const lists = [SECRET, CONFIG_MAP].map((kind) => list({ kind, labelSelector: RECORDS }, recordOf));
    const records = Map.groupBy((await Promise.all(lists)).flat(), ({ release }) => release);
    return (object) => {
      const release = releaseOf(object);
      if (!release) return [];
      // One revision stands for its release.
      const byNamespace = new Map(records.get(release.name)?.map((record) => [record.namespace, record]));
      return [...byNamespace.values()].map((record) => wantOf(record, release, object.labels?.[FLUX_NAMESPACE]));
    };
  },
};

/** What Helm installed for a release of which no record is left. With `besideFlux`, a HelmRelease's objects are left to `flux`. */
export function helm({ besideFlux }: { readonly besideFlux: boolean }): Convention {
  const keys = new Set([RELEASE_NAME, RELEASE_NAMESPACE, FLUX_NAME, FLUX_NAMESPACE]);

  function attribute(object: ObjectMeta): Attribution | Unattributed | undefined {
    const release = releaseOf(object);
    if (!release || (besideFlux && object.labels?.[FLUX_NAME] && object.labels[FLUX_NAMESPACE])) return undefined;
    const labelled = { selector: RECORDS, nameLabel: 'name', otherKinds: [CONFIG_MAP] };
    return (
      invalidMark('release', release) ?? {
        tenant: tenantOf(release),
        chains: [[{ on: 'hub', kind: SECRET, called: 'release', ...release, labelled }]],
      }
    );
  }

  const lack = `It lacks the annotations ${RELEASE_NAME} and ${RELEASE_NAMESPACE}${besideFlux ? ", or is a HelmRelease's" : ''}.`;
  return {
    name: 'helm',
    ...byMarks(attribute, parseKeep([HELM_KEEP], keys), lack),
    reads: { keys: [...keys] },
    sharing: { deployers: [], managers: ['helm', 'helm-controller'], marksOf: () => [RELEASE_NAME, RELEASE_NAMESPACE] },
    // The records are only ever listed, which every role allows.
    asks: [],
    writes: [{ annotations: [{ key: RELEASE_NAME }, { key: RELEASE_NAMESPACE }] }],
  };
}
