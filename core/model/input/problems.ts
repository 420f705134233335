import type * as z from 'zod';
import { UsageError } from '../errors.ts';
import { suggest } from './suggest.ts';

export interface InputOrigin {
  /** What messages call the document, such as its file. */
  readonly name: string;
  readonly lineOf?: ((path: readonly PropertyKey[]) => number | undefined) | undefined;
}

const MOST_SHOWN = 10;

const TYPES: Readonly<Record<string, string>> = {
  string: 'text. If it is, put it in quotes',
  number: 'a number, in digits and without quotes',
  int: 'a whole number',
  boolean: 'true or false, without quotes',
  array: 'a list, such as [a, b]',
  object: 'a mapping of "key: value" lines',
  record: 'a mapping of "key: value" lines',
};

/** Parses a document, or throws a `UsageError` with a line for each problem: its place, its key and the fix. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  origin: InputOrigin,
  at: readonly PropertyKey[] = [],
): z.output<Schema> {
  const result = schema.safeParse(value, { error: explain });
  if (result.success) return result.data;

  // A misspelt key is often why another seems to be missing, so it comes first.
  const issues = result.error.issues
    .flatMap(ofMeantOption)
    .toSorted((a, b) => Number(isUnknownKey(b)) - Number(isUnknownKey(a)));
  const lines = issues.slice(0, MOST_SHOWN).map((issue) => {
    const path = isUnknownKey(issue) ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    return problemAt(origin, [...at, ...path], issue.message);
  });
  if (issues.length > MOST_SHOWN) lines.push(`and ${issues.length - MOST_SHOWN} more problems.`);
  throw new UsageError(lines.join('\n'));
}

/** Where a value may take several shapes, the problems of the shape that it has. */
function ofMeantOption(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const goesInside = (issues: z.core.$ZodIssue[]) => issues.some((each) => each.path.length > 0 || isUnknownKey(each));
  const issues = issue.errors.find(goesInside);
  return issues?.flatMap((each) => ofMeantOption({ ...each, path: [...issue.path, ...each.path] })) ?? [issue];
}

/** `sweeper.yaml:4: limits.window ` followed by the message. */
export function problemAt(origin: InputOrigin, path: readonly PropertyKey[], message: string): string {
  const line = origin.lineOf?.(path);
  const key = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${visible(String(step))}`)).join('');
  return `${origin.name}${line ? `:${line}` : ''}: ${key.replace(/^\./, '') || 'the document'} ${message}`;
}

/** Spells out the characters that a terminal would hide or obey. */
function visible(key: string): string {
  return key.slice(0, 80).replace(/(?! )[\p{C}\p{Z}]/gu, (character) => {
    return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
  });
}

function isUnknownKey(issue: z.core.$ZodIssue): issue is z.core.$ZodIssueUnrecognizedKeys {
  return issue.code === 'unrecognized_keys';
}

/** Values are never quoted, since a kubeconfig's may be secret. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const choices = issue.code === 'invalid_value' ? issue.values.map(String) : [];
  const fix = choices.length > 0 ? `Set it to ${choices.join(' or ')}.` : undefined;
  if (issue.input === undefined) return `is missing. ${fix ?? 'Add it.'}`;
  if (issue.input === null) return `is empty. ${fix ?? 'Give it a value, or remove it if it is optional.'}`;

  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPES[issue.expected] ?? issue.expected}.`;
    case 'invalid_value':
      return `has an unknown value. ${typeof issue.input === 'string' ? suggest(issue.input, choices) : fix}`;
    case 'invalid_union':
      return issue.errors[0]?.[0]?.message;
    case 'invalid_key':
      return 'has an empty key. Give it a name.';
    case 'too_big':
      return `must be at most ${issue.maximum}.`;
    case 'too_small':
      return issue.origin === 'string' || issue.origin === 'array'
        ? 'is empty. Give it a value, or remove it if it is optional.'
        : `must be at least ${issue.minimum}.`;
    default:
      return undefined;
  }
}
