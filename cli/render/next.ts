// What to do after a run. No step removes or approves a unit that the reader has not been shown.
import { approvedBy, type Finding, isEdgeNamespace, lacksWitness, type Report, unique } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { count, listed } from '../terminal/text.ts';
import { moment } from '../terminal/time.ts';
import { mostUrgentFirst, nameOf, type Status, statusOf } from './finding.ts';
import { MOST_ROWS } from './findings-table.ts';
import { answerSteps } from './questions.ts';
import { mendStep, type NextStep, NO_WITNESS, resumeSentence, type Viewer } from './steps.ts';
import { projectName, scopeFlags, scopeOfFinding, sourceOf, wordsOf, wordsOfFinding } from './words.ts';

/** What the steps are worked out from. */
function situationOf(report: Report, reader: Viewer) {
  const { runId, mode, scope, findings } = report;
  const line = (...words: readonly string[]) => commandLine(reader.source, ...words);
  const sweep = (...words: readonly string[]) => line(reader.verb, ...words);
  const words = wordsOf(report);
  const scoped = scopeFlags(scope.projects, words);
  /** The same sweep once more. */
  const again = (apply = mode === 'apply', plan = scope.plan) => {
    const flags = Object.entries({ now: scope.now, force: scope.force, apply }).filter(([, isSet]) => isSet);
    return sweep(...scoped, ...flags.map(([flag]) => `--${flag}`), ...(plan ? ['--plan', plan] : []));
  };
  /** The run whose findings are under review: the one that this run was confined to, or else this one. */
  const reviewed = scope.plan ?? runId;
  const halts = [...report.halts, ...(report.haltsAhead ?? [])];
  return {
    ...{ report, reader, words, line, sweep, scoped, again, reviewed, halts },
    units: (...statuses: readonly Status[]) =>
      mostUrgentFirst(findings.filter((each) => statuses.includes(statusOf(each)))),
    /** The sweep that removes what was reviewed, and no more. */
    applying: again(true, reviewed),
    isUnwitnessed: halts.some(({ limit }) => limit === 'witness'),
  };
}

type Situation = ReturnType<typeof situationOf>;

const stay = (units: readonly Finding[]) => `${count(units.length, 'unit')} ${units.length > 1 ? 'stay' : 'stays'}`;

function recover({ report, units, line, again }: Situation): NextStep[] {
  const [first] = units('lost', 'recovering', 'recovered');
  if (!first) return [];
  const whose = scopeOfFinding(first)[1] ?? nameOf(first);
  const steps: NextStep[] = [['See what was wrongly deleted, and check that it serves:', line('explain', whose)]];
  if (units('recovering').length > 0 && !report.paused)
    steps.push(['A sweep that applies puts back what is missing:', again(true)]);
  const closing = line('approve', report.runId, '--unit', first.key);
  if (first.recovery === 'lost')
    steps.push(['Once you have dealt with what cannot return, close its finding:', closing]);
  if (first.recovery === 'recovered' && first.pageOwed)
    steps.push(['It is in every report until a receiver has taken its page. With no receiver, close it:', closing]);
  return steps;
}

function mend({ report: { mode, scope, findings, errors }, line, isUnwitnessed }: Situation): NextStep[] {
  if (isUnwitnessed) return [[NO_WITNESS, line('doctor')]];
  const doctor = line(
    'doctor',
    ...(mode === 'apply' ? ['--access', 'apply', ...(scope.force ? ['--force'] : [])] : []),
  );
  if (!findings.some(({ lacksRole }) => lacksRole)) return mendStep(errors, doctor);
  return [['These credentials lack a role that removing needs. This prints the command that grants it:', doctor]];
}

function unblock({ units, line }: Situation): NextStep[] {
  const first = units('failed', 'blocked').find(({ lacksRole }) => !lacksRole);
  return first ? [['See what stops a removal:', line('explain', nameOf(first))]] : [];
}

function proceed({ report, units, line, again, applying, reviewed, isUnwitnessed }: Situation): NextStep[] {
  const { mode, halts, paused, errors } = report;
  if (paused) return [[resumeSentence(paused, 'Nothing is deleted until the pause is lifted:'), line('resume')]];
  if (halts.some(({ limit }) => limit !== 'witness')) {
    const sentence = 'If all of this should go, approve it (--max N takes it in steps) and sweep again:';
    return [[sentence, line('approve', reviewed), applying]];
  }
  if (isUnwitnessed) return [];
  if (errors.some(({ cause }) => cause === 'stopped')) return [['Go on from where it stopped:', again()]];
  const due = units('due').length;
  return mode === 'plan' && due > 0 ? [[`Remove the ${count(due, 'due unit')}:`, applying]] : [];
}

/** No sweep ends these waits, whatever it confirms. */
function unstick({ report: { scope }, units, sweep }: Situation): NextStep[] {
  const stuck = units('removing').filter(({ blockingFinalizers }) => blockingFinalizers);
  const [first] = stuck;
  if (!first) return [];
  const finalizers = listed(unique(stuck.flatMap(({ blockingFinalizers = [] }) => blockingFinalizers)));
  const sentence = `${stay(stuck)} until a controller lifts ${finalizers}, which finalizers.strip does not cover. If none will, strip the finalizers of ${sourceOf(first)}:`;
  return [
    [sentence, sweep(...scopeOfFinding(first), '--force', '--apply', ...(scope.plan ? ['--plan', scope.plan] : []))],
  ];
}

function finish(at: Situation): NextStep[] {
  const removing = at.units('removing').filter(({ blockingFinalizers }) => !blockingFinalizers).length;
  if (removing === 0 || at.isUnwitnessed || proceed(at).length > 0) return [];
  const sentence = `Kubernetes is still clearing ${count(removing, 'unit')}. A later plan confirms it, and deletes nothing:`;
  return [
    [sentence, at.sweep(...at.scoped)],
    ['If some of it is then still there, this finishes the removal:', at.again(true)],
  ];
}

/** The table is review enough for a plain leftover. Any other unit is looked at, and approved, by itself. */
function ask({ report: { runId }, units, line, halts }: Situation): NextStep[] {
  const { plain = [], doubtful = [] } = Object.groupBy(
    units('needs-approval').filter((finding) => !lacksWitness({ halts }, finding)),
    (finding) => (approvedBy(finding) === 'convention' && !wordsOfFinding(finding).isDatum ? 'plain' : 'doubtful'),
  );
  const ofSources = plain.slice(0, 1).map((first): NextStep => {
    const sentence = `${stay(plain)} until approved. Review the table, and approve each source whose leftovers should go, such as ${sourceOf(first)}:`;
    return [sentence, line('approve', runId, ...scopeOfFinding(first))];
  });
  const ofUnits = doubtful.slice(0, 1).map((first): NextStep => {
    const which =
      plain.length > 0 ? `Another ${stay(doubtful)} until approved by name` : `${stay(doubtful)} until approved`;
    const sentence = `${which}. Look at ${doubtful.length > 1 ? 'the first' : 'it'}, and approve it if it should go:`;
    return [sentence, line('explain', nameOf(first)), line('approve', runId, '--unit', first.key)];
  });
  return [...answerSteps(units('needs-approval'), line('doctor')), ...ofSources, ...ofUnits];
}

function review({ report, reviewed, sweep, scoped }: Situation): NextStep[] {
  const left = report.findings.filter(({ unreviewed }) => unreviewed).length;
  const sentence = `Run ${reviewed} does not cover ${count(left, 'unit')}. Make a new plan to review:`;
  return left > 0 ? [[sentence, sweep(...scoped)]] : [];
}

function foresee({ report, line, reviewed, isUnwitnessed }: Situation): NextStep[] {
  const sentence = 'Without an approval, the limits will halt the sweep. If all of this should go, approve it now:';
  return report.haltsAhead && !isUnwitnessed ? [[sentence, line('approve', reviewed)]] : [];
}

function wait(at: Situation): NextStep[] {
  // A unit whose grace is over waits for something else, and says so.
  const waiting = at.units('waiting').filter(({ dueAt = '' }) => dueAt > at.report.finishedAt);
  const [first] = waiting;
  const [dueAt] = waiting.flatMap((finding) => finding.dueAt ?? []).sort();
  if (!first || !dueAt || at.isUnwitnessed) return [];
  const grace = `The grace of ${waiting.length === 1 ? 'the' : 'the first'} waiting unit ends at ${moment(dueAt, at.reader.now)}.`;
  const skip = at.sweep(...scopeOfFinding(first), '--now', '--apply', '--plan', at.reviewed);
  const one = `for one ${wordsOfFinding(first).source}, once you have reviewed its units:`;
  if (proceed(at).length > 0) return [[`${grace} To skip it ${one}`, skip]];
  return [
    [`${grace} Then this removes what is due:`, at.applying],
    [`To skip the grace ${one}`, skip],
  ];
}

function undo({ report: { mode, runId }, units, line }: Situation): NextStep[] {
  // A unit that this run only found gone has no objects, and no backup under this run.
  const hasRemoved = units('removed', 'removing', 'blocked', 'failed').some(({ action, objects, begunBy }) =>
    objects.some(({ fate }) => fate === 'deleted' || action === 'removed' || begunBy === runId),
  );
  return mode === 'apply' && hasRemoved ? [['To put back what this run removed:', line('restore', runId)]] : [];
}

function browse({ report: { findings, runId }, reader, line }: Situation): NextStep[] {
  if (reader.all || findings.length <= MOST_ROWS) return [];
  const saved = (format: string) => `${line('report', runId, '-o', format)} > report.${format}`;
  const sentence = 'See all findings here, in a spreadsheet or in a browser:';
  return [[sentence, line('report', runId, '--all'), saved('csv'), saved('html')]];
}

function rest({ report: { findings, scope, totals }, words, line }: Situation): NextStep {
  const first = mostUrgentFirst(findings).find(({ action }) => action !== 'removed');
  if (first) return ['Nothing is due. To see why a unit stays:', line('explain', nameOf(first))];
  if (!scope.projects || totals.projects > 0 || findings.length > 0) return ['Nothing to do.'];
  const names = listed(scope.projects.map((project) => projectName(project, words)));
  if (!words.isDatum) return [`Nothing has the marks of ${names}. Check its spelling, and give it as NAMESPACE/NAME.`];
  const edge = scope.projects.find(isEdgeNamespace);
  const sentence = edge
    ? `${edge} names an edge namespace, and --project takes a project. See whose it is:`
    : `No cluster has anything of a project called ${names}. Check its spelling. If it is a namespace, see whose it is:`;
  return [sentence, line('explain', edge ?? `namespace/${scope.projects[0]}`)];
}

export function nextSteps(report: Report, reader: Viewer): readonly NextStep[] {
  if (reader.steps) return reader.steps;
  const at = situationOf(report, reader);
  const steps = [recover, mend, unblock, browse, proceed, unstick, finish, ask, review, foresee, wait, undo].flatMap(
    (step) => step(at),
  );
  return steps.length > 0 ? steps : [rest(at)];
}
