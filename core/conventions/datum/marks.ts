import type { ObjectMeta } from '../../model/object.ts';

const PREFIX = 'meta.datumapis.com/upstream-';
export const PROJECT_MARK = `${PREFIX}cluster-name`;
const NAMESPACE_MARK = `${PREFIX}namespace`;
const GROUP_MARK = `${PREFIX}group`;
const KIND_MARK = `${PREFIX}kind`;
const NAME_MARK = `${PREFIX}name`;

export const MARK_KEYS = [PROJECT_MARK, NAMESPACE_MARK, GROUP_MARK, KIND_MARK, NAME_MARK];

/** What operators write on a mirror. The last three describe its upstream owner, not the mirror. None is validated. */
export interface Marks {
  readonly project?: string | undefined;
  readonly namespace?: string | undefined;
  readonly group?: string | undefined;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
}

/** A mark is `cluster-<project>`, or on older objects `cluster-_<project>`. */
export const projectIn = (mark: string): string => mark.replace(/^cluster-/, '').replace(/^_/, '');

export function marksOf({ labels, annotations }: Pick<ObjectMeta, 'labels' | 'annotations'>): Marks {
  const read = (key: string) => labels?.[key] ?? annotations?.[key];
  const cluster = read(PROJECT_MARK);
  return {
    project: cluster && projectIn(cluster),
    namespace: read(NAMESPACE_MARK),
    group: read(GROUP_MARK),
    kind: read(KIND_MARK),
    name: read(NAME_MARK),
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

const UUID = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}';
export const EDGE_NAMESPACE = new RegExp(`^ns-${UUID}$`);
const ANCHOR = new RegExp(`^anchor-${UUID}$`);

export const isEdgeNamespace = (name: string): boolean => EDGE_NAMESPACE.test(name);
export const isAnchorName = (name: string): boolean => ANCHOR.test(name);
