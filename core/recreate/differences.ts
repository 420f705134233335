import { isDeepStrictEqual } from 'node:util';
import { type Fields, isFields } from '../model/json.ts';

export interface Difference {
  readonly path: string;
  readonly was: unknown;
  readonly is: unknown;
}

const MOST_NAMED = 6;

/** Go leaves these out, or writes them, as it likes. */
const isEmpty = (value: unknown) =>
  value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);

const own = (fields: Fields, key: string) => (Object.hasOwn(fields, key) ? fields[key] : undefined);

/** Where two JSON values differ. */
export function differences(was: unknown, is: unknown, path = ''): Difference[] {
  if (isDeepStrictEqual(was, is) || (isEmpty(was) && isEmpty(is))) return [];
  if (Array.isArray(was) && Array.isArray(is) && was.length === is.length) {
    return was.flatMap((each, index) => differences(each, is[index], `${path}[${index}]`));
  }
  const other = is ?? {};
  if (!isFields(was) || !isFields(other)) return [{ path, was, is }];
  const keys = new Set([...Object.keys(was), ...Object.keys(other)]);
  return [...keys].flatMap((key) => differences(own(was, key), own(other, key), path ? `${path}.${key}` : key));
}

/** Not merely something that was added, as a server adds defaults. */
export const isLoss = ({ was }: Difference): boolean => !isEmpty(was);

/** An object's own content. */
export function contentOf({
  apiVersion: _apiVersion,
  metadata: _metadata,
  status: _status,
  ...content
}: Fields): Fields {
  return content;
}

/** Values may be secret, so they are shown only on request. */
export function describe(found: readonly Difference[], withValues = false): string {
  const shown = (value: unknown) => JSON.stringify(value)?.slice(0, 200) ?? 'unset';
  const named = found
    .slice(0, MOST_NAMED)
    .map(({ path, was, is }) => (withValues ? `${path} (was ${shown(was)}, is ${shown(is)})` : path));
  return named.join(', ') + (found.length > MOST_NAMED ? ` and ${found.length - MOST_NAMED} more` : '');
}
