import { KEEP, type RestoreResult } from '../../core/index.ts';
import { columns, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, dim, good, plain } from '../terminal/style.ts';
import { count, listed, numeral, shellWords } from '../terminal/text.ts';
import { nextSection, type Step } from './steps.ts';

type Restored = RestoreResult['objects'][number];

const MOST_ROWS = 30;
const MOST_LABELLED = 12;
const STYLES = { created: good, present: plain, skipped: bad };

const placeOf = ({ cluster, namespace, name }: Restored) => `${namespace ?? name} on ${cluster}`;
const byPlace = (objects: readonly Restored[]) => [...Map.groupBy(objects, placeOf)];

function wordFor(result: Restored['result'], mode: RestoreResult['mode']): string {
  return result === 'created' && mode === 'plan' ? 'to create' : result;
}

/** When there are too many for a row each, those with something to say come first. */
function table({ objects, mode }: RestoreResult): string[] {
  const weight = ({ result, why }: Restored) => (result === 'skipped' ? 0 : why ? 1 : 2);
  const chosen = new Set(objects.toSorted((a, b) => weight(a) - weight(b)).slice(0, MOST_ROWS));
  const lines = byPlace(objects.filter((object) => chosen.has(object))).flatMap(([place, own]) => {
    const rows = columns(
      own.map(({ result, kind, name }) => [STYLES[result](wordFor(result, mode)), `${kind}/${name}`]),
    );
    const whys = own.map(({ why }) => (why ? wrap(why, '    ').map(dim) : []));
    return [bold(place), ...indented(rows).flatMap((row, index) => [row, ...(whys[index] ?? [])])];
  });
  const rest = objects.length - chosen.size;
  return rest > 0 ? [...lines, dim(`and ${count(rest, 'more object')}; -o json lists them all`)] : lines;
}

function summary({ objects, mode, runs }: RestoreResult): string[] {
  const groups = [...Map.groupBy(objects, ({ result }) => result)];
  const counts = groups.map(([result, own]) => `${numeral(own.length)} ${wordFor(result, mode)}`).join(', ');
  const from = `From the backups of run${runs.length === 1 ? '' : 's'} ${listed(runs, 3)}.`;
  return [...wrap(`${counts}.${mode === 'plan' ? ' A plan creates nothing.' : ''}`), ...wrap(from).map(dim)];
}

/** Names each object, since a selector would also lift the holds that others placed. */
function liftKeep(created: readonly Restored[]): Step {
  const sentence = `What was created has the label ${KEEP}, so no sweep takes it again. To lift that, against its cluster:`;
  const label = (namespace: string, ...targets: readonly string[]) =>
    shellWords(['kubectl', 'label', '-n', namespace, ...targets, `${KEEP}-`]);
  if (created.length > MOST_LABELLED) return [sentence, label('NAMESPACE', 'namespace/NAMESPACE', 'KIND/NAME')];
  const namespaces = [...Map.groupBy(created, ({ namespace, name }) => namespace ?? name)];
  const targetOf = ({ kind, name }: Restored) => `${kind.toLowerCase()}/${name}`;
  return [sentence, ...namespaces.map(([namespace, own]) => label(namespace, ...new Set(own.map(targetOf))))];
}

function steps({ objects, mode }: RestoreResult, applying: string): Step[] {
  const { created = [], skipped = [] } = Object.groupBy(objects, ({ result }) => result);
  if (mode === 'plan' && created.length > 0) return [[`Create the ${count(created.length, 'object')}:`, applying]];
  const retry: Step = ['Mend what the skipped objects lack, then run it again. That is safe to repeat:', applying];
  const all = [...(skipped.length > 0 ? [retry] : []), ...(created.length > 0 ? [liftKeep(created)] : [])];
  return all.length > 0 ? all : [['Nothing to do: it is all there.']];
}

/** `applying` is the command line that carries out this restore. */
export function renderRestore(result: RestoreResult, applying: string): string[] {
  return paragraphs(table(result), summary(result), nextSection(steps(result, applying)));
}
