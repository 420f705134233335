import { HUB, KEEP, RESTORED_BY, type RestoreResult } from '../../core/index.ts';
import { columns, firstOf, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, dim, good, plain } from '../terminal/style.ts';
import { count, listed, numeral, shellWords } from '../terminal/text.ts';
import { moment } from '../terminal/time.ts';
import { type NextStep, nextSection } from './steps.ts';

type RestoredObject = RestoreResult['objects'][number];
type RestoreMode = RestoreResult['mode'];

export interface RestoreCommands {
  /** The command line that carries out this restore. */
  readonly applying: string;
  planningSince(time: string): string;
  /** What leads kubectl to a cluster. Undefined if no kubeconfig does. */
  kubectlFlags(cluster: string): readonly string[] | undefined;
}

const MOST_ROWS = 30;
const MOST_GROUPS = 20;
const STYLES = { created: good, present: plain, replaced: plain, skipped: bad, unusable: bad };

export const isAmiss = ({ result }: RestoredObject): boolean => result === 'skipped' || result === 'unusable';

/** A Namespace is shown with its contents. */
const homeOf = ({ kind, namespace, name }: RestoredObject) => namespace ?? (kind === 'Namespace' ? name : undefined);

/** The cluster that was swept needs no name, and is called a hub only where it has members. */
const onMember = (cluster: string) => (cluster === HUB ? '' : ` on ${cluster}`);

const placeOf = (object: RestoredObject) => `${homeOf(object) ?? 'cluster-scoped'}${onMember(object.cluster)}`;

function wordFor(result: RestoredObject['result'], mode: RestoreMode): string {
  return result === 'created' && mode === 'plan' ? 'to create' : result;
}

function rowsOf(objects: readonly RestoredObject[], mode: RestoreMode): string[] {
  return [...Map.groupBy(objects, placeOf)].flatMap(([place, own]) => {
    const rows = columns(
      own.map(({ result, kind, name }) => [STYLES[result](wordFor(result, mode)), `${kind}/${name}`]),
    );
    const whys = own.map(({ why }) => (why ? wrap(why, '      ').map(dim) : []));
    return [`  ${place}`, ...indented(indented(rows)).flatMap((row, index) => [row, ...(whys[index] ?? [])])];
  });
}

/** When there are too many for a row each, those with something to say come first. */
function table({ objects, groups, mode }: RestoreResult, now: number): string[] {
  const weight = (object: RestoredObject) => (isAmiss(object) ? 0 : object.why && object.result !== 'replaced' ? 1 : 2);
  const chosen = new Set(objects.toSorted((a, b) => weight(a) - weight(b)).slice(0, MOST_ROWS));
  const byUnit = Map.groupBy(objects, ({ runId, unit }) => `${runId}/${unit}`);
  const sections = groups.map((group) => {
    const own = group.units.flatMap((unit) => byUnit.get(`${group.runId}/${unit}`) ?? []);
    return { ...group, size: own.length, shown: own.filter((object) => chosen.has(object)) };
  });
  const { headed = [], unheaded = [] } = Object.groupBy(sections, ({ shown }, index) =>
    index < MOST_GROUPS || shown.length > 0 ? 'headed' : 'unheaded',
  );
  const lines = firstOf([...headed, ...unheaded], headed.length, 'removal', ({ removedAt, reason, size, shown }) => [
    ...wrap(`Removed ${moment(removedAt, now)}${reason ? `, ${reason}` : ''}: ${count(size, 'object')}`).map(bold),
    ...rowsOf(shown, mode),
  ]);
  const rest = objects.length - chosen.size;
  return rest > 0 ? [...lines, dim(`and ${count(rest, 'more object')}; -o json lists them all`)] : lines;
}

function summary({ objects, mode, runs, damaged }: RestoreResult): string[] {
  const groups = [...Map.groupBy(objects, ({ result }) => result)];
  const counts = groups.map(([result, own]) => `${numeral(own.length)} ${wordFor(result, mode)}`).join(', ');
  const from = `From the backups of run${runs.length === 1 ? '' : 's'} ${listed(runs, 3)}.`;
  return [
    ...wrap(`${counts || 'No objects'}.${mode === 'plan' ? ' A plan creates nothing.' : ''}`),
    ...(damaged.length > 0
      ? wrap(`${count(damaged.length, 'backup')} could not be read, so more may be missing.`)
      : []),
    ...wrap(from).map(dim),
  ];
}

/** The selector finds only what a restore holds, so that the holds of others stay. */
function liftKeep({ kept }: RestoreResult, { kubectlFlags }: RestoreCommands): NextStep[] {
  return kept.map(({ cluster, resources, selector }) => {
    const flags = kubectlFlags(cluster);
    const label = [
      'label',
      resources.join(','),
      '--all-namespaces',
      '--selector',
      selector,
      `${KEEP}-`,
      `${RESTORED_BY}-`,
    ];
    return [
      `What is back${onMember(cluster)} has the label ${KEEP}, so no sweep takes it again. Once its source is back too, lift that${flags ? '' : `, with kubectl pointed at ${cluster}`}:`,
      shellWords(['kubectl', ...label, ...(flags ?? [])]),
    ];
  });
}

function steps(result: RestoreResult, commands: RestoreCommands): NextStep[] {
  const { objects, groups, mode, damaged } = result;
  const { applying, planningSince } = commands;
  const created = objects.filter(({ result }) => result === 'created' || result === 'unusable');
  if (mode === 'plan' && objects.some(({ result }) => result === 'created')) {
    const create: NextStep = [
      `Create the ${count(created.length, 'object')}, with the label ${KEEP} so that no sweep takes them again:`,
      applying,
    ];
    const [latest] = groups;
    if (!latest || latest.runId === groups.at(-1)?.runId) return [create];
    const sentence = 'What went earlier may have been deleted on purpose. To plan only the last removal:';
    return [create, [sentence, planningSince(latest.removedAt)]];
  }
  const retry: NextStep = [
    'If what is said above can be mended, do that and run it again. That is safe to repeat:',
    applying,
  ];
  const all = [...(objects.some(isAmiss) || damaged.length > 0 ? [retry] : []), ...liftKeep(result, commands)];
  return all.length > 0 ? all : [['Nothing to do: it is all there.']];
}

export function renderRestore(result: RestoreResult, commands: RestoreCommands, now: number): string[] {
  return paragraphs(table(result, now), summary(result), nextSection(steps(result, commands)));
}
