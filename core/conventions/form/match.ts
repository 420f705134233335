import type { Match } from '../../model/convention.ts';
import { type GroupKind, isNamespaceName, isProjectName, NAMESPACES } from '../../model/kubernetes.ts';
import type { ObjectMeta } from '../../model/object.ts';
import { FormError, type MatchForm, type Path } from './form.ts';
import { parsePattern, patternOfGlob } from './pattern.ts';
import { describeRequirement, meets, parseSelector } from './selector.ts';

export interface Matcher {
  /** As they were written. Empty if any kind will do. */
  readonly kinds: readonly string[];
  /** One for each kind. */
  readonly matches: readonly Match[];
  /** The first condition that the object fails, as in "the kind Secret". */
  unmet(object: ObjectMeta): string | undefined;
}

export const isKindName = (kind: string): boolean => /^[A-Z][A-Za-z0-9]{0,62}$/.test(kind);
export const isGroupName = (group: string): boolean => group === '' || isProjectName(group);

/** Splits `Kind` or `Kind.group`. */
export function parseKind(text: string, path: Path): { kind: string; group: string | undefined } {
  const [kind = '', ...rest] = text.split('.');
  const group = rest.length > 0 ? rest.join('.') : undefined;
  if (isKindName(kind) && (group === undefined || isProjectName(group))) return { kind, group };
  throw new FormError(path, 'must be a kind as manifests write it, such as ConfigMap or Deployment.apps.');
}

export function parseMatch(form: MatchForm): Matcher {
  const conditions: [description: string, test: (object: ObjectMeta) => boolean][] = [];

  const kinds = [form.kind ?? []].flat();
  const parsed = kinds.map((kind, index) => parseKind(kind, ['match', 'kind', ...(kind === form.kind ? [] : [index])]));
  const isAnyKind = kinds.length === 0;
  const isOfKind = (other: GroupKind) =>
    parsed.some(({ kind, group = other.group }) => kind === other.kind && group === other.group);
  if (!isAnyKind) conditions.push([`the kind ${kinds.join(' or ')}`, ({ resource }) => isOfKind(resource)]);

  const labels = parseSelector(form.labels, 'labels');
  const annotations = parseSelector(form.annotations, 'annotations');
  for (const each of labels) {
    conditions.push([`the label ${describeRequirement(each)}`, (object) => meets(object.labels, each)]);
  }
  for (const each of annotations) {
    conditions.push([`the annotation ${describeRequirement(each)}`, (object) => meets(object.annotations, each)]);
  }

  const [namespace, name] = (['namespace', 'name'] as const).map((key) => {
    const glob = form[key];
    if (glob === undefined) return undefined;
    const source = patternOfGlob(glob, ['match', key]);
    const { test } = parsePattern(source, ['match', key]);
    conditions.push([`the ${key} ${glob}`, (object) => object[key] !== undefined && test(object[key])]);
    return source;
  });
  if (
    form.namespace &&
    !isNamespaceName(
      form.namespace
        .replace(/[*?{,}]/g, 'a')
        .slice(0, 62)
        .concat('a'),
    )
  ) {
    throw new FormError(['match', 'namespace'], 'can match no namespace. Use lower case, digits, - and wildcards.');
  }
  if (form.namespace && kinds.includes(NAMESPACES.kind)) {
    throw new FormError(['match', 'namespace'], 'can match no Namespace, which is in none. Use name instead.');
  }

  const { manager } = form;
  if (manager)
    conditions.push([`the field manager ${manager}`, ({ managers }) => managers?.includes(manager) ?? false]);

  const globs = [form.namespace, form.name].filter((glob) => glob && /[^*]/.test(glob));
  if (isAnyKind && !manager && globs.length === 0 && [...labels, ...annotations].every(({ negated }) => negated)) {
    throw new FormError(['match'], 'would match almost everything. Give it a label, an annotation, a kind or a name.');
  }

  const match = { namespace, name, labels, annotations };
  return {
    kinds,
    matches: isAnyKind ? [match] : kinds.map((kind) => ({ kind, ...match })),
    unmet: (object) => conditions.find(([, test]) => !test(object))?.[0],
  };
}
