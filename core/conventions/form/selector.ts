import type { Requirement } from '../../model/convention.ts';
import { FormError, type MarkSelector, type Path } from './form.ts';

export type MetadataField = 'labels' | 'annotations';

const NAME = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const KEY = new RegExp(`^([a-z0-9][-a-z0-9.]{0,252}/)?${NAME}$`);
const LABEL_VALUE = new RegExp(`^(${NAME})?$`);

export function checkKey(key: string, path: Path): string {
  if (KEY.test(key)) return key;
  throw new FormError(
    path,
    `has ${quote(key)}, which no label or annotation can be called. Write a key such as example.com/name.`,
  );
}

export const quote = (value: string): string => JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}...` : value);

export const markOf = (marks: Readonly<Record<string, string>> | undefined, key: string): string | undefined =>
  marks && Object.hasOwn(marks, key) ? marks[key] : undefined;

function parseTerm(term: string, path: Path): Requirement {
  const [, not, bare] = /^(!?) *([^\s!=(),]+)$/.exec(term) ?? [];
  if (bare) return { key: bare, negated: not === '!' };
  const [, key, sign, value = ''] = /^([^\s!=(),]+) *(!=|==?) *([^\s(),]*)$/.exec(term) ?? [];
  if (key) return { key, values: [value], negated: sign === '!=' };
  const [, listed, word, values] = /^([^\s!=(),]+) +(in|notin) *\(([^()]+)\)$/.exec(term) ?? [];
  if (listed && values) {
    return { key: listed, values: values.split(',').map((each) => each.trim()), negated: word === 'notin' };
  }
  throw new FormError(
    path,
    `has ${quote(term)}, which is not a selector. Write key, !key, key=value, key!=value, key in (a,b) or ` +
      'key notin (a,b), with commas between them.',
  );
}

/** A selector as kubectl takes it, or a mapping of keys to values. */
export function parseSelector(marks: MarkSelector | undefined, section: MetadataField): Requirement[] {
  const path = ['match', section];
  const requirements =
    typeof marks === 'string'
      ? marks.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim(), path))
      : Object.entries(marks ?? {}).map(([key, value]) => ({ key, values: [value] }));
  for (const { key, values } of requirements) {
    checkKey(key, path);
    const impossible = section === 'labels' ? values?.find((value) => !LABEL_VALUE.test(value)) : undefined;
    if (impossible === undefined) continue;
    throw new FormError(
      path,
      `has the value ${quote(impossible)}, which no label can have. For any value, write the key alone.`,
    );
  }
  return requirements;
}

export function meets(marks: Readonly<Record<string, string>> | undefined, requirement: Requirement): boolean {
  const value = markOf(marks, requirement.key);
  return (value !== undefined && (requirement.values?.includes(value) ?? true)) !== Boolean(requirement.negated);
}

export function describeRequirement({ key, values, negated }: Requirement): string {
  if (!values) return `${negated ? '!' : ''}${key}`;
  if (values.length === 1) return `${key}${negated ? '!=' : '='}${values[0]}`;
  return `${key} ${negated ? 'notin' : 'in'} (${values.join(',')})`;
}
