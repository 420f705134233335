// How `scan` tells which built-in systems have been at work on a cluster. Their conventions do the judging.
import { isEdgeNamespace, PROJECT_MARK } from '../conventions/datum/marks.ts';
import { CONFIG_MAP, type GroupKind, isKind, type Metadata, SECRET } from '../model/kubernetes.ts';
import type { Traces } from '../operations/scan/census.ts';

export const APPLICATION = { group: 'argoproj.io', kind: 'Application' };
export const KUSTOMIZATION = { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' };
export const HELM_RELEASE = { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' };
const HOSTED_CLUSTER = { group: 'hypershift.openshift.io', kind: 'HostedCluster' };

const has = ({ labels, annotations }: Metadata, key: string) => (labels?.[key] ?? annotations?.[key]) !== undefined;

const ofKinds =
  (...kinds: readonly GroupKind[]): NonNullable<Traces['sourceOf']> =>
  (resource, { name }) =>
    kinds.some((kind) => isKind(resource, kind)) ? { kind: resource.kind, name } : undefined;

export const SYSTEMS: readonly Traces[] = [
  {
    convention: 'argocd',
    // Charts set the label too, so it counts only on what Argo CD wrote.
    isMarked: (metadata) =>
      has(metadata, 'argocd.argoproj.io/tracking-id') ||
      (has(metadata, 'app.kubernetes.io/instance') &&
        metadata.managedFields?.some(({ manager }) => manager?.startsWith('argocd-')) === true),
    sourceOf: ofKinds(APPLICATION),
  },
  {
    convention: 'flux',
    isMarked: (metadata) => [KUSTOMIZATION, HELM_RELEASE].some(({ group }) => has(metadata, `${group}/name`)),
    sourceOf: ofKinds(KUSTOMIZATION, HELM_RELEASE),
  },
  {
    convention: 'helm',
    isMarked: (metadata) => has(metadata, 'meta.helm.sh/release-name'),
    sourceOf: (resource, { labels }) =>
      labels?.owner === 'helm' && labels.name && [SECRET, CONFIG_MAP].some((kind) => isKind(resource, kind))
        ? { kind: 'release', name: labels.name }
        : undefined,
  },
  {
    convention: 'hypershift',
    isMarked: (metadata) => has(metadata, 'hypershift.openshift.io/hosted-control-plane'),
    sourceOf: ofKinds(HOSTED_CLUSTER),
  },
  { convention: 'datum', isMarked: (metadata) => has(metadata, PROJECT_MARK) || isEdgeNamespace(metadata.name) },
  { convention: 'karmada', isMarked: (metadata) => has(metadata, 'work.karmada.io/name') },
  { convention: 'kcp', isMarked: (metadata) => has(metadata, 'kcp.io/namespace-locator') },
];
