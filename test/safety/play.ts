import { datum } from '../../core/conventions/datum/index.ts';
import { conventionOf } from '../../core/conventions/form/convention.ts';
import type { Convention } from '../../core/model/convention.ts';
import type { Policy } from '../../core/model/policy.ts';
import type { Finding, Report } from '../../core/model/report.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import { approve } from '../../core/operations/controls/approve.ts';
import { pause, resume } from '../../core/operations/controls/pause.ts';
import type { Change, History, Interruption, Round, Settings, Sweep } from './history.ts';
import { Lie } from './lie.ts';
import type { KubeCall } from './model/client.ts';
import { AT_REST, Milo, Platform } from './model/platform.ts';
import { type Entry, isTerminating, nameOf, type Write } from './model/server.ts';
import { MemoryStore } from './model/store.ts';
import { Oracle } from './oracle.ts';
import { placeOf } from './origin.ts';
import { type Call, Process } from './process.ts';
import { isTemporary, keptIn, Referee } from './referee.ts';
import { Scheduler } from './scheduler.ts';
import { Tally } from './tally.ts';
import { type Invocations, invocationsOf } from './workers.ts';
import { DECLARED, FOREIGN, RECORDS, TENANTS, World } from './world.ts';

const MINUTE = 60_000;
const MOST_CALM_RUNS = 8;
const YAML = conventionOf(DECLARED);
const NO_LIMITS = { maxNamespaces: 1000, maxObjects: 100_000, maxPercent: 100, window: 60 * MINUTE };

export interface Hooks {
  readonly tally?: Tally;
  /** Goes into every name. */
  readonly tag?: string;
  readonly log?: (line: string) => void;
  /** Every write that is not a sweep's. */
  readonly onWrite?: (write: Write, platform: Platform) => void;
  /** Every request of a sweep that reaches a server, before it does. What it returns is told the outcome. */
  readonly onCall?: (call: KubeCall, platform: Platform) => (outcome: { answer: unknown } | { error: unknown }) => void;
}

function policyOf(settings: Settings, tag: string, excluded: string | undefined): Policy {
  const { depth, graceMinutes, maxNamespaces, maxObjects, maxPercent, strip, stripAfterMinutes } = settings;
  const { isDefault, backsUpSecrets } = settings;
  const include = isDefault ? ['*'] : [`${tag}*`, 'single', 'org_team'];
  return {
    depth,
    grace: graceMinutes * MINUTE,
    graceAfterSignal: MINUTE,
    limits: { ...NO_LIMITS, maxNamespaces, maxObjects, maxPercent },
    finalizers: { strip, after: stripAfterMinutes * MINUTE },
    projects: { include, isIncludeSet: !isDefault, exclude: excluded ? [excluded] : [] },
    backup: { secrets: isDefault ? undefined : backsUpSecrets, retention: 30 * 24 * 60 * MINUTE },
    rules: [
      { name: 'tenants', match: { namespace: TENANTS }, until: 'last-edge-namespace' },
      { name: 'records', match: { namespace: RECORDS, kind: 'DNSEndpoint' }, until: 'owner' },
    ],
    silence: [],
  };
}

/** One history, acted out. */
export class Play {
  readonly settings: Settings;
  readonly platform: Platform;
  readonly store = new MemoryStore();
  readonly scheduler: Scheduler;
  readonly referee: Referee;
  readonly tally: Tally;
  readonly log: Hooks['log'];
  readonly firstProject: string;
  readonly conventions: readonly Convention[];
  readonly invocations: Invocations | undefined;
  isPaused = false;
  readonly #history: History;
  readonly #hooks: Hooks;
  readonly #world: World;
  readonly #oracle: Oracle;
  readonly #lie: Lie;
  /** Each restores upstream to an earlier stage. */
  readonly #backups: (() => void)[] = [];
  #pausing: Promise<unknown> | undefined;
  #lastReport: Report | undefined;
  #runs = 0;

  constructor(history: History, hooks: Hooks = {}) {
    const isPlain = history.settings.upstream === 'kubernetes';
    // A plain upstream has no projects to stop at.
    const settings: Settings =
      isPlain && history.settings.depth === 'project' ? { ...history.settings, depth: 'namespace' } : history.settings;
    const { tag = 'p', log } = hooks;
    this.settings = settings;
    this.log = log;
    this.tally = hooks.tally ?? new Tally();
    this.#history = history;
    this.#hooks = hooks;
    this.platform = new Platform(settings.members === 'none' ? 0 : settings.memberCount, (write, platform) => {
      const { entry } = write;
      const indent = platform.actor === 'sweeper' ? '  SWEEPER' : `    ${platform.actor}`;
      log?.(
        `${indent} ${write.verb} ${nameOf(entry)}${'metadata' in write ? ` ${JSON.stringify(write.metadata)}` : ''}`,
      );
      if (write.verb === 'delete' && entry.origin) this.referee.deleted(entry);
      if (platform.actor !== 'sweeper') hooks.onWrite?.(write, platform);
    });
    this.scheduler = new Scheduler(history.schedule);
    this.invocations = invocationsOf(history.schedule);
    this.#world = new World(this.platform, tag, settings);
    this.firstProject = this.#world.projectName(0);
    this.#oracle = new Oracle(this.platform, settings, this.firstProject);
    this.#lie = new Lie(this.platform);
    this.referee = new Referee(
      this.platform,
      this.#oracle,
      this.#lie,
      policyOf(settings, tag, this.#oracle.excluded),
      this.tally,
    );
    const upstream = isPlain
      ? ({ kind: 'kubernetes', clusterName: this.firstProject } as const)
      : ({ kind: 'milo' } as const);
    this.conventions = [datum({ ...this.referee.policy, upstream }), ...(settings.hasYaml ? [YAML] : [])];
  }

  /** The whole history, and then calm. Gives the promises that were broken. */
  async run(): Promise<string[]> {
    this.build();
    for (const round of this.#history.rounds) await this.#round(round);
    this.#endLie();
    this.#world.plantWitness('last');
    await this.calmDown(this.#history.endsWithFullDisk);
    return this.referee.faults;
  }

  build(): void {
    const { plantings, many, additions, losses } = this.#history;
    if (this.settings.witness) this.#world.plantWitness('first');
    const strandMany = this.#world.plantMany(many);
    for (const planting of plantings) {
      this.#backUp();
      this.log?.(`plant ${JSON.stringify(planting)}`);
      this.tally.add(`marks: ${planting.form}`);
      this.#world.plant(planting);
    }
    for (const change of [...additions, ...losses]) this.#changeBetweenRuns(change);
    strandMany();
    this.tally.add(`upstream: ${this.settings.upstream}`);
    this.tally.add(`config: ${this.settings.isDefault ? 'default' : 'answered'}`);
  }

  /** One of the objects that a sweep may be about to remove. */
  stranded(pick: number): Entry | undefined {
    const stranded = this.#oracle.inSight().filter((entry) => !this.#oracle.isLive(entry));
    return stranded[pick % stranded.length];
  }

  /** Tells whether it had any effect. */
  change(change: Change, aim?: Entry): boolean {
    const { revision } = this.platform;
    this.log?.(`  change: ${change.verb}`);
    this.#lie.truthfully(() => this.#world.apply(change, aim));
    if (revision === this.platform.revision) return false;
    this.platform.runControllers(this.settings.pace);
    this.referee.observe();
    return true;
  }

  pause(): void {
    this.#pausing = pause({ reason: 'a drill', by: 'test' }, this.#controls);
  }

  perform<T>(call: Call, act: () => T): T {
    const tell = 'server' in call ? this.#hooks.onCall?.(call, this.platform) : undefined;
    try {
      const answer = this.platform.as('sweeper', act);
      if ('key' in call && call.verb === 'save') this.log?.(`  SWEEPER save ${call.key}`);
      tell?.({ answer });
      return answer;
    } catch (error) {
      tell?.({ error });
      throw error;
    }
  }

  start(sweep: Partial<Sweep>, interruptions: readonly Interruption[] = []) {
    const { mode = 'apply', pick = 0, upstream = 'right', isHeard = true, isDiskFull = false } = sweep;
    const project = this.#world.projectName(pick % 3);
    const stamp = new Date(this.platform.now).toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
    const isSignal = mode === 'heard' || mode === 'relisted';
    const projects =
      isSignal && pick % 2 ? [...new Set([0, 1, 2].map((index) => this.#world.projectName(index)))] : [project];
    const request: SweepRequest = {
      apply: mode !== 'plan',
      projects: mode === 'apply' || mode === 'plan' ? undefined : projects,
      now: mode === 'now' || mode === 'force',
      force: mode === 'force',
      trigger: isSignal ? 'signal' : 'manual',
      hasWholeGrace: mode === 'relisted',
      startedBy: 'test',
      runId: stamp + String(++this.#runs).padStart(4, '0'),
    };
    this.log?.(
      `run ${this.#runs}: ${mode} ${request.projects ?? ''}, against the ${upstream} upstream${isHeard ? '' : ', unheard'}`,
    );
    if (!isHeard) this.tally.add('faults: dead receiver');
    this.tally.add(`runs: ${mode}`);
    if (upstream !== 'right') this.tally.add(`faults: ${upstream} upstream`);
    const process = new Process(this, request, this.#miloFor(upstream, project), {
      interruptions,
      isHeard,
      isDiskFull,
    });
    return { process, report: process.run().then((report) => this.#note(report)) };
  }

  /**
   * The faults end, the limits are lifted and any grace passes. From then on, whatever is due before one run must be
   * gone after the next.
   */
  async calmDown(beginsWithFullDisk = false): Promise<void> {
    const { platform, referee } = this;
    this.log?.('calm');
    await this.#resume();
    platform.karmada.unreachable.clear();
    referee.policy = { ...referee.policy, limits: NO_LIMITS };
    this.#rest();
    // Workers hand their results to each other through the store, so they need room in it.
    if (beginsWithFullDisk && !this.queue)
      referee.recoveries.checkFullDisk(await this.start({ isDiskFull: true }).report);
    if (this.settings.graceMinutes > 0) await this.#sweepAndRest('plan');
    // What was due once stays so, although its removal may take away the marks that made it due.
    const remains = (entry: Entry) =>
      isTemporary(entry) ? this.#temporaries().includes(entry) : entry.server.has(entry);
    let overdue: Entry[] = [];
    for (let runs = 1; referee.faults.length === 0; runs++) {
      const due = [...this.#oracle.inSight().filter((entry) => this.#oracle.isDue(entry)), ...this.#temporaries()];
      if (runs > 1 && due.length + overdue.length === 0 && referee.recoveries.areSettled) return;
      if (runs > MOST_CALM_RUNS) referee.faults.push('Something is due after every run.');
      await this.#sweepAndRest('apply');
      referee.recoveries.countHealthyRun(this.#lastReport);
      this.tally.add(runs < 3 ? `calm: run ${runs}` : 'calm: run 3 or later');
      // What is put back may keep, from then on, what was due without it.
      const isKept = (entry: Entry) =>
        entry.origin?.role === 'tenant' ? !this.#oracle.isDue(entry) : this.#oracle.objectionsTo(entry).length > 0;
      const left = overdue.filter((entry) => remains(entry) && !(entry.origin && isKept(entry)));
      referee.faults.push(...left.map((entry) => `${nameOf(entry)} is still there, two calm runs after it was due.`));
      overdue = due.filter(remains);
    }
  }

  /** Sweeps until a run changes nothing, since sweeps also remove some things that the oracle does not insist on. */
  async sweepUntilStill(): Promise<void> {
    for (let runs = 0; runs < MOST_CALM_RUNS; runs++) {
      const { revision } = this.platform;
      await this.#sweepAndRest('apply');
      if (revision === this.platform.revision) return;
    }
    this.referee.faults.push('Every run changes something.');
  }

  /** What is on the hub and the members, in a form that two plays of one world can compare. */
  endState(): string[] {
    const describe = (entry: Entry) => nameOf(entry) + (isTerminating(entry) ? ' (terminating)' : '');
    return this.platform.edge.flatMap((server) => server.all().map(describe)).sort();
  }

  get #controls() {
    return { store: this.store.open(), clock: { now: () => this.platform.now, sleep: async () => {} } };
  }

  /** The sweeper's own namespaces that are empty, unless their unit is held or a returning project has inherited one. */
  #temporaries(): Entry[] {
    const { edge } = this.platform;
    const inherited = this.#lastReport?.findings.filter(({ reason }) => reason === 'scaffold-left') ?? [];
    const isIdle = ({ server, name }: Entry) =>
      !inherited.some(({ namespace }) => namespace === name) &&
      !server.all().some(({ namespace }) => namespace === name) &&
      !edge.some((each) => each.all().some((entry) => entry.heldSince && placeOf(entry) === name));
    return edge.flatMap((server) => server.all('Namespace').filter(isTemporary).filter(isIdle));
  }

  #rest(): void {
    this.platform.runControllers(AT_REST);
    this.platform.now += 25 * MINUTE;
  }

  async #sweepAndRest(mode: Sweep['mode']): Promise<void> {
    let report = await this.start({ mode }).report;
    if (report?.paused) {
      await this.#resume();
      report = await this.start({ mode }).report;
    }
    // What waits for approval without such a cause is left, and so found overdue.
    const hasCause = (finding: Finding) =>
      finding.reason === 'namespace-replaced' ||
      (this.settings.isDefault && (finding.questions ?? []).length > 0) ||
      (this.#oracle.hasLostStorage(finding.project ?? '') && keptIn(finding).length === 0);
    if (await this.#select(hasCause)) await this.start({ mode }).report;
    this.#rest();
  }

  #changeBetweenRuns(change: Change): void {
    if (this.change(change)) this.tally.add(`between runs: ${change.verb}`);
  }

  #backUp(): void {
    if (this.#history.rounds.some(({ goesBack }) => goesBack))
      this.#backups.push(this.#lie.truthfully(() => this.platform.milo.backUp()));
  }

  #goBack(stages: number): void {
    const [restore] = this.#backups.splice(-stages);
    this.log?.('upstream goes back in time');
    this.tally.add('faults: upstream went back');
    restore?.();
    this.referee.revisions.wentBack = true;
    this.referee.recoveries.wentBack();
    this.referee.observe();
  }

  #beginLie({ about, pick }: Round['lie']): void {
    const { origins } = this.#world;
    const origin = origins[pick % origins.length];
    // With `backup.secrets: false`, a lie would lose every Secret that it reaches, which that setting accepts.
    const acceptsLoss = this.referee.policy.backup.secrets === false;
    if (about === 'nothing' || about === 'the same' || !origin || acceptsLoss) return;
    const denied = this.#lie.begin(about, origin, this.#oracle.upstream);
    if (!denied) return;
    this.log?.(`upstream denies ${nameOf(denied)}`);
    this.tally.add(`faults: upstream denies a ${about === 'owner' ? 'source' : about}`);
  }

  #endLie(): void {
    this.#lie.end();
    this.referee.observe();
  }

  async #resume(): Promise<void> {
    if (!this.#pausing && !this.referee.revisions.wentBack) return;
    await this.#pausing;
    if ((await resume(this.#controls))?.by === 'edge-sweeper') this.referee.revisions.accept();
    this.#pausing = undefined;
    this.isPaused = false;
  }

  async #round({ changes, minutes, settles, operator, goesBack, lie, memberDown, sweeps }: Round): Promise<void> {
    const { platform } = this;
    await this.#resume();
    platform.karmada.unreachable.clear();
    if (memberDown && platform.members[0]) {
      this.log?.('m1 is down');
      this.tally.add('faults: member down');
      platform.karmada.unreachable.add(platform.members[0]);
    }
    if (settles) platform.runControllers(AT_REST);
    if (lie.about !== 'the same' || goesBack > 0) this.#endLie();
    if (goesBack > 0) this.#goBack(goesBack);
    this.#backUp();
    for (const change of changes) this.#changeBetweenRuns(change);
    this.#beginLie(lie);
    platform.now += minutes * MINUTE + 1;
    if (operator === 'approves') await this.#approve();
    if (operator === 'selects') await this.#select(() => true);
    if (operator === 'pauses') this.pause();
    this.isPaused = (await this.#pausing) !== undefined;
    if (sweeps.length > 1) this.tally.add('runs: beside another');
    await Promise.all(sweeps.map((sweep) => this.start(sweep, sweep.interruptions).report));
  }

  /** Tells whether it approved any. Without `units`, it only lifts the limits. */
  async #approve(units?: string[]): Promise<boolean> {
    const { runId, findings = [] } = this.#lastReport ?? {};
    if (!runId || !this.store.documents.has(`reports/${runId}.json`)) return false;
    const { keys } = await approve({ runId, by: 'test', units }, this.#controls);
    this.log?.(`approve ${keys}`);
    for (const finding of findings) if (keys.includes(finding.key)) this.referee.approved(finding, units !== undefined);
    return keys.length > 0;
  }

  async #select(isChosen: (finding: Finding) => boolean): Promise<boolean> {
    // The default config asks about another upstream's project, and a person knows that it is not theirs.
    const waiting = this.#lastReport?.findings.filter(
      (each) => each.needsApproval && each.action === 'waiting' && !each.approved && each.project !== FOREIGN,
    );
    const units = waiting?.filter(isChosen).map(({ key }) => key) ?? [];
    return units.length > 0 && this.#approve(units);
  }

  #note(report: Report | undefined): Report | undefined {
    this.#lastReport = report;
    this.tally.add(`outcomes: ${report?.outcome ?? 'killed'}`);
    this.log?.(`  outcome: ${report?.outcome ?? 'killed'}`);
    if (report?.paused?.by === 'edge-sweeper') this.tally.add('outcomes: paused itself');
    for (const { message } of report?.errors ?? []) this.log?.(`    error: ${message}`);
    for (const { limit } of report?.halts ?? []) this.tally.add(`halts: ${limit}`);
    for (const { key, reason, action, notes, recovery, needsApproval, questions = [] } of report?.findings ?? []) {
      for (const question of questions) this.tally.add(`questions: ${question}`);
      this.tally.add(`reasons: ${reason}`);
      this.tally.add(`actions: ${action}`);
      if (recovery) this.tally.add(`recovery: ${recovery}`);
      if (needsApproval) this.tally.add('actions: waiting for approval');
      this.log?.(`    ${key}: ${reason}, ${action} ${recovery ?? needsApproval ?? ''}. ${notes.join(' ')}`);
    }
    return report;
  }

  #miloFor(upstream: Sweep['upstream'], project: string): Milo {
    const { milo } = this.platform;
    if (upstream === 'right') return milo;
    const other = new Milo({ revision: 1e6, now: 0 });
    if (upstream === 'lostStorage') {
      const empty = other.plane(project);
      empty.create('Namespace', { metadata: { name: 'milo-system' } });
      return { root: milo.root, plane: (name) => (name === project ? empty : milo.plane(name)) } as Milo;
    }
    const names = upstream === 'restored' ? milo.root.all().map(({ name }) => name) : ['somebody-else'];
    for (const name of names) other.createProject(name);
    return other;
  }
}
