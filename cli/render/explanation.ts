import {
  awaitsApproval,
  type Explained,
  type ExplainedRemoval,
  type Explanation,
  isKarmadaFinalizer,
  KEEP,
  PROJECT_MARK,
  type Report,
} from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { bold } from '../terminal/style.ts';
import { count, listed } from '../terminal/text.ts';
import { moment } from '../terminal/time.ts';
import { addressOf, answerLines, locatedLines, placesOf } from './answer.ts';
import { mostUrgentFirst, nameOf } from './finding.ts';
import { findingsTable } from './findings-table.ts';
import { brakeLines, errorLines } from './report.ts';
import { mendStep, type NextStep, NO_WITNESS, nextSection, resumeSentence, type Viewer } from './steps.ts';
import { removalLines, unitLines } from './unit.ts';
import { scopeOfFinding, sourceOf, wordsOfFinding } from './words.ts';

/** More units than these are left to a table. */
const MOST_IN_FULL = 4;

const RECOVERY: Record<NonNullable<Explained['recovery']>, string> = {
  recovering: 'It was wrongly deleted, and is not back yet. Each sweep that applies tries to put it back.',
  recovered: 'It was wrongly deleted, and is back.',
  lost: 'It was wrongly deleted, and not all of it can return. It is reported until "approve --unit" closes it.',
};

/** The limits that stand in the way: those that a sweep of this alone would pass, or else the last full sweep's. */
function haltsOf({ halts, lastFullSweep: last }: Explanation): Pick<Report, 'mode' | 'halts'> {
  if (halts.length > 0 || !last) return { mode: 'plan', halts };
  const named = last.halts.map((halt) => ({ ...halt, message: `The last full sweep, ${last.runId}: ${halt.message}` }));
  return { mode: last.mode, halts: named };
}

function whenItGoes(explanation: Explanation, { approved }: Explained): string {
  const halts = haltsOf(explanation).halts.filter(({ limit }) => limit === 'witness' || !approved);
  if (explanation.paused) return 'once the pause is lifted';
  if (halts.some(({ limit }) => limit === 'witness'))
    return 'once another object shows that the sources are where the config says';
  if (halts.length > 0) return 'once it is approved, or fits the limits';
  const onlyPlans = explanation.lastFullSweep?.mode === 'plan' ? '; the last full sweep was only a plan' : '';
  return `in the next sweep that applies${onlyPlans}`;
}

function outlookOf(explanation: Explanation, finding: Explained, now: number): string {
  const { action, verdict, reason, dueAt, lastAttempt, unstripped = [] } = finding;
  if (finding.recovery) return RECOVERY[finding.recovery];
  if (awaitsApproval(finding))
    return `It stays until someone approves it${finding.doubts ? ' by name' : ''}. No grace ends this wait.`;
  if (action === 'held') return 'It stays until the hold is lifted.';
  if (action === 'removing' || lastAttempt?.action === 'blocked') {
    if (unstripped.length > 0) {
      return `It stays until its controller lifts ${listed(unstripped)}, which finalizers.strip does not cover.`;
    }
    const resumed = explanation.paused ? ', once the pause is lifted' : '';
    return `Its removal is under way. Each sweep that applies goes on with what is left${resumed}.`;
  }
  if (action === 'due') return `It is due, and goes ${whenItGoes(explanation, finding)}.`;
  if (action === 'waiting' && dueAt && Date.parse(dueAt) > now) {
    const grace = finding.new
      ? 'No sweep has seen it stranded yet. If one ran now, its grace would end at'
      : 'Its grace ends at';
    return `${grace} ${moment(dueAt, now)}. After that it goes ${whenItGoes(explanation, finding)}.`;
  }
  if (action === 'waiting') return 'It goes with what it waits for.';
  if (finding.terminating && !finding.begunBy) {
    return 'What is terminating will go, although no sweep found it stranded. The audit log of its cluster says who deleted it.';
  }
  if (verdict === 'unknown') return 'It stays. Every sweep asks again.';
  if (verdict === 'unattributed')
    return `No sweep removes it until ${wordsOfFinding(finding).isDatum ? `its label ${PROJECT_MARK} names a project` : 'its marks name a source'}.`;
  if (reason === 'upstream-stuck') return 'It stays until the deletion of its source finishes.';
  const isLoose = explanation.query.about === 'object' && finding.unit === 'namespace';
  return isLoose ? 'It stays. It is not judged apart from its namespace.' : 'It stays.';
}

/** For the most urgent unit. What has not begun to go is left to a plan, which shows all that would go with it. */
function stepsFor({ findings, paused, halts, lastFullSweep }: Explanation, { source }: Viewer): NextStep[] {
  const line = (...words: readonly string[]) => commandLine(source, ...words);
  const first = mostUrgentFirst(findings).find(({ action, recovery }) =>
    recovery ? action === 'failed' : ['removing', 'due', 'waiting'].includes(action),
  );
  if (!first?.project) return [];
  const sweep = (...flags: readonly string[]) => line('sweep', ...scopeOfFinding(first), ...flags);
  if (first.recovery === 'lost') return [['Make a plan, which prints the command that closes it:', sweep()]];
  if (paused) return [[resumeSentence(paused, 'Lift the pause:'), line('resume')]];
  if (first.recovery) return [['Put it back now:', sweep('--apply')]];
  const finalizers = first.objects.flatMap((object) => object.finalizers ?? []);
  const isBlocked = first.lastAttempt?.action === 'blocked' && !finalizers.every(isKarmadaFinalizer);
  if (isBlocked || (first.action === 'removing' && first.unstripped?.length)) {
    const sentence = `Mend the controller behind the finalizer, or strip the finalizers of ${sourceOf(first)}:`;
    return [[sentence, sweep('--force', '--apply')]];
  }
  if (first.action === 'removing') return [['Go on with it now:', sweep('--apply')]];
  if (halts.some(({ limit }) => limit === 'witness')) return [[NO_WITNESS, line('doctor')]];
  const isReported = lastFullSweep && first.firstSeen && !first.new;
  return [
    isReported && awaitsApproval(first)
      ? [`If ${nameOf(first)} should go, approve it:`, line('approve', lastFullSweep.runId, '--unit', first.key)]
      : ['Make a plan, which prints the commands that remove it:', sweep()],
    [`To keep it, label it or its namespace on the ${wordsOfFinding(first).cluster} with ${KEEP}=true.`],
  ];
}

/** A unit that several runs removed needs the backups of them all. */
function undo(removals: readonly ExplainedRemoval[], { query, present }: Explanation, { source }: Viewer): NextStep[] {
  const lines = removals.map(({ runIds, key }) =>
    commandLine(source, 'restore', ...(runIds.length > 1 ? [] : runIds), '--unit', key),
  );
  const rival = query.about === 'hostname' && present === 'yes' ? 'Mind what has this hostname now. ' : '';
  return lines.length > 0 ? [[`${rival}To put back what was removed (--apply carries it out):`, ...lines]] : [];
}

function steps(explanation: Explanation, reader: Viewer): NextStep[] {
  const isBack = ({ key, state, finding }: ExplainedRemoval) =>
    state === 'back' ||
    finding?.recovery === 'recovered' ||
    explanation.findings.some(
      (each) =>
        each.key === key &&
        (each.recovery === 'recovered' ||
          (finding?.action !== 'held' && ['held', 'waiting', 'due'].includes(each.action))),
    );
  const removals = explanation.removals.filter((removal) => !isBack(removal));
  return [
    ...mendStep(explanation.errors, commandLine(reader.source, 'doctor')),
    ...stepsFor(explanation, reader),
    ...undo(removals.slice(0, MOST_IN_FULL), explanation, reader),
  ];
}

/** Why each convention did or did not match. Members whose copies read the same share their lines. */
function readingLines(explanation: Explanation): string[][] {
  const alike = Map.groupBy(explanation.located, (each) => JSON.stringify([addressOf(each), each.readings])).values();
  return [...alike].slice(0, MOST_IN_FULL).map((same) => {
    const [first] = same;
    if (!first?.readings.length) return [];
    return [
      bold(
        `Conventions, for ${addressOf(first)} on ${placesOf(
          same.map(({ cluster }) => cluster),
          explanation,
        )}`,
      ),
      ...first.readings.flatMap(({ convention, matches, steps }) => [
        `  ${convention} ${matches ? 'matches' : 'does not match'}`,
        ...steps.flatMap((step) => wrap(step, '    ')),
      ]),
    ];
  });
}

export function renderExplanation(explanation: Explanation, reader: Viewer): string[] {
  const { query, findings, removals, errors, paused } = explanation;
  const sorted = mostUrgentFirst(findings);
  // A removal that is under way is told of with its unit.
  const gone = removals.filter(({ key, state }) => state !== 'left' || !findings.some((each) => each.key === key));
  // Beside something that went or is going, what is plainly live needs no more than a row.
  const notable = sorted.filter(({ reason, recovery, terminating }) => reason !== 'exists' || recovery || terminating);
  const inFull = (notable.length + gone.length > 0 && sorted.length > 1 ? notable : sorted).slice(0, MOST_IN_FULL);
  const others = sorted.filter((finding) => !inFull.includes(finding));
  const unshown = gone.length - MOST_IN_FULL;
  return paragraphs(
    ...inFull.map((finding) =>
      unitLines(finding, outlookOf(explanation, finding, reader.now), query.about === 'object', reader.now),
    ),
    ...gone.slice(0, MOST_IN_FULL).map((removal) => removalLines(removal, reader.now)),
    unshown > 0 ? [`and ${count(unshown, 'earlier removal')}; -o json lists them all`] : [],
    findingsTable(others, reader.now),
    locatedLines(explanation),
    ...readingLines(explanation),
    [...errorLines(errors), ...brakeLines({ ...haltsOf(explanation), paused }, reader.now)],
    answerLines(explanation, reader.now),
    nextSection(steps(explanation, reader)),
  );
}
