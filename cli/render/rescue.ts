import type { RescueResult } from '../../core/index.ts';
import { columns, firstOf, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, dim } from '../terminal/style.ts';
import { count } from '../terminal/text.ts';
import { nextSection, type Step } from './steps.ts';

const MOST_ROWS = 30;
const MOST_NOTES = 8;

function table({ objects }: RescueResult): string[] {
  if (objects.length === 0) return [];
  const cells = objects.map(({ kind, name, finalizers }) => [`${kind}/${name}`, finalizers.join(', ') || '-']);
  const [head = '', ...rows] = columns([['OBJECT', 'FINALIZERS'].map(dim), ...cells]);
  return [head, ...firstOf(rows, MOST_ROWS, 'object', (row) => [row])];
}

function summary({ mode, namespace, objects, errors }: RescueResult): string {
  const found = count(objects.length, 'object');
  if (objects.length === 0) return `Found nothing left stored in ${namespace}.`;
  if (mode === 'plan') return `Found ${found} left stored in ${namespace}. A plan deletes nothing.`;
  return errors.length > 0 ? `${namespace} is not yet clear.` : `Cleared ${found} from ${namespace}.`;
}

function steps({ mode, objects, errors }: RescueResult, applying: string): Step[] {
  if (errors.length > 0) return [['Mend the errors, then clear what is left:', applying]];
  if (mode === 'apply' || objects.length === 0) return [];
  return [["Back up and delete all of it, stripping every finalizer but Karmada's:", applying]];
}

/** `applying` is the command line that carries out this rescue. */
export function renderRescue(result: RescueResult, applying: string): string[] {
  const { notes, errors, backup } = result;
  return paragraphs(
    table(result),
    [
      ...firstOf(notes, MOST_NOTES, 'note', (note) => wrap(note)),
      ...firstOf(errors, MOST_NOTES, 'error', (error) => wrap(error, bad('error: '))),
    ],
    [...wrap(summary(result)), ...(backup ? wrap(`The backup, without Secret data, is in ${backup}`) : [])],
    nextSection(steps(result, applying)),
  );
}
