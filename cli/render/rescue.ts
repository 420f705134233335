import { describeNode, type RescueList, type RescueResult } from '../../core/index.ts';
import { columns, firstOf, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, dim } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { moment, span } from '../terminal/time.ts';
import { type NextStep, nextSection, resumeSentence } from './steps.ts';

const MOST_ROWS = 30;
const MOST_NOTES = 8;

const STRIPPING = { yes: 'to strip', no: 'not stripped', never: "Karmada's, never stripped" };

const SECRET_DATA: Record<RescueResult['secrets']['data'], string> = {
  saved: 'Their data is saved in the backup, unencrypted.',
  sealed: 'Their data is saved in the backup, sealed for the recipients of backup.secrets.',
  discarded: 'Their data is not saved, and cannot be restored.',
  unanswered: 'Their data would not be saved, so nothing is deleted until --secrets says what to do with it.',
};

const VOLUME_DATA = 'Their data is in no backup, and may be deleted for good with them. That takes --delete-volumes.';

export interface RescueCommands {
  /** This rescue as a plan, with more flags. */
  again(...more: readonly string[]): string;
  /** A kubectl command for the same server. */
  kubectl(...words: readonly string[]): string;
  restoring(runId: string): string;
  /** Undefined if no sweeper was named. */
  readonly resuming: string | undefined;
}

const errorLines = (errors: readonly string[]) =>
  firstOf(errors, MOST_NOTES, 'error', (error) => wrap(error, bad('error: ')));

export function renderRescuable(list: RescueList, explaining: (name: string) => string, now: number): string[] {
  const { namespaces, errors } = list;
  const [first] = namespaces;
  if (!first) {
    const among = errors.length > 0 ? ' in what could be read' : '';
    return paragraphs(errorLines(errors), [`Found no stuck or vanished namespace${among}.`]);
  }
  const rows = namespaces.map(({ name, state, terminatingSince: since, objects }) => [
    ...[name, state],
    since ? span(Math.max(0, now - Date.parse(since))) : '-',
    numeral(objects),
  ]);
  return paragraphs(
    columns([['NAMESPACE', 'STATE', 'TERMINATING FOR', 'OBJECTS'].map(dim), ...rows]),
    errorLines(errors),
    nextSection([['See what keeps one:', explaining(first.name)]]),
  );
}

function table({ objects }: RescueResult): string[] {
  if (objects.length === 0) return [];
  const cells = objects
    .toSorted((a, b) => b.finalizers.length - a.finalizers.length)
    .map(({ kind, name, finalizers }) => [`${kind}/${name}`, finalizers.join(', ') || '-']);
  const [head = '', ...rows] = columns([['OBJECT', 'FINALIZERS'].map(dim), ...cells]);
  return [head, ...firstOf(rows, MOST_ROWS, 'object', (row) => [row])];
}

function causes(result: RescueResult): string[] {
  const { finalizers, nodes, apiServices, webhooks, conditions, dependents, secrets, volumes } = result;
  const item = (head: string, ...sentences: readonly string[]) => [
    ...wrap(head).map(bold),
    ...indented(firstOf(sentences, MOST_NOTES, 'line', (sentence) => wrap(sentence))),
  ];
  return [
    ...finalizers.flatMap(({ name, objects, strip, risks }) =>
      item(
        `Finalizer ${name} (${STRIPPING[strip]}), on ${listed(objects, 3)}`,
        ...risks.map((risk) => `If stripped: ${risk}`),
      ),
    ),
    ...nodes.flatMap((node) =>
      item(
        `Pod ${listed(node.pods, 3)} on ${describeNode(node)}`,
        'A Pod stays until its node says that it has stopped.',
      ),
    ),
    ...apiServices.flatMap(({ name, why }) => item(`APIService ${name} is down`, why)),
    ...webhooks.flatMap(({ name, configuration, state, why }) =>
      item(`Webhook ${name} of ${configuration} ${state === 'dead' ? 'is down' : 'must answer, and may be down'}`, why),
    ),
    ...(conditions.length > 0 ? item('Kubernetes says', ...conditions.map(({ message }) => message)) : []),
    ...(dependents.length > 0 ? item('The Namespace owns these, which may go with it', listed(dependents)) : []),
    ...(secrets.names.length > 0 ? item(`Secrets: ${listed(secrets.names)}`, SECRET_DATA[secrets.data]) : []),
    ...(volumes.names.length > 0 ? item(`Volumes: ${listed(volumes.names)}`, VOLUME_DATA) : []),
  ];
}

function summary(result: RescueResult, now: number): string {
  const { mode, outcome, namespace, objects, terminatingSince } = result;
  const found = count(objects.length, 'object');
  if (outcome === 'paused') return `${namespace} is not yet clear, since deleting is paused.`;
  if (terminatingSince && mode === 'plan') {
    return `${namespace} has been terminating since ${moment(terminatingSince, now)}, and holds ${found}. A plan deletes nothing.`;
  }
  if (!terminatingSince && objects.length === 0) return `Found nothing left stored in ${namespace}.`;
  if (mode === 'plan') return `Found ${found} left stored in ${namespace}. A plan deletes nothing.`;
  if (outcome === 'incomplete') return `${namespace} is not yet clear.`;
  return `Cleared ${found} from ${namespace}${terminatingSince ? ', and it is gone' : ''}.`;
}

function steps(result: RescueResult, { again, kubectl, restoring, resuming }: RescueCommands): NextStep[] {
  const { mode, outcome, state, objects, finalizers, apiServices, webhooks, paused, runId, backup, secrets } = result;
  const all: NextStep[] = [];
  if (paused && resuming) all.push([resumeSentence(paused, 'Once the reason for the pause is past:'), resuming]);
  if (outcome !== 'complete' || mode === 'plan') {
    if (apiServices.length > 0) {
      const names = apiServices.map(({ name }) => name);
      all.push([
        'Mend the server behind each APIService. Only if it is gone for good:',
        kubectl('delete', 'apiservice', ...names),
      ]);
    }
    if (webhooks.some((webhook) => webhook.state === 'dead')) {
      all.push(['Mend each webhook that is down. Only if it is gone for good, take it out of its configuration.']);
    }
    const unconfirmed = result.nodes.flatMap((node) => (['gone', 'not-ready'].includes(node.state) ? node.pods : []));
    if (unconfirmed.length > 0) {
      all.push([
        'Bring each node back. Only if its machine is off or gone, so that these Pods cannot still be running:',
        kubectl('delete', 'pod', ...unconfirmed, '--namespace', result.namespace, '--grace-period=0', '--force'),
      ]);
    }
    const kept = finalizers.find(({ strip }) => strip === 'no');
    if (kept) {
      const sentence = "Mend each finalizer's controller. If one is gone for good, clean up after it, and plan with:";
      all.push([sentence, again('--strip', kept.name)]);
    }
    if (result.volumes.names.length > 0 && !result.volumes.isAccepted) {
      all.push(["Copy the volumes' data if it is wanted. If it may be lost, plan with:", again('--delete-volumes')]);
    } else if (secrets.data === 'unanswered' && secrets.names.length > 0) {
      all.push(
        [
          "Back up and delete all of it, with the Secrets' data saved unencrypted:",
          again('--secrets', 'save', '--apply'),
        ],
        ["Or do so, and lose the Secrets' data for good:", again('--secrets', 'discard', '--apply')],
      );
    } else if (outcome !== 'complete')
      all.push(['Then, with any errors mended, clear what is left:', again('--apply')]);
    else if (state === 'stuck' || objects.length > 0) {
      all.push(['Back up and delete all of it, stripping only what is marked "to strip":', again('--apply')]);
    }
  }
  if (runId && backup) all.push(['To see what the backup would bring back:', restoring(runId)]);
  return all;
}

export function renderRescue(result: RescueResult, commands: RescueCommands, now: number): string[] {
  const { notes, errors, backup, paused } = result;
  return paragraphs(
    table(result),
    causes(result),
    [
      ...firstOf(notes, MOST_NOTES, 'note', (note) => wrap(note)),
      ...errorLines(errors),
      ...(paused ? wrap(`by ${paused.by} at ${moment(paused.at, now)}: ${paused.reason}`, bad('paused: ')) : []),
    ],
    [
      ...wrap(summary(result, now)),
      ...(backup ? wrap(`The backup is in ${backup}`) : []),
      ...wrap(`The server is ${result.server}`).map(dim),
      ...(commands.resuming ? [] : wrap("No sweeper was named, so no sweeper's pause is obeyed.").map(dim)),
    ],
    nextSection(steps(result, commands)),
  );
}
