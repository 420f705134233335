import {
  controlPlanePath,
  type Evidence,
  type Explained,
  type ExplainedRemoval,
  type Finding,
} from '../../core/index.ts';
import { firstOf, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, dim, good } from '../terminal/style.ts';
import { count, listed } from '../terminal/text.ts';
import { moment } from '../terminal/time.ts';
import { doubtsOf, nameOf, notesOn, servedByNote, sizeOf, styledStatus } from './finding.ts';
import { treeLines } from './tree.ts';
import { meaningOf, sourceOf, wordsOfFinding } from './words.ts';

const MOST_READS = 10;
const MOST_NOTES = 8;
const MARGIN = ' '.repeat(11);
const ANSWERS = { present: good, absent: caution, unknown: bad };

/** Puts a label in the margin of the first of some lines, which all start with `MARGIN`. */
function field(label: string, lines: readonly string[]): string[] {
  return lines.map((line, index) => (index === 0 ? dim(`  ${label}`.padEnd(MARGIN.length)) + line.trimStart() : line));
}

const prose = (...sentences: readonly string[]) => sentences.flatMap((sentence) => wrap(sentence, MARGIN));
const verbatim = (lines: readonly string[]) => lines.map((line) => MARGIN + line);
const noted = (notes: readonly string[]) => prose(...firstOf(notes, MOST_NOTES, 'note', (note) => [note]));

/** A project's own API is behind a path as long as a line, which is said in two words here and whole in the JSON. */
function requestOf({ server, request }: Evidence, finding: Finding): string {
  const { project } = finding;
  const prefix = controlPlanePath(project ?? '');
  if (request.includes(prefix)) return `${request.replace(` at ${prefix}`, '').replace(prefix, '')} in ${project}`;
  return server === 'upstream' || wordsOfFinding(finding).cluster !== 'hub' ? request : `${request} on ${server}`;
}

function answerOf({ request, answer, detail }: Evidence): string {
  // That a list was present says nothing; what it had or lacked does.
  if (detail && answer === 'present' && request.startsWith('LIST')) return detail;
  return ANSWERS[answer](answer) + (detail ? `: ${detail}` : '');
}

function reads(finding: Finding): string[] {
  const { evidence } = finding;
  const linesOf = (read: Evidence) => [
    ...verbatim([requestOf(read, finding)]),
    ...wrap(answerOf(read), `${MARGIN}  → `),
  ];
  const rest = evidence.length - MOST_READS;
  // The last reads decide.
  const earlier = rest > 0 ? prose(`${count(rest, 'earlier read')}, and then`) : [];
  return [...earlier, ...evidence.slice(-MOST_READS).flatMap(linesOf)];
}

function verdict(finding: Finding): string[] {
  const { verdict, reason, rule, convention } = finding;
  const byConvention = convention ? ` Convention: ${convention}.` : '';
  const byRule = rule ? ` It falls under the rule ${rule}.` : '';
  return [
    ...field('Verdict', prose(`${verdict} (${reason}). ${meaningOf(finding)}${byRule}${byConvention}`)),
    ...field('Reads', reads(finding)),
  ];
}

function title(status: string, unit: Parameters<typeof nameOf>[0] & Parameters<typeof sourceOf>[0]): string[] {
  const label = wordsOfFinding(unit).isDatum ? 'Project' : 'Source';
  return [`${bold(status)} ${bold(nameOf(unit))}`, ...field(label, prose(unit.project ? sourceOf(unit) : 'none'))];
}

/** The trees of a live namespace are units of their own. */
function contents(finding: Finding, isWhole: boolean): string[] {
  const isHome = finding.unit === 'namespace' && finding.verdict === 'live' && !isWhole;
  return isHome
    ? prose(count(sizeOf(finding), 'object'))
    : verbatim(treeLines(finding.objects, wordsOfFinding(finding)));
}

function approvalLines({ approval }: Pick<Finding, 'approval'> = {}, now: number): string[] {
  const why = approval?.reason ? `: ${approval.reason}` : '';
  return approval ? prose(`by ${approval.by} at ${moment(approval.at, now)}${why}`) : [];
}

/** Copies that are alike share a sentence, which has the time of the first. */
function terminatingLines({ terminating = [] }: Explained, now: number): string[] {
  const alike = Map.groupBy(terminating, ({ kind, name }) => `${kind} ${name}`);
  return noted(
    [...alike].map(([what, same]) => {
      const [since = ''] = same.flatMap(({ terminatingSince }) => terminatingSince ?? []).sort();
      return `${what} is terminating on ${listed(same.map(({ cluster }) => cluster))}, since ${moment(since, now)}.`;
    }),
  );
}

/** `outlook` says what happens to it next. */
export function unitLines(finding: Explained, outlook: string, isWhole: boolean, now: number): string[] {
  const { notes, lastAttempt, action } = finding;
  const tried = lastAttempt?.notes.filter((note) => !notes.includes(note)) ?? [];
  const isBlocked = lastAttempt?.action === 'blocked' && action !== 'held';
  const status = styledStatus(isBlocked ? { ...finding, action: 'blocked' } : finding);
  const attempt =
    lastAttempt && `Run ${lastAttempt.runId} left it ${lastAttempt.action} at ${moment(lastAttempt.startedAt, now)}:`;
  return [
    ...title(finding.terminating ? `${status}, ${bad('but terminating:')}` : status, finding),
    ...verdict(finding),
    ...field('Doubts', noted(doubtsOf(finding).map(({ message }) => message)).map(caution)),
    ...field('Objects', contents(finding, isWhole)),
    ...field('Deletion', terminatingLines(finding, now)),
    ...field('Approved', approvalLines(finding, now)),
    ...field('Members', prose(...servedByNote(finding, now))),
    ...field(action === 'held' ? 'Hold' : 'Notes', noted(notesOn(finding))),
    ...field('No undo', noted(finding.irreversible ?? [])),
    ...field('Blocker', attempt && tried.length > 0 ? [...prose(attempt), ...noted(tried)] : []),
    ...field('Outlook', prose(outlook)),
  ];
}

const STATES: Record<ExplainedRemoval['state'], string> = {
  gone: 'All that was saved is gone.',
  left: 'Some of what was saved is still there.',
  back: 'It has been created again since.',
  unknown: 'None of it was found, but not everything could be searched.',
};

const SOURCES: Record<Finding['verdict'], string> = {
  live: 'Its source exists again.',
  stranded: 'Its source is still absent.',
  unknown: 'Its source could not be read.',
  unattributed: '',
};

/** Its verdict is that of its run, and may no longer hold. Unless a fresh look found it gone, so is its status. */
export function removalLines(removal: ExplainedRemoval, now: number): string[] {
  const { run, runIds, finding, objects, state } = removal;
  const by = run
    ? `${run.runId}, started by ${run.startedBy} at ${moment(run.startedAt, now)}`
    : `${runIds.at(-1)}, which saved it but left no report`;
  const asLeft = finding ? styledStatus(finding) : caution('saved');
  const lead = finding?.recovery ? 'Once deleting had begun, that run' : 'That run';
  const then = finding && `${lead} found it ${finding.verdict} (${finding.reason}), by these reads:`;
  return [
    ...title(state === 'gone' || state === 'back' ? good('removed') : asLeft, { ...removal, source: finding?.source }),
    ...field('Run', prose(by, ...(runIds.length > 1 ? [`Run ${runIds[0]} was the first to save it.`] : []))),
    ...field('Then', finding && then ? [...prose(then), ...reads(finding)] : []),
    ...field('Approved', approvalLines(finding, now)),
    ...field('Saved', verbatim(treeLines(objects, wordsOfFinding(removal)))),
    ...field('No undo', noted(finding?.irreversible ?? [])),
    ...field('Now', prose(`${STATES[state]} ${removal.now ? SOURCES[removal.now.verdict] : ''}`.trim())),
  ];
}
