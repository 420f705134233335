// What Kubernetes and its usual add-ons do by themselves, as against what a person or another controller asked for.
import { isFields } from './json.ts';
import { kindIdOf, kindOfOwner, type ObjectMeta } from './object.ts';

const MANAGERS = [
  'kube-controller-manager',
  'kube-scheduler',
  'kube-apiserver',
  'kubelet',
  'cloud-controller-manager',
  'k3s',
];

const FINALIZER =
  /^(kubernetes|orphan|foregroundDeletion|customresourcecleanup\.apiextensions\.k8s\.io|((batch|service|resource)\.)?kubernetes\.io\/.*|networking\.k8s\.io\/.*)$/;

const IN_EVERY_NAMESPACE = [
  '/ServiceAccount/default',
  ...['kube-root-ca.crt', 'openshift-service-ca.crt', 'istio-ca-root-cert', 'istio-ca-crl'].map(
    (name) => `/ConfigMap/${name}`,
  ),
];

const FOLLOWING_KINDS = ['/Endpoints', 'coordination.k8s.io/Lease'];

/** trust-manager puts this label on the CA bundles that it writes into every namespace. */
export const CA_BUNDLE_LABEL = 'trust.cert-manager.io/bundle';

export const isBuiltInManager = (manager: string): boolean => MANAGERS.includes(manager);

export const isBuiltInFinalizer = (finalizer: string): boolean => FINALIZER.test(finalizer);

/** Kubernetes keeps the claims of a deleted StatefulSet on purpose, so only one that is there accounts for them. */
const isOfOne = (claim: string, statefulSets: readonly string[]) =>
  statefulSets.some((name) => claim.replace(/\d+$/, '').endsWith(`-${name}-`));

/** True for what a namespace holds without anyone having put it there. `statefulSets` are the names of those in it. */
export function comesByItself(object: ObjectMeta, statefulSets: readonly string[]): boolean {
  const { resource, name, labels, managers = [], owners = [] } = object;
  if (kindIdOf(resource) === '/PersistentVolumeClaim' && !isOfOne(name, statefulSets)) return false;
  return (
    FOLLOWING_KINDS.includes(kindIdOf(resource)) ||
    IN_EVERY_NAMESPACE.includes(`${kindIdOf(resource)}/${name}`) ||
    labels?.[CA_BUNDLE_LABEL] !== undefined ||
    owners.some((owner) => kindOfOwner(owner).group === 'trust.cert-manager.io') ||
    (managers.length > 0 && managers.every(isBuiltInManager))
  );
}

/** Whether a manager's `fieldsV1` have a field that is neither status nor metadata, a Pod template's included. */
export function hasContent(fields: unknown, isTop = true): boolean {
  return Object.entries(isFields(fields) ? fields : {}).some(([key, inner]) => {
    if (key === '.' || key === 'f:metadata' || (isTop && key === 'f:status')) return false;
    return Object.keys(Object(inner)).length === 0 || hasContent(inner, false);
  });
}
