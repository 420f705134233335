// Reads where Argo CD runs, how each instance tracks its objects, and what each Application lists.
import { isDeepStrictEqual } from 'node:util';
import { type Fields, fieldsOf, listOf, textAt, valueAt } from '../../model/json.ts';
import { CONFIG_MAP, type KubeObject, type Resource } from '../../model/kubernetes.ts';
import type { ListKind } from '../../model/sharing.ts';
import type { LiveSource } from '../gitops.ts';

export const APPLICATION = { group: 'argoproj.io', kind: 'Application' };
export const SETTINGS = { kind: CONFIG_MAP, name: 'argocd-cm' };
export const DEFAULT_LABEL = 'app.kubernetes.io/instance';

/** The conditions under which an Application's list of resources is not to be trusted. */
const BLOCKING = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];

export interface Instance {
  readonly namespace: string;
  /** Undefined if it is not set. The default was `label` before Argo CD 3.0, and is `annotation` since. */
  readonly method?: string | undefined;
  readonly labelKey?: string | undefined;
  readonly installationID?: string | undefined;
}

export interface Installed {
  readonly instances: readonly Instance[];
  readonly applications: readonly LiveSource[];
}

function instanceOf({ metadata, data }: KubeObject): Instance {
  const setting = (key: string) => String(fieldsOf(data)[key] ?? '') || undefined;
  return {
    namespace: metadata.namespace ?? '',
    method: setting('application.resourceTrackingMethod'),
    labelKey: setting('application.instanceLabelKey'),
    installationID: setting('installationID'),
  };
}

const hasReadManifests = (application: KubeObject) =>
  ['Synced', 'OutOfSync'].includes(textAt(application, 'status.sync.status') ?? '') &&
  !listOf(valueAt(application, 'status.conditions')).some(({ type }) => BLOCKING.includes(String(type)));

/** While Argo CD cannot read the manifests, it says of every object that it requires pruning. */
function isUpToDate(application: KubeObject): boolean {
  const compared = (field: string) => valueAt(application, `status.sync.comparedTo.${field}`);
  const source = listOf(valueAt(application, 'spec.sources')).length > 0 ? 'sources' : 'source';
  const isCompared =
    compared(source) === undefined || isDeepStrictEqual(compared(source), valueAt(application, `spec.${source}`));
  return (
    isCompared && hasReadManifests(application) && !application.operation && !application.metadata.deletionTimestamp
  );
}

export function inventoryOf(application: KubeObject): { wanted: Set<string>; dropped: Set<string> } {
  const isCurrent = isUpToDate(application);
  const { wanted = [], dropped = [] } = Object.groupBy(listOf(valueAt(application, 'status.resources')), (entry) =>
    isCurrent && entry.requiresPruning === true && entry.hook !== true ? 'dropped' : 'wanted',
  );
  const addressOf = ({ namespace = '', group = '', kind, name }: Fields) => `${namespace}/${group}/${kind}/${name}`;
  return { wanted: new Set(wanted.map(addressOf)), dropped: new Set(dropped.map(addressOf)) };
}

function liveSourceOf(application: KubeObject, resource: Resource): LiveSource {
  const { namespace, name } = application.metadata;
  const { wanted, dropped } = inventoryOf(application);
  const destination = textAt(application, 'spec.destination.server') ?? textAt(application, 'spec.destination.name');
  const isRemote = !/^(in-cluster|https:\/\/kubernetes\.default\.svc\/?)$/.test(destination ?? 'in-cluster');
  // After a rename with a typo in its path, it lists nothing, and its objects still bear the old name.
  const mayWantIn =
    (!isRemote && !hasReadManifests(application) && textAt(application, 'spec.destination.namespace')) || undefined;
  return { resource, namespace, name, wanted, isRemote, mayWantIn, drops: (address) => dropped.has(address) };
}

export const readApplications = (list: ListKind): Promise<LiveSource[]> =>
  list({ kind: APPLICATION, whole: true }, liveSourceOf);

export const readInstances = (list: ListKind): Promise<Instance[]> =>
  list({ ...SETTINGS, whole: true, isOptional: true }, instanceOf);
