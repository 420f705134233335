import type { ObjectMeta, Snapshot } from '../../model/object.ts';
import { FormError, type ReadForm } from './form.ts';
import { parsePattern } from './pattern.ts';
import { quote } from './selector.ts';
import { type Bindings, OWN, parseTemplate, render, Unusable, type Value, type Vocabulary } from './template.ts';

export interface Read {
  readonly name: string;
  readonly isFromContents: boolean;
  /** `remembered` is the text that the contents last gave. Throws an `Unusable`. */
  valueIn(bindings: Bindings, around: Snapshot, remembered: string | undefined): Value;
}

/** Adds the value to the vocabulary, for the templates after it. */
export function parseRead(name: string, form: ReadForm, vocabulary: Vocabulary): Read {
  const path = ['read', name];
  if (OWN.has(name) || !/^[A-Za-z]\w*$/.test(name)) {
    throw new FormError(
      path,
      `cannot name a value. Use letters and digits, and none of ${[...OWN.keys()].join(', ')}.`,
    );
  }
  if (form.json && form.pattern) throw new FormError([...path, 'json'], 'cannot be given with pattern. Keep one.');
  const from = parseTemplate(form.from, vocabulary, [...path, 'from']);
  const pattern = form.pattern === undefined ? undefined : parsePattern(form.pattern, [...path, 'pattern']);
  const replacements = Object.entries(form.replace ?? {});
  vocabulary.values.set(name, form.json ? 'any' : (pattern?.groups ?? []));

  function parse(text: string): Value {
    const invalid = (why: string) => new Unusable('invalid-mark', `${from.text} is ${quote(text)}, which ${why}.`);
    if (form.json) {
      try {
        return { text, fields: JSON.parse(text) };
      } catch {
        throw invalid('is not JSON');
      }
    }
    const fields = pattern?.groupsIn(text);
    if (pattern && !fields) throw invalid(`does not match ${form.pattern}`);
    return { text, fields };
  }

  const valueOn = (bindings: Bindings): Value =>
    parse(replacements.reduce((text, [old, next]) => text.split(old).join(next), render(from, bindings)));

  function valueOfContents({ values }: Bindings, around: Snapshot, remembered: string | undefined): Value {
    const usableOn = (object: ObjectMeta) => {
      try {
        return valueOn({ object, values });
      } catch (error) {
        if (error instanceof Unusable) return [];
        throw error;
      }
    };
    const [first, ...others] = around.objects.flatMap(usableOn);
    const other = others.find(({ text }) => text !== first?.text);
    if (first && other) {
      const both = `${quote(first.text)} and ${quote(other.text)}`;
      throw new Unusable('marks-disagree', `Its contents give both ${both} for ${from.text}.`);
    }
    if (first) return first;
    if (remembered !== undefined) return parse(remembered);
    throw new Unusable('no-marks', `Nothing in it has a usable ${from.text}.`);
  }

  const isFromContents = form.in === 'contents';
  return { name, isFromContents, valueIn: isFromContents ? valueOfContents : valueOn };
}
