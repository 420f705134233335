import { closest, distance } from 'fastest-levenshtein';

const MOST_LISTED = 20;

/** A sentence that offers the name that was probably meant, or else lists the known ones. */
export function suggest(written: string, known: readonly string[]): string {
  if (known.length === 0) return 'There are none.';
  const wanted = written.slice(0, 100).toLowerCase();
  const lowered = known.map((name) => name.toLowerCase());
  const nearest = closest(wanted, lowered);
  if (wanted && distance(wanted, nearest) <= Math.max(2, wanted.length / 3)) {
    return `Did you mean "${known[lowered.indexOf(nearest)]}"?`;
  }
  return `Choose from: ${known.slice(0, MOST_LISTED).join(', ')}${known.length > MOST_LISTED ? ' and more' : ''}.`;
}
