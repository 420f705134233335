import { FormError, type Path } from './form.ts';
import { loadRe2 } from './re2.cjs';

/** It matches whole values, in linear time: a value is whatever someone wrote on a cluster. */
export interface Pattern {
  readonly groups: readonly string[];
  test(value: string): boolean;
  /** A group that took no part is empty. */
  groupsIn(value: string): Record<string, string> | undefined;
}

export function parsePattern(source: string, path: Path): Pattern {
  const { RE2JS, RE2JSSyntaxException } = loadRe2();
  try {
    const pattern = RE2JS.compile(source);
    const groups = Object.keys(pattern.namedGroups());
    return {
      groups,
      test: (value) => pattern.testExact(value),
      groupsIn(value) {
        const matcher = pattern.matcher(value);
        if (!matcher.matches()) return undefined;
        return Object.fromEntries(groups.map((group) => [group, matcher.group(group) ?? '']));
      },
    };
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    throw new FormError(
      path,
      `is not a valid pattern (${error.getDescription()}). Write it for RE2, which has no lookaround and no ` +
        'backreferences, and name groups as in (?<name>[^/]+).',
    );
  }
}

/** The anchored pattern of a glob with `*`, `?` and `{a,b}`. */
export function patternOfGlob(glob: string, path: Path): string {
  if (!/^([-\w.:*?]|\{[-\w.:*?,]+\})+$/.test(glob)) {
    throw new FormError(path, 'is not a name or a glob. Use * for any text, ? for one character, {a,b} for a choice.');
  }
  const parts: Record<string, string> = { '.': '[.]', '*': '.*', '?': '.', '{': '(', ',': '|', '}': ')' };
  return `^${glob.replace(/[.*?{,}]/g, (character) => parts[character] ?? '')}$`;
}
