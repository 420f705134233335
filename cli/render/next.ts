import { type Finding, isEdgeNamespace, lacksWitness, type Report } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { count, listed } from '../terminal/text.ts';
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
  again(apply = this.report.mode === 'apply', plan = this.report.scope.plan): string {
    const { projects, now, force } = this.report.scope;
    const flags = Object.entries({ now, force, apply }).flatMap(([flag, isSet]) => (isSet ? `--${flag}` : []));
    return this.line(this.reader.verb, ...projectFlags(projects), ...flags, ...(plan ? ['--plan', plan] : []));
  }

  /** The run whose findings are under review: the one that this run was confined to, or else this one. */
  get reviewed(): string {
    return this.report.scope.plan ?? this.report.runId;
  }

  /** The sweep that removes what was reviewed, and no more. */
  get applying(): string {
    return this.again(true, this.reviewed);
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
  const { mode, scope, findings } = at.report;
  const access = mode === 'apply' ? ['--access', 'apply', ...(scope.force ? ['--force'] : [])] : [];
  const doctor = at.line('doctor', ...access);
  if (findings.some(({ lacksRole }) => lacksRole))
    return [['These credentials lack a role that removing needs. This prints the command that grants it:', doctor]];
  return isBroken ? [['Check the connections, the permissions and the store:', doctor]] : [];
}

function unblock(at: Situation): Step[] {
  const [first] = mostUrgentFirst(at.units('failed', 'blocked')).filter(({ lacksRole }) => !lacksRole);
  return first ? [['See what stops a removal:', at.line('explain', nameOf(first))]] : [];
}

function proceed(at: Situation): Step[] {
  const { mode, halts, paused } = at.report;
  const due = count(at.units('due').length, 'due unit');
  if (paused) return [[resumeSentence(paused, 'Nothing is deleted until the pause is lifted:'), at.line('resume')]];
  if (halts.some(({ limit }) => limit !== 'witness')) {
    const sentence = `If all of this should go, approve it (--max N takes it in steps) and sweep again:`;
    return [[sentence, at.line('approve', at.reviewed), at.applying]];
  }
  if (at.lacksWitness) return [];
  if (at.wasStopped) return [['Go on from where it stopped:', at.again()]];
  return mode === 'plan' && at.units('due').length > 0 ? [[`Remove the ${due}:`, at.applying]] : [];
}

/** No sweep ends these waits, whatever it confirms. */
function unstick(at: Situation): Step[] {
  const stuck = at.units('removing').filter(({ blockingFinalizers }) => blockingFinalizers);
  const [first] = stuck;
  if (!first) return [];
  const finalizers = listed([...new Set(stuck.flatMap(({ blockingFinalizers = [] }) => blockingFinalizers))]);
  const { plan } = at.report.scope;
  const flags = ['--project', first.project ?? 'PROJECT', '--force', '--apply', ...(plan ? ['--plan', plan] : [])];
  const stay = stuck.length > 1 ? `${count(stuck.length, 'unit')} stay` : '1 unit stays';
  return [
    [
      `${stay} until a controller lifts ${finalizers}, which finalizers.strip does not cover. If none will, strip all of the project's but Karmada's:`,
      at.line(at.reader.verb, ...flags),
    ],
  ];
}

function finish(at: Situation): Step[] {
  const removing = at.units('removing').filter(({ blockingFinalizers }) => !blockingFinalizers).length;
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

function review(at: Situation): Step[] {
  const left = at.report.findings.filter(({ unreviewed }) => unreviewed).length;
  if (left === 0) return [];
  const sentence = `Run ${at.reviewed} does not cover ${count(left, 'unit')}. Make a new plan to review:`;
  return [[sentence, at.line(at.reader.verb, ...projectFlags(at.report.scope.projects))]];
}

function foresee(at: Situation): Step[] {
  if (!at.report.haltsAhead || at.lacksWitness) return [];
  const sentence = 'Without an approval, the limits will halt the sweep. If all of this should go, approve it now:';
  return [[sentence, at.line('approve', at.reviewed)]];
}

function wait(at: Situation): Step[] {
  const waiting = at.units('waiting');
  const [dueAt] = waiting.flatMap((finding) => finding.dueAt ?? []).sort();
  if (!dueAt || at.lacksWitness) return [];
  const grace = `The grace of ${waiting.length === 1 ? 'the' : 'the first'} waiting unit ends at ${moment(dueAt, at.reader.now)}.`;
  const project = waiting[0]?.project ?? 'PROJECT';
  const skip = at.line(at.reader.verb, '--project', project, '--now', '--apply', '--plan', at.reviewed);
  if (proceed(at).length > 0) return [[`${grace} To skip it for one project:`, skip]];
  return [
    [`${grace} Then this removes what is due:`, at.applying],
    ['To skip the grace for one project:', skip],
  ];
}

function undo(at: Situation): Step[] {
  const { mode, runId } = at.report;
  // A unit that this run only found gone has no objects, and no backup under this run.
  const hasRemoved = at
    .units('removed', 'removing', 'blocked', 'failed')
    .some(({ action, objects, begunBy }) =>
      objects.some(({ fate }) => fate === 'deleted' || action === 'removed' || begunBy === runId),
    );
  return mode === 'apply' && hasRemoved ? [['To put back what this run removed:', at.line('restore', runId)]] : [];
}

function browse(at: Situation): Step[] {
  const { findings, runId } = at.report;
  if (at.reader.all || findings.length <= MOST_ROWS) return [];
  const saved = (format: string) => `${at.line('report', runId, '-o', format)} > report.${format}`;
  const sentence = 'See all findings here, in a spreadsheet or in a browser:';
  return [[sentence, at.line('report', runId, '--all'), saved('csv'), saved('html')]];
}

function rest(at: Situation): Step {
  const [first] = mostUrgentFirst(at.report.findings).filter(({ action }) => action !== 'removed');
  if (first) return ['Nothing is due. To see why a unit stays:', at.line('explain', nameOf(first))];
  const { projects } = at.report.scope;
  const isEmpty = projects && at.report.totals.projects === 0 && at.report.findings.length === 0;
  if (!isEmpty) return ['Nothing to do.'];
  const namespace = projects.find(isEdgeNamespace);
  if (namespace)
    return [
      `${namespace} names an edge namespace, and --project takes a project. See whose it is:`,
      at.line('explain', namespace),
    ];
  return [
    `No cluster has anything of a project called ${listed(projects)}. Check its spelling. If it is a namespace, see whose it is:`,
    at.line('explain', `namespace/${projects[0]}`),
  ];
}

export function nextSteps(report: Report, reader: Reader): Step[] {
  const at = new Situation(report, reader);
  const steps = [recover, mend, unblock, browse, proceed, unstick, finish, ask, review, foresee, wait, undo].flatMap(
    (step) => step(at),
  );
  return steps.length > 0 ? steps : [rest(at)];
}
