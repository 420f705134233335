// What Flux applied for a Kustomization, or installed for a HelmRelease.
import type { Attribution, Convention, SourceHost, Unattributed } from '../model/convention.ts';
import { listOf, textAt, valueAt } from '../model/json.ts';
import { type GroupKind, isKind, type KubeObject, type Resource } from '../model/kubernetes.ts';
import type { ObjectMeta } from '../model/object.ts';
import type { Deployer, ListKind } from '../model/sharing.ts';
import { parseKeep } from './form/keep.ts';
import { type LiveSource, linkTo, orNone, signalOf, tenantOf, wantsAmong } from './gitops.ts';
import { FLUX_NAME, FLUX_NAMESPACE, HELM_KEEP, RELEASE_NAME } from './helm.ts';
import { byMarks, invalidMark, type Named } from './marks.ts';

const GROUP = 'kustomize.toolkit.fluxcd.io';
const KUSTOMIZATION = { group: GROUP, kind: 'Kustomization' };
const HELM_RELEASE = { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' };
const MARKS = [`${GROUP}/name`, `${GROUP}/namespace`, FLUX_NAME, FLUX_NAMESPACE];
const KEEP = [`${GROUP}/prune=disabled`, `${GROUP}/reconcile=disabled`, `${GROUP}/ssa=Ignore`];

type Mark = Named & { readonly kind: GroupKind };

/** Operators copy these labels to what they make, but Flux manages no field of that. */
function marksOn({ labels = {}, annotations = {}, managers = [] }: ObjectMeta): Mark[] {
  const markOf = (kind: GroupKind) => {
    const { [`${kind.group}/name`]: name, [`${kind.group}/namespace`]: namespace } = labels;
    return name === undefined || namespace === undefined ? [] : [{ kind, namespace, name }];
  };
  return [
    ...(managers.includes('kustomize-controller') ? markOf(KUSTOMIZATION) : []),
    ...(managers.includes('helm-controller') || RELEASE_NAME in annotations ? markOf(HELM_RELEASE) : []),
  ];
}

/** An entry's ID is `<namespace>_<name>_<group>_<kind>`, with `__` for each colon in the name. */
function addressOfEntry(entry: unknown): string {
  const [namespace, ...parts] = (textAt(entry, 'id') ?? '').split('_');
  const [group, kind] = parts.splice(-2);
  return `${namespace}/${group}/${kind}/${parts.join('_').replaceAll('__', ':')}`;
}

const inventoryOf = (source: KubeObject) =>
  new Set(listOf(valueAt(source, 'status.inventory.entries')).map(addressOfEntry));

function isUpToDate(source: KubeObject): boolean {
  const is = (condition: string) =>
    listOf(valueAt(source, 'status.conditions')).some(({ type, status }) => type === condition && status === 'True');
  const applied = textAt(source, 'status.lastAppliedRevision');
  return (
    is('Ready') &&
    !is('Reconciling') &&
    !source.metadata.deletionTimestamp &&
    valueAt(source, 'spec.suspend') !== true &&
    valueAt(source, 'status.inventory') !== undefined &&
    valueAt(source, 'status.observedGeneration') === source.metadata.generation &&
    (textAt(source, 'status.lastAttemptedRevision') ?? applied) === applied
  );
}

function liveSourceOf(source: KubeObject, resource: Resource): LiveSource {
  const { namespace, name } = source.metadata;
  const wanted = inventoryOf(source);
  // A HelmRelease's inventory leaves out its hooks and the definitions in crds/, which have its labels all the same.
  const isComplete = isKind(resource, KUSTOMIZATION) && isUpToDate(source);
  const isRemote = valueAt(source, 'spec.kubeConfig') !== undefined;
  return { resource, namespace, name, wanted, isRemote, drops: (address) => isComplete && !wanted.has(address) };
}

type LiveSources = ReadonlyMap<string, LiveSource>;

const idOf = ({ kind }: GroupKind, { namespace, name }: Pick<LiveSource, 'namespace' | 'name'>) =>
  `${kind}/${namespace}/${name}`;

const readSources = async (list: ListKind) =>
  (await Promise.all([KUSTOMIZATION, HELM_RELEASE].map((kind) => list({ kind, whole: true }, liveSourceOf)))).flat();

const byId = (sources: readonly LiveSource[]): LiveSources =>
  new Map(sources.map((source) => [idOf(source.resource, source), source]));

/** Every bootstrapped cluster has it, so finding it does not show that the upstream is the right one. */
const isBootstrap = ({ namespace, name }: Named) => namespace === 'flux-system' && name === 'flux-system';

export const fluxDeployer = (on: SourceHost): Deployer => ({
  on,
  keys: [...MARKS, RELEASE_NAME],
  async read(list) {
    const sources = byId(await readSources(list));
    const namedBy = (object: ObjectMeta) => marksOn(object).flatMap((mark) => sources.get(idOf(mark.kind, mark)) ?? []);
    return wantsAmong([...sources.values()], on, namedBy);
  },
});

/** `known` are the sources that each server had when the run began. */
export function flux(
  { on }: { readonly on: SourceHost },
  known: Partial<Record<SourceHost, LiveSources>> = {},
): Convention {
  const keys = new Set([...MARKS, RELEASE_NAME]);
  const [keepOf, helmKeepOf] = [parseKeep(KEEP, keys), parseKeep([HELM_KEEP], keys)];

  function linksOf(mark: Mark, object: ObjectMeta) {
    const id = idOf(mark.kind, mark);
    // A cluster that is managed from elsewhere may run a Flux of its own too.
    const servers: SourceHost[] = on === 'upstream' && known.hub?.has(id) ? ['hub', on] : [on];
    return servers.map((server) => linkTo({ on: server, ...mark }, known[server]?.get(id), object));
  }

  function attribute(object: ObjectMeta): Attribution | Unattributed | undefined {
    const marks = marksOn(object);
    if (!marks[0]) return undefined;
    const witnesses = on === 'upstream' ? marks.filter((mark) => !isBootstrap(mark)) : [];
    return (
      marks.map((mark) => invalidMark(mark.kind.kind, mark)).find(Boolean) ?? {
        tenant: tenantOf(marks[0]),
        chains: marks.flatMap((mark) => linksOf(mark, object)).map((link) => [link]),
        ...(witnesses.length > 0 && { witness: witnesses.map((mark) => [{ on, ...mark }]) }),
      }
    );
  }

  const holdOf = (object: ObjectMeta) => keepOf(object) ?? (object.labels?.[FLUX_NAME] && helmKeepOf(object));
  return {
    name: 'flux',
    ...byMarks(
      attribute,
      holdOf,
      'It lacks the labels that name a Kustomization or a HelmRelease, or Flux did not write it.',
    ),
    reads: { keys: [...keys], managers: true },
    async settle(listOn) {
      const read = async (server: SourceHost) => byId(await orNone(readSources(listOn(server))));
      return flux({ on }, { hub: await read('hub'), ...(on === 'upstream' && { upstream: await read(on) }) });
    },
    sharing: {
      deployers: on === 'upstream' ? [fluxDeployer(on)] : [],
      managers: ['kustomize-controller', 'helm-controller'],
      marksOf: () => MARKS,
      inventoryOf: (source, kind) => (isKind(kind, KUSTOMIZATION) ? inventoryOf(source) : undefined),
    },
    asks: [
      { on, kind: KUSTOMIZATION },
      { on, kind: HELM_RELEASE, optional: true },
      ...(on === 'upstream' ? [KUSTOMIZATION, HELM_RELEASE] : []).map((kind) => ({
        on: 'hub' as const,
        kind,
        optional: true,
      })),
    ],
    writes: [KUSTOMIZATION, HELM_RELEASE].map(({ group }) => ({
      labels: [{ key: `${group}/name` }, { key: `${group}/namespace` }],
    })),
    signals: [signalOf(on, KUSTOMIZATION)],
  };
}
