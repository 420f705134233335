import type { Metadata } from '../../model/kubernetes.ts';

const PREFIX = 'meta.datumapis.com/upstream-';
export const PROJECT_MARK = `${PREFIX}cluster-name`;
const NAMESPACE_MARK = `${PREFIX}namespace`;
const GROUP_MARK = `${PREFIX}group`;
const KIND_MARK = `${PREFIX}kind`;
const NAME_MARK = `${PREFIX}name`;

/** What operators write on a mirror. The last three describe its upstream owner, not the mirror. None is validated. */
export interface Marks {
  readonly project?: string | undefined;
  readonly namespace?: string | undefined;
  readonly group?: string | undefined;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
}

function labelOrAnnotation(metadata: Metadata, key: string): string | undefined {
  return metadata.labels?.[key] ?? metadata.annotations?.[key];
}

export function marksOf(metadata: Metadata): Marks {
  return {
    project: labelOrAnnotation(metadata, PROJECT_MARK)
      ?.replace(/^cluster-/, '')
      .replace(/^_/, ''),
    namespace: labelOrAnnotation(metadata, NAMESPACE_MARK),
    group: labelOrAnnotation(metadata, GROUP_MARK),
    kind: labelOrAnnotation(metadata, KIND_MARK),
    name: labelOrAnnotation(metadata, NAME_MARK),
  };
}

const MAX_LABEL_VALUE = 63;

/** Selects whatever carries a label that `marksOf` reads as one of these projects, or undefined if no label can. */
export function projectSelector(projects: readonly string[]): string | undefined {
  const values = projects
    .flatMap((project) => [`cluster-${project}`, `cluster-_${project}`, project])
    .filter((value) => value.length <= MAX_LABEL_VALUE);
  return values.length > 0 ? `${PROJECT_MARK} in (${values.join(',')})` : undefined;
}

/** Selects what no `projectSelector` can find: the unmarked, and what is marked by annotations. */
export const WITHOUT_PROJECT_LABEL = `!${PROJECT_MARK}`;

const UUID = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const EDGE_NAMESPACE = new RegExp(`^ns-${UUID}$`);
const ANCHOR = new RegExp(`^anchor-${UUID}$`);

export const isEdgeNamespace = (name: string): boolean => EDGE_NAMESPACE.test(name);
export const upstreamUidOf = (edgeNamespace: string): string => edgeNamespace.slice('ns-'.length);
export const isAnchorName = (name: string): boolean => ANCHOR.test(name);
