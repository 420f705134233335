import type { Convention } from '../../model/convention.ts';
import { type GroupKind, isProjectName, type Resource } from '../../model/kubernetes.ts';

const RELEASE = { group: 'helm.sh', kind: 'Release' };

/** Something upstream, by its customer's names: a project's namespace or, with `name`, an object in it. */
export interface SourceQuery {
  readonly about: 'source';
  readonly project: string;
  readonly namespace: string;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
}

export interface ObjectQuery {
  readonly about: 'object';
  readonly kind: string;
  /** Empty for a cluster-scoped object. */
  readonly namespace: string;
  readonly name: string;
  /** What the same words mean if `kind` turns out to be no kind. */
  readonly orSource?: SourceQuery | undefined;
}

export type Query = (
  | { readonly about: 'project'; readonly name: string; readonly isLoose?: boolean }
  | { readonly about: 'namespace'; readonly name: string }
  | { readonly about: 'hostname'; readonly name: string }
  | ObjectQuery
  | SourceQuery
) & {
  /** Only as it is on this member, or on the hub. */
  readonly cluster?: string | undefined;
};

/** Whether its sources have a namespace and a name on a cluster, as an Application has and a Datum project has not. */
export const hasNamedSources = ({ locate, isFallback }: Convention): boolean => !locate && !isFallback;

/** `shop` names the project `shop` or, if `isLoose`, also the source `argocd/shop`, whose project is `argocd.shop`. */
export const namesProject = ({ name, isLoose }: { name: string; isLoose?: boolean }, project: string | null): boolean =>
  project === name || (isLoose === true && project?.slice(project.indexOf('.') + 1) === name);

/** What a query may mean, with the likeliest first. */
export function meaningsOf(query: Query, conventions: readonly Convention[]): Query[] {
  const named = conventions.filter(hasNamedSources);
  if (named.length === 0) return [query];
  const { cluster } = query;
  if (query.about === 'project')
    return [
      { ...query, isLoose: true },
      { ...query, about: 'namespace' },
    ];
  if (query.about !== 'object') return [query];
  const kinds = [RELEASE, ...named.flatMap(({ asks = [] }) => asks.flatMap(({ kind }) => kind ?? []))];
  // Helm's sources are Secrets and ConfigMaps, but whoever names one of those means the object itself.
  const isSource = !query.namespace || kinds.some((kind) => kind.group !== '' && namesKind(query.kind, kind));
  const source: Query = { about: 'project', name: `${query.namespace || query.kind}.${query.name}`, cluster };
  return isSource && isProjectName(source.name) ? [source, query] : [query];
}

/** Keeps the first eight digits of each UUID in a name, as a narrow table does. */
export const shortened = (name: string): string => name.replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '$1');

export const mayBeShortened = (typed: string): boolean => shortened(typed) === typed && /[0-9a-f]{8}/.test(typed);

/** Whether what a person typed is this name, whole or shortened. */
export const names = (typed: string, name = ''): boolean => typed === name || typed === shortened(name);

/** As kubectl reads a kind: in any case, singular or plural, with or without its group. */
export function namesKind(typed: string, { kind, plural, group }: GroupKind & Partial<Resource>): boolean {
  const forms = [kind.toLowerCase(), plural ?? `${kind.toLowerCase()}s`].flatMap((form) => [form, `${form}.${group}`]);
  return forms.includes(typed.toLowerCase());
}
