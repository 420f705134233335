import { type Finding, lacksWitness, type Report } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { count } from '../terminal/text.ts';
import { moment } from '../terminal/time.ts';
import { mostUrgentFirst, nameOf, type Status, statusOf } from './finding.ts';
import { MOST_ROWS } from './findings-table.ts';
import { projectFlags, type Reader, resumeSentence, type Step } from './steps.ts';

/** What the steps are worked out from. */
class Situation {
  readonly report: Report;
  readonly reader: Reader;

  constructor(report: Report, reader: Reader) {
    this.report = report;
    this.reader = reader;
  }

  units(...statuses: readonly Status[]): Finding[] {
    return this.report.findings.filter((finding) => statuses.includes(statusOf(finding)));
  }

  line(...words: readonly string[]): string {
    return commandLine(this.reader.source, ...words);
  }

  /** The same sweep once more. */
  again(apply = this.report.mode === 'apply'): string {
    const { projects, now, force } = this.report.scope;
    const flags = Object.entries({ now, force, apply }).flatMap(([flag, isSet]) => (isSet ? `--${flag}` : []));
    return this.line(this.reader.verb, ...projectFlags(projects), ...flags);
  }

  get lacksWitness(): boolean {
    return this.report.halts.some(({ limit }) => limit === 'witness');
  }

  get wasStopped(): boolean {
    return this.report.errors.some(({ cause }) => cause === 'stopped');
  }
}

function recover(at: Situation): Step[] {
  const [first] = mostUrgentFirst(at.units('lost', 'recovering', 'recovered'));
  if (!first) return [];
  const steps: Step[] = [
    ['See what was wrongly deleted, and check that it serves:', at.line('explain', first.project ?? nameOf(first))],
  ];
  if (at.units('recovering').length > 0 && !at.report.paused)
    steps.push(['A sweep that applies puts back what is missing:', at.again(true)]);
  if (first.recovery === 'lost') {
    steps.push([
      'Once you have dealt with what cannot return, close its finding:',
      at.line('approve', at.report.runId, '--unit', first.key),
    ]);
  }
  return steps;
}

function mend(at: Situation): Step[] {
  if (at.lacksWitness) {
    return [['No approval lifts this halt. Check that the hub and the upstream belong together:', at.line('doctor')]];
  }
  const isBroken = at.report.errors.some(({ cause, silenced }) => !silenced && !['removal', 'stopped'].includes(cause));
  return isBroken ? [['Check the connections, the permissions and the store:', at.line('doctor')]] : [];
}

function unblock(at: Situation): Step[] {
  const [first] = mostUrgentFirst(at.units('failed', 'blocked'));
  return first ? [['See what stops a removal:', at.line('explain', nameOf(first))]] : [];
}

function proceed(at: Situation): Step[] {
  const { runId, mode, halts, paused } = at.report;
  const due = count(at.units('due').length, 'due unit');
  if (paused) return [[resumeSentence(paused, 'Nothing is deleted until the pause is lifted:'), at.line('resume')]];
  if (halts.some(({ limit }) => limit !== 'witness')) {
    const sentence = `If all of this should go, approve it (--max N takes it in steps) and sweep again:`;
    return [[sentence, at.line('approve', runId), at.again(true)]];
  }
  if (at.lacksWitness) return [];
  if (at.wasStopped) return [['Go on from where it stopped:', at.again()]];
  return mode === 'plan' && at.units('due').length > 0 ? [[`Remove the ${due}:`, at.again(true)]] : [];
}

function finish(at: Situation): Step[] {
  const removing = at.units('removing').length;
  if (removing === 0 || at.lacksWitness || proceed(at).length > 0) return [];
  return [[`The clusters are still clearing ${count(removing, 'unit')}. A later sweep confirms it:`, at.again(true)]];
}

function ask(at: Situation): Step[] {
  const [first, ...others] = at.units('needs-approval').filter((finding) => !lacksWitness(at.report, finding));
  if (!first) return [];
  const [subject, object] =
    others.length > 0 ? [`${count(others.length + 1, 'unit')} stay`, 'the first'] : ['1 unit stays', 'it'];
  return [
    [
      `${subject} until approved. Look at ${object}, and approve it if it should go:`,
      at.line('explain', nameOf(first)),
      at.line('approve', at.report.runId, '--unit', first.key),
    ],
  ];
}

function wait(at: Situation): Step[] {
  const waiting = at.units('waiting');
  const [dueAt] = waiting.flatMap((finding) => finding.dueAt ?? []).sort();
  if (!dueAt || at.lacksWitness) return [];
  const grace = `The grace of ${waiting.length === 1 ? 'the' : 'the first'} waiting unit ends at ${moment(dueAt, at.reader.now)}.`;
  const project = waiting[0]?.project ?? 'PROJECT';
  return [[`${grace} To skip it for one project:`, at.line(at.reader.verb, '--project', project, '--now', '--apply')]];
}

function undo(at: Situation): Step[] {
  const { mode, runId } = at.report;
  // A unit that this run only found gone has no objects, and no backup under this run.
  const isSaved = at.units('removed', 'removing', 'blocked').some(({ objects }) => objects.length > 0);
  return mode === 'apply' && isSaved ? [['To put back what this run removed:', at.line('restore', runId)]] : [];
}

function browse(at: Situation): Step[] {
  const { findings, runId } = at.report;
  if (at.reader.all || findings.length <= MOST_ROWS) return [];
  return [['Search all findings in a browser:', `${at.line('report', runId, '-o', 'html')} > report.html`]];
}

function rest(at: Situation): Step {
  const [first] = mostUrgentFirst(at.report.findings).filter(({ action }) => action !== 'removed');
  if (first) return ['Nothing is due. To see why a unit stays:', at.line('explain', nameOf(first))];
  const { projects } = at.report.scope;
  const isEmpty = projects && at.report.totals.projects === 0 && at.report.findings.length === 0;
  return [isEmpty ? 'Nothing to do: no cluster has anything of that name. Check its spelling.' : 'Nothing to do.'];
}

export function nextSteps(report: Report, reader: Reader): Step[] {
  const at = new Situation(report, reader);
  const steps = [recover, mend, unblock, browse, proceed, finish, ask, wait, undo].flatMap((step) => step(at));
  return steps.length > 0 ? steps : [rest(at)];
}
