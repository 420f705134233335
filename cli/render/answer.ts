// The questions and answers that end an explanation. An answer says "no" only if everything was searched.
import {
  type ExplainedRemoval,
  type ExplainedSource,
  type Explanation,
  isEdgeNamespace,
  type Located,
  type Query,
  unique,
} from '../../core/index.ts';
import { firstOf, wrap } from '../terminal/layout.ts';
import { bold, caution } from '../terminal/style.ts';
import { count, listed } from '../terminal/text.ts';
import { moment, span } from '../terminal/time.ts';
import { styledStatus } from './finding.ts';
import { membersNote } from './report.ts';
import { table } from './table.ts';
import { projectName, wordsOf } from './words.ts';

const MOST_ROWS = 20;

const NOT_FOUND: Record<Query['about'], string> = {
  project: 'Check its spelling. Give a namespace as namespace/NAME.',
  namespace: 'Check its spelling, and that projects.include covers its project.',
  hostname: 'It is looked for in claims, Gateways, routes, Ingresses and DNS objects.',
  object: 'Check its kind, and give its namespace as on the hub.',
  source: 'It was read as project/namespace/name. If its first word is a kind, no cluster serves that.',
};

type Address = Partial<Record<'project' | 'kind' | 'namespace' | 'name', string | undefined>>;

export const addressOf = ({ kind, namespace, name }: Address) => [kind, namespace, name].filter(Boolean).join('/');

const sourceAddressOf = ({ project, namespace, kind, name }: Address) =>
  [project, namespace, kind, name].filter(Boolean).join('/');

/** Names clusters as the reader knows them. Without Karmada or Datum, the hub is just the cluster. */
export function placesOf(clusters: readonly string[], explanation: Explanation): string {
  const names: Record<string, string> = { hub: `the ${wordsOf(explanation).cluster}`, members: 'the members' };
  return listed(
    unique(clusters).map((cluster) => (Object.hasOwn(names, cluster) && names[cluster]) || cluster),
    8,
  );
}

/** True if there may be members, and they were not searched. */
const skipsMembers = (explanation: Explanation) =>
  explanation.members === null && !explanation.query.cluster && wordsOf(explanation).cluster === 'hub';

function labelOf(explanation: Explanation): string {
  const [{ query }, words] = [explanation, wordsOf(explanation)];
  if (query.about === 'source') return sourceAddressOf(query);
  if (query.about === 'project' && !words.isDatum) return projectName(query.name, words);
  return query.about === 'object' ? addressOf(query) : `${query.about} ${query.name}`;
}

/** What was meant by a UID, or by the value of a project mark. */
function hintFor(explanation: Explanation): string {
  const { query } = explanation;
  if (!wordsOf(explanation).isDatum && query.about !== 'hostname') return 'Check its spelling.';
  const name = query.about === 'project' ? query.name : '';
  const likely = isEdgeNamespace(`ns-${name}`) ? `ns-${name}` : /^cluster-(.+)/.exec(name)?.[1];
  return likely ? `If that came from a mark or a UID, try ${likely}.` : NOT_FOUND[query.about];
}

function byRun({ run, runIds }: ExplainedRemoval, now: number): string {
  return run ? `${run.runId} at ${moment(run.startedAt, now)}` : (runIds.at(-1) ?? '');
}

function removedAnswer(explanation: Explanation, now: number): string {
  const { query, removed, removals, rescues, retention } = explanation;
  const [latest] = removals;
  if (latest && removed === 'yes') {
    const isPlace = query.about === 'namespace' || (query.about === 'source' && query.name === undefined);
    const isInside = isPlace && !removals.some(({ key, namespace }) => key.split('@')[0] === namespace);
    const units = `${count(removals.length, 'unit')}${isInside ? ' in it' : ''}, ${removals.length > 1 ? 'last ' : ''}in run`;
    const isCounted = removals.length > 1 || query.about === 'project';
    const what = isInside ? `Not the namespace, but ${units}` : `Yes. ${isCounted ? units : 'In run'}`;
    const [back, left] = (['back', 'left'] as const).map(
      (state) => removals.filter((each) => each.state === state && !each.finding?.recovery).length,
    );
    const since = back === removals.length ? 'That' : 'Some of that';
    return [
      `${what} ${byRun(latest, now)}.`,
      ...(latest.finding?.recovery ? ['That was a wrong deletion.'] : []),
      ...(back ? [`${since} has been created again since.`] : []),
      ...(left ? ['Some of that is not gone yet.'] : []),
    ].join(' ');
  }
  if (latest) {
    const end = latest.finding ? `left it ${latest.finding.action}` : 'did not report what it deleted';
    const lead = latest.state === 'left' ? 'It began to, and has not finished.' : 'It began to.';
    return `${lead} Run ${byRun(latest, now)} saved it, and ${end}.`;
  }
  const [rescue] = rescues;
  if (rescue) {
    const { runId, namespace, server = 'a server that it did not record' } = rescue;
    return `No sweep did. But the rescue ${runId} saved it when it cleared the namespace ${namespace} on ${server}.`;
  }
  if (removed === 'unknown') return 'Could not tell, since part of the store could not be read.';
  if (retention === undefined)
    return 'Not this sweeper: its store has no run at all. Check that it is the one you mean.';
  const from = query.cluster ? ` from ${placesOf([query.cluster], explanation)}` : '';
  return `No. It saves all that it deletes, and no backup of the last ${span(retention)} has it${from}.`;
}

function presentAnswer(explanation: Explanation): string {
  const { query, present, foundOn, searched, removals, located, unjudged, source } = explanation;
  const label = labelOf(explanation);
  if (present === 'unknown') return `Could not tell whether ${label} is there now.`;
  if (present === 'yes') {
    const isWhole = unjudged.length === located.length;
    // The units in a namespace are judged, even if the Namespace is not.
    const which = !isWhole ? 'some of it' : explanation.findings.length > 0 ? 'it as a whole' : 'it';
    const loose =
      unjudged.length > 0 ? ` But no rule covers ${which}, so no sweep removes ${isWhole ? 'it' : 'that part'}.` : '';
    return `Yes, on ${placesOf(foundOn, explanation)}.${loose}`;
  }
  const none = `${removals.length > 0 ? `Nothing of ${label} is left` : `Found nothing of ${label}`} on ${placesOf(searched, explanation)}`;
  const answer = skipsMembers(explanation) ? `${none}, but a member may have it.` : `No. ${none}.`;
  const isKnown = source?.state === 'present' || (query.about === 'source' && source && source.missing !== 'project');
  return isKnown || removals.length > 0 || query.cluster ? answer : `${answer} ${hintFor(explanation)}`;
}

function upstreamAnswer(source: ExplainedSource, explanation: Explanation): string {
  const { query, unsearched } = explanation;
  const { state, project, namespace, name, kinds, missing, unmirrored = [] } = source;
  if (state === 'unknown') return 'Could not tell.';
  if (missing === 'project') return `No. There is no project ${project}.`;
  if (missing) return `No. Project ${project} has no namespace ${namespace}.`;
  if (state === 'absent') {
    const isGuess = query.about === 'source' && query.kind === undefined;
    const other = isGuess ? ` For another kind, give ${project}/${namespace}/KIND/${name}.` : '';
    return `No. ${project}/${namespace} has nothing named ${name} of these kinds: ${kinds.join(', ')}.${other}`;
  }
  const where = placesOf([query.cluster ?? 'hub'], explanation);
  const which = unmirrored.length < kinds.length ? `The ${unmirrored.join(' and ')}` : 'It';
  const mirror =
    unsearched.length > 0
      ? `${which} may have no mirror: none was found on ${where}.`
      : `${which} has no mirror on ${where}. If it should, see the log of its operator.`;
  return `Yes: ${kinds.join(' and ')} ${sourceAddressOf(source)}.${unmirrored.length > 0 ? ` ${mirror}` : ''}`;
}

function unsearchedAnswer(explanation: Explanation): string[] {
  const { unsearched } = explanation;
  const whole = new Set(unsearched.filter(({ group }) => group === undefined).map(({ cluster }) => cluster));
  const all = unsearched.map(({ cluster, group, kind }) => {
    const part = whole.has(cluster) ? '' : `${kind ?? `${group || 'core'} kinds`} on `;
    return part + placesOf([cluster], explanation);
  });
  return [
    ...(all.length > 0 ? [`${listed(unique(all), 8)}.`] : []),
    ...(skipsMembers(explanation) ? [membersNote(null)] : []),
  ];
}

export function answerLines(explanation: Explanation, now: number): string[] {
  const { source } = explanation;
  const answers = {
    'Removed by the sweeper?': [removedAnswer(explanation, now)],
    'There now?': [presentAnswer(explanation)],
    'Upstream has it?': source ? [upstreamAnswer(source, explanation)] : [],
    'Not searched:': unsearchedAnswer(explanation),
  };
  const width = Math.max(...Object.keys(answers).map(({ length }) => length)) + 2;
  return Object.entries(answers).flatMap(([question, sentences]) =>
    sentences.length > 0 ? wrap(sentences.join(' '), bold(question) + ' '.repeat(width - question.length)) : [],
  );
}

/** The objects that bear a hostname, or that no unit shows. Copies that are alike share a row. */
export function locatedLines({ query, located, unjudged, findings }: Explanation): string[] {
  const shown = query.about === 'hostname' || (query.about === 'source' && query.name) ? located : unjudged;
  if (shown.length === 0 || query.about === 'object' || query.about === 'namespace') return [];
  const loose = new Set(unjudged.map(({ uid }) => uid));
  const statusOf = ({ uid, terminatingSince }: Located) => {
    const units = findings.filter(({ objects }) => objects.some((each) => each.uid === uid));
    const unit = units.find((each) => each.unit !== 'namespace') ?? units[0];
    if (terminatingSince) return caution('terminating');
    return unit ? styledStatus(unit) : loose.has(uid) ? caution('no rule covers it') : 'not judged';
  };
  const foundAs = (each: Located) =>
    [addressOf(each), ...(each.hostnames ?? []).flatMap((name) => (name === query.name ? [] : `(${name})`))].join(' ');
  const rows = [...Map.groupBy(shown, (each) => `${foundAs(each)} ${statusOf(each)}`).values()];
  const lines = table(rows, {
    FOUND: ([first]) => (first ? foundAs(first) : ''),
    STATUS: ([first]) => (first ? statusOf(first) : ''),
    ON: (same) => listed(same.map(({ cluster }) => cluster)),
  });
  return firstOf(lines, MOST_ROWS + 1, 'object', (line) => [line]);
}
