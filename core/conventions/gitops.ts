// What Flux and Argo CD have in common: each source lists, in its status, the objects that it deploys.
import type { Signal, SourceHost, SourceRef } from '../model/convention.ts';
import type { GroupKind, Ref } from '../model/kubernetes.ts';
import { addressOf, describeRef, type ObjectMeta } from '../model/object.ts';
import type { Want } from '../model/sharing.ts';
import { tenantNamed } from './tenant.ts';

/** A Kustomization, a HelmRelease or an Application that exists. */
export interface LiveSource extends Ref {
  /** It deploys through credentials of its own, and so perhaps to another cluster than the one that holds it. */
  readonly isRemote: boolean;
  /** The addresses of the objects that it lists and still wants. */
  readonly wanted: ReadonlySet<string>;
  /** Set while it cannot read its manifests: the namespace on its own cluster that it is meant to deploy to. */
  readonly mayWantIn?: string | undefined;
  /** True only if it is ready and up to date, and no longer wants the object at this address. */
  drops(address: string): boolean;
}

/** If sources cannot be listed when a run begins, nothing is found dropped. Each proof then reports the failure itself. */
export const orNone = (sources: Promise<LiveSource[]>): Promise<LiveSource[]> => sources.catch(() => []);

export const tenantOf = ({ namespace, name }: Pick<Ref, 'namespace' | 'name'>): string =>
  tenantNamed(`${namespace}.${name}`);

export const signalOf = (on: SourceHost, kind: GroupKind): Signal => ({
  on,
  kind,
  scopeOf: (deleted) => ({ projects: [tenantOf(deleted)] }),
});

/** An inventory tells what was dropped only on the cluster that its source deploys to. */
export const hasDropped = (source: LiveSource | undefined, on: SourceHost, object: ObjectMeta): boolean =>
  source !== undefined && source.isRemote === (on === 'upstream') && source.drops(addressOf(object));

/** The link to an object's source. If that source has dropped the object, the proof reads its inventory again. */
export const linkTo = (ref: SourceRef, source: LiveSource | undefined, object: ObjectMeta): SourceRef =>
  hasDropped(source, ref.on, object) ? { ...ref, mustList: addressOf(object) } : ref;

/** `namedBy` gives the sources that an object's marks name. */
export function wantsAmong(
  sources: readonly LiveSource[],
  on: SourceHost,
  namedBy: (object: ObjectMeta) => readonly LiveSource[],
): (object: ObjectMeta) => Want[] {
  const listers = new Map<string, LiveSource[]>();
  for (const source of sources) {
    for (const address of source.wanted) listers.get(address)?.push(source) ?? listers.set(address, [source]);
  }
  const listing = (source: LiveSource): Want =>
    source.isRemote || on === 'upstream'
      ? {
          source,
          effect: 'listed-elsewhere',
          sentence: (subject) => `${describeRef(source)} lists ${subject}, perhaps for another cluster.`,
        }
      : { source, effect: 'keep', sentence: (subject) => `${describeRef(source)} lists ${subject}.` };
  const named = (source: LiveSource): Want => ({
    source,
    effect: 'keep',
    sentence: (subject) => `${describeRef(source)} deployed ${subject}, and still exists.`,
  });
  const undecided = Map.groupBy(on === 'hub' ? sources : [], ({ mayWantIn }) => mayWantIn);
  const mayWant = (source: LiveSource): Want => ({
    source,
    effect: 'unreadable',
    sentence: (subject) =>
      `${describeRef(source)} deploys to ${source.mayWantIn}, and cannot yet tell whether it wants ${subject}.`,
  });
  return (object) => [
    ...(undecided.get(object.namespace ?? '') ?? []).map(mayWant),
    ...(listers.get(addressOf(object)) ?? []).map(listing),
    ...namedBy(object)
      .filter((source) => !hasDropped(source, on, object))
      .map(named),
  ];
}
