import type { SourceKind, SourceRef } from '../../model/convention.ts';
import {
  type GroupKind,
  isKind,
  isNamespaceName,
  isObjectName,
  isProjectName,
  NAMESPACES,
} from '../../model/kubernetes.ts';
import { FormError, type Path, type SourceForm } from './form.ts';
import { isGroupName, isKindName, parseKind } from './match.ts';
import { quote } from './selector.ts';
import {
  type Bindings,
  constantOf,
  parseTemplate,
  render,
  sampleOf,
  type Template,
  Unusable,
  type Vocabulary,
} from './template.ts';

export interface Source {
  readonly asks: SourceKind;
  readonly namesKind: boolean;
  readonly namespace: Template;
  readonly name: Template;
  /** Throws an `Unusable`. */
  refIn(bindings: Bindings): SourceRef;
}

/** None of these characters needs escaping in a URL, and no such text is `.` or `..`. */
const isSegment = (text: string) => /^[A-Za-z0-9][-\w.:]{0,252}$/.test(text);
const isPath = (path: string) => path.startsWith('/') && path.slice(1).split('/').every(isSegment);

const FIELDS = {
  path: { isValid: isPath, standIn: 'a', example: '/clusters/{label:KEY}, with no / at its end' },
  group: { isValid: isGroupName, standIn: 'a', example: 'example.com, without a version, or "" for the core group' },
  kind: { isValid: isKindName, standIn: 'A', example: 'ConfigMap' },
  namespace: { isValid: isNamespaceName, standIn: 'a', example: 'team-a or "{label:KEY}"' },
  name: { isValid: (name: string) => /^[-\w.:]+$/.test(name), standIn: 'a', example: 'web or "{label:KEY}"' },
};

/** A server answers a well-formed 404 for a name that nothing can have, and such a name shows a misread mark. */
function canName(kind: GroupKind, name: string): boolean {
  if (isKind(kind, NAMESPACES)) return isNamespaceName(name);
  return kind.group === 'rbac.authorization.k8s.io' ? isObjectName(name) : isProjectName(name);
}

const invalid = (from: string, value: string, what: string) =>
  new Unusable('invalid-mark', `${from} is ${quote(value)}, which cannot be ${what}.`);

function splitKind(form: SourceForm, path: Path): SourceForm {
  if (form.kind === undefined || form.kind.includes('{')) return form;
  const { kind, group } = parseKind(form.kind, [...path, 'kind']);
  if (group !== undefined && form.group !== undefined) {
    throw new FormError([...path, 'group'], 'is already given in kind. Remove one of them.');
  }
  if (kind === NAMESPACES.kind && form.namespace !== undefined) {
    throw new FormError([...path, 'namespace'], 'has no meaning for a Namespace. Give its name in name instead.');
  }
  return { ...form, kind, group: group ?? form.group ?? (kind === NAMESPACES.kind ? '' : undefined) };
}

export function parseSource(written: SourceForm, vocabulary: Vocabulary, path: Path): Source {
  const form = splitKind(written, path);
  const { on = 'upstream' } = form;

  function field(key: keyof typeof FIELDS): Template {
    const template = parseTemplate(form[key] ?? `{${key}}`, vocabulary, [...path, key]);
    const { isValid, standIn, example } = FIELDS[key];
    if (isValid(sampleOf(template, standIn))) return template;
    throw new FormError([...path, key], `can never give a valid ${key}. Write it like ${example}.`);
  }

  const prefix = form.path === undefined ? undefined : field('path');
  const own = { group: field('group'), kind: field('kind'), namespace: field('namespace'), name: field('name') };
  if (on === 'hub' && !prefix && Object.entries(own).every(([key, { text }]) => text === `{${key}}`)) {
    throw new FormError(path, 'is the copy itself. Give the kind, namespace or name of its source.');
  }

  function valid(key: 'group' | 'kind' | 'namespace', bindings: Bindings): string {
    const value = render(own[key], bindings);
    if (FIELDS[key].isValid(value)) return value;
    throw invalid(own[key].text, value, `a source's ${key}`);
  }

  function refIn(bindings: Bindings): SourceRef {
    const { object } = bindings;
    const kind = { group: valid('group', bindings), kind: valid('kind', bindings) };
    const isOwnKind = isKind(kind, object.resource);
    const isClusterScoped =
      isKind(kind, NAMESPACES) || (!object.resource.namespaced && (isOwnKind || form.namespace === undefined));
    const name = render(own.name, bindings);
    if (!(isOwnKind && name === object.name) && !canName(kind, name)) {
      throw invalid(own.name.text, name, `the name of a ${kind.kind}`);
    }
    const under =
      prefix &&
      render(prefix, bindings, (value, from) => {
        if (!isSegment(value)) throw invalid(from, value, 'part of a path');
      });
    return {
      on,
      ...(under && { path: under }),
      kind: isKind(kind, NAMESPACES) ? NAMESPACES : kind,
      ...(!isClusterScoped && { namespace: valid('namespace', bindings) }),
      name,
    };
  }

  const [group, kind] = [constantOf(own.group), constantOf(own.kind)];
  return {
    asks: { on, kind: group === undefined || !kind ? undefined : { group, kind }, underPath: prefix !== undefined },
    namesKind: own.kind.text !== '{kind}',
    namespace: own.namespace,
    name: own.name,
    refIn,
  };
}
