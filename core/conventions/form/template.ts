import type { Unattributed } from '../../model/convention.ts';
import { type ObjectMeta, onHub } from '../../model/object.ts';
import { FormError, type Path } from './form.ts';
import { checkKey, markOf, quote } from './selector.ts';

/** What a `read` gave: its text, and the pattern's groups or the parsed JSON. */
export interface Value {
  readonly text: string;
  readonly fields?: unknown;
}

export interface Bindings {
  readonly object: ObjectMeta;
  readonly values: ReadonlyMap<string, Value>;
}

/** What templates may name. It also collects the labels and annotations that they do name. */
export interface Vocabulary {
  readonly params: Readonly<Record<string, string>> | undefined;
  /** The fields of each value that was read so far. */
  readonly values: Map<string, readonly string[] | 'any'>;
  readonly keys: Set<string>;
}

export interface Placeholder {
  /** With its braces. */
  readonly text: string;
  valueIn(bindings: Bindings): string | undefined;
}

export interface Template {
  readonly text: string;
  readonly parts: readonly (string | Placeholder)[];
}

/** The object lacks a value, or has one that cannot be used. It is thrown often, so it takes no stack as an Error does. */
export class Unusable implements Unattributed {
  readonly unattributed: Unattributed['unattributed'];
  readonly note: string;

  constructor(reason: Unattributed['unattributed'], note: string) {
    this.unattributed = reason;
    this.note = note;
  }
}

export const OWN = new Map<string, (object: ObjectMeta) => string | undefined>([
  ['name', ({ name }) => name],
  ['namespace', ({ namespace }) => namespace ?? ''],
  ['group', ({ resource }) => resource.group],
  ['kind', ({ resource }) => resource.kind],
  ['member', (object) => (onHub(object) ? undefined : object.cluster)],
]);

function fieldOf(value: unknown, [step, ...rest]: readonly string[]): string | undefined {
  if (step === undefined) return typeof value === 'string' ? value : undefined;
  if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
  return fieldOf(Reflect.get(value, step), rest);
}

function parsePlaceholder(text: string, { params, values, keys }: Vocabulary, path: Path): string | Placeholder {
  const inner = text.slice(1, -1);
  const own = OWN.get(inner);
  if (own) return { text, valueIn: ({ object }) => own(object) };

  const [, prefix, key = ''] = /^(label|annotation|param):(.*)$/.exec(inner) ?? [];
  if (prefix === 'param') {
    const param = markOf(params, key);
    if (param === undefined) throw new FormError(path, `has ${text}, but "with" has no such key. Add it there.`);
    return param;
  }
  if (prefix) {
    keys.add(checkKey(key, path));
    return { text, valueIn: ({ object }) => markOf(prefix === 'label' ? object.labels : object.annotations, key) };
  }

  const [name = '', ...steps] = inner.split('.');
  const fields = values.get(name);
  if (!fields) {
    const known = [...OWN.keys(), 'label:KEY', 'annotation:KEY', 'param:KEY', ...values.keys()];
    throw new FormError(path, `has the unknown ${quote(text)}. Use ${known.map((each) => `{${each}}`).join(', ')}.`);
  }
  if (steps.length === 0) return { text, valueIn: (bindings) => bindings.values.get(name)?.text };
  if (fields === 'any' ? steps.includes('') : !fields.includes(steps.join('.'))) {
    const fix = fields === 'any' ? 'Remove the stray dot' : `Name a group (?<${steps[0]}>...) in its pattern`;
    throw new FormError(path, `has ${text}, but ${name} has no such field. ${fix}.`);
  }
  return { text, valueIn: (bindings) => fieldOf(bindings.values.get(name)?.fields, steps) };
}

export function parseTemplate(text: string, vocabulary: Vocabulary, path: Path): Template {
  const pieces = text.split(/(\{[^{}]*\})/);
  if (pieces.some((piece, index) => index % 2 === 0 && /[{}]/.test(piece))) {
    throw new FormError(path, 'has a brace without its partner. Put each value in one pair, as in "{label:KEY}".');
  }
  const parts = pieces.map((piece, index) => (index % 2 === 0 ? piece : parsePlaceholder(piece, vocabulary, path)));
  return { text, parts: parts.filter((part) => part !== '') };
}

/** Throws an `Unusable`. `check` sees each value that comes from a cluster. */
export function render({ parts }: Template, bindings: Bindings, check?: (value: string, from: string) => void): string {
  let text = '';
  for (const part of parts) {
    const value = typeof part === 'string' ? part : part.valueIn(bindings);
    if (typeof part !== 'string') {
      if (value === undefined) throw new Unusable('no-marks', `It has no ${part.text}.`);
      check?.(value, part.text);
    }
    text += value;
  }
  return text;
}

/** With `standIn` for every value, to check at load what the template itself contributes. */
export const sampleOf = ({ parts }: Template, standIn: string): string =>
  parts.map((part) => (typeof part === 'string' ? part : standIn)).join('');

export const constantOf = (template: Template): string | undefined =>
  template.parts.every((part) => typeof part === 'string') ? sampleOf(template, '') : undefined;
