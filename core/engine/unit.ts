import type { Finding } from '../model/report.ts';
import type { Removal } from '../store/ledger.ts';
import { describeItem, type Item, idOf, isShell, isTerminating, isWork, onHub, unique } from './item.ts';
import type { Question, Ruling } from './question.ts';

/** What is judged, saved and removed as a whole. */
export interface Subject {
  /** The keys of its roots, sorted. The first names it. */
  readonly keys: readonly [string, ...string[]];
  readonly unit: Finding['unit'];
  readonly project: string | null;
  readonly namespace: string;
  /** Undefined when nothing says whose it is. */
  readonly question: Question | undefined;
  /** Its objects on every cluster with their Works and, for an edge namespace, the Namespace objects. */
  readonly items: readonly Item[];
  readonly holds: readonly string[];
  readonly rule?: string | undefined;
  /** The Networks whose contexts it has. */
  readonly networks?: readonly string[] | undefined;
}

export interface Unit extends Subject, Ruling {
  /** The keys of the units that must go first. */
  readonly needs?: readonly string[];
  /** We began to delete this namespace, so it is finished although it is no longer proven stranded. */
  readonly finishing?: boolean;
}

/** What the ledger keeps of a unit under removal, to know its parts again. */
export type Memory = Pick<Removal, 'runId' | 'keys' | 'question' | 'ids' | 'uids'>;

export function holdsOf(items: readonly Item[]): string[] {
  const held = items.filter(({ hold }) => hold);
  // A copy repeats the label of its hub object.
  const heldOnHub = new Set(held.filter(onHub).map(idOf));
  return held
    .filter((item) => onHub(item) || !heldOnHub.has(idOf(item)))
    .map((item) => `${describeItem(item)} is held by ${item.hold}.`);
}

/** Its objects, each once however many clusters have it. */
export function idsOf({ items }: Pick<Subject, 'items'>): string[] {
  return unique(items.filter((item) => !isShell(item) && !isWork(item)).map(idOf));
}

export function memoryOf(subject: Subject, question: Question, runId: string, earlier?: Memory): Memory {
  const isNamespace = subject.unit === 'namespace';
  const known = subject.items.filter((item) => (isNamespace ? isShell(item) : onHub(item) && !isWork(item)));
  return {
    runId: earlier?.runId ?? runId,
    keys: [...subject.keys],
    question,
    ids: isNamespace ? [] : unique([...idsOf(subject), ...(earlier?.ids ?? [])]),
    uids: unique([...known.map(({ uid }) => uid), ...(earlier?.uids ?? [])]),
  };
}

/** Whether its deletion is under way already, by whoever's hand. */
export function isUnderWay({ items }: Subject): boolean {
  const hubShell = items.find((item) => isShell(item) && onHub(item));
  if (hubShell) return isTerminating(hubShell);
  const hubItems = items.filter((item) => onHub(item) && !isWork(item));
  return (hubItems.length > 0 ? hubItems : items).every(isTerminating);
}
