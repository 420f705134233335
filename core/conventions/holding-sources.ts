import type { Convention } from '../model/convention.ts';
import { isKind } from '../model/kubernetes.ts';
import { HELD_FOR_KIND } from '../model/labels.ts';

/**
 * For a convention whose sources are deleted with all that they manage. One that is itself stranded, as in an app of
 * apps, holds its unit: its controller would delete what we neither saw nor saved.
 */
export function holdingSources(convention: Convention): Convention {
  const kinds = convention.asks?.flatMap(({ kind, optional }) => (kind && !optional ? kind : [])) ?? [];
  return {
    ...convention,
    holdOf: (object) =>
      kinds.some((kind) => isKind(kind, object.resource)) ? HELD_FOR_KIND : convention.holdOf?.(object),
  };
}
