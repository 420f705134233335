// Generates histories of a shared cluster, and plays them against the real engine.
import * as fc from 'fast-check';
import { conventionsOf } from '../../../core/config/conventions.ts';
import { parseConfig } from '../../../core/config/schema.ts';
import type { Context } from '../../../core/engine/context.ts';
import { sweep } from '../../../core/engine/sweep.ts';
import { KubeError } from '../../../core/kube/types.ts';
import type { Finding, Report } from '../../../core/model/report.ts';
import { approve } from '../../../core/operations/controls/approve.ts';
import { karmada } from '../../../core/propagation/karmada.ts';
import { type KubeCall, ModelClient, type Wire } from '../model/client.ts';
import { finishNamespaces } from '../model/controllers.ts';
import type { Kind } from '../model/kinds.ts';
import type { Entry } from '../model/server.ts';
import { MemoryStore } from '../model/store.ts';
import type { Tally } from '../tally.ts';
import { SharedCluster, SYSTEMS, type Thing } from './cluster.ts';
import { doubtsAbout, hasWitness, isDropped, plainOrphans, whyWanted } from './oracle.ts';

const OBJECTS: readonly [Kind, string][] = [
  ['Deployment', 'web'],
  ['Deployment', 'api'],
  ['ConfigMap', 'red'],
  ['ConfigMap', 'blue'],
  ['ServiceAccount', 'account'],
  ['Secret', 'pull'],
];
const NAMESPACES = ['apps', 'apps', 'apps', 'team', 'team', 'kube-system'];

const VERBS = {
  ...{ plant: 4, plantByHand: 3, deleteSource: 5, createSource: 1, loseWitness: 1, drop: 3, adopt: 3 },
  ...{ unready: 1, retarget: 1, hasSecondWriter: 2, hasFinalizer: 1, isHeld: 1 },
};

const index = fc.nat(35);
const changeBy = (verb: fc.Arbitrary<keyof typeof VERBS>) => fc.record({ verb, source: index, object: index });
const changes = changeBy(
  fc.constantFrom(...Object.entries(VERBS).flatMap(([verb, weight]) => Array(weight).fill(verb))),
);

/** A plan, an approval of it, and a sweep that applies. Changes come before each, and between that sweep's plan and its deletes. */
const rounds = fc.record({
  beforePlan: fc.array(changes, { minLength: 2, maxLength: 6 }),
  approval: fc.constantFrom('conventions', 'projects', 'units'),
  afterApproval: fc.array(changes, { maxLength: 2 }),
  beforeDeletes: fc.array(changes, { maxLength: 2 }),
  refusesDeployments: fc.constantFrom(false, false, true),
});

export const sharedHistories = fc.record({
  listed: fc.oneof(fc.constant([...SYSTEMS]), fc.subarray([...SYSTEMS], { minLength: 1 })),
  remove: fc.constantFrom('auto', 'approved'),
  team: index,
  planted: fc.array(changeBy(fc.constant('plant')), { minLength: 6, maxLength: 12 }),
  rounds: fc.array(rounds, { minLength: 1, maxLength: 2 }),
});

type ValueOf<T> = T extends fc.Arbitrary<infer Value> ? Value : never;
type Change = ValueOf<typeof changes>;
type History = ValueOf<typeof sharedHistories>;

const pick = <T>(values: readonly T[], at: number) => values[at % values.length];

/** What a reviewer agreed to for one root: by which option, and in view of which doubts. */
interface Consent {
  readonly by: 'conventions' | 'projects' | 'units';
  readonly reason: string;
  readonly doubts: readonly string[];
}

export class SharedPlay implements Wire {
  readonly #faults: string[] = [];
  readonly #cluster = new SharedCluster();
  readonly #history: History;
  readonly #tally: Tally;
  readonly #context: Context;
  readonly #consents = new Map<string, Consent[]>();
  #refusesDeployments = false;

  constructor(history: History, tally: Tally) {
    const { universe, server } = this.#cluster;
    const config = parseConfig(
      {
        ...{ hub: { context: 'hub' }, store: 'memory', members: false, grace: '0s', backup: { secrets: true } },
        limits: { maxPercent: 100 },
        conventions: history.listed.map((use) => ({ use, remove: history.remove })),
      },
      { name: 'history' },
    );
    this.#history = history;
    this.#tally = tally;
    this.#context = {
      clusters: { hub: new ModelClient('hub', server, this), propagation: karmada },
      conventions: conventionsOf(config),
      store: new MemoryStore().open(),
      policy: config,
      clock: {
        now: () => universe.now,
        sleep: async (milliseconds) => void Object.assign(universe, { now: universe.now + milliseconds }),
      },
    };
  }

  /** Gives what went wrong. */
  async run(): Promise<string[]> {
    const [cluster, { team, planted, rounds, listed }] = [this.#cluster, this.#history];
    for (const source of cluster.sources.filter(({ name }) => name.endsWith('witness'))) {
      cluster.plant('ConfigMap', 'witnesses', source.name, source);
    }
    cluster.plant('Namespace', undefined, 'team', this.#sourceAt(team));
    this.#change(planted);
    for (const round of rounds) {
      this.#change(round.beforePlan);
      await this.#approve(await this.#sweep(false), round.approval);
      this.#change(round.afterApproval);
      this.#refusesDeployments = round.refusesDeployments;
      await this.#sweep(true, round.beforeDeletes);
    }
    this.#refusesDeployments = false;
    const orphans = plainOrphans(cluster, listed);
    await this.#approve(await this.#sweep(false), 'conventions');
    await this.#sweep(true);
    this.#tally.add('removed: plain orphans', orphans.length);
    const left = orphans.filter((each) => cluster.things.includes(each));
    return [
      ...this.#faults,
      ...left.map(({ address }) => `${address} is a plain orphan, and one approval did not remove it.`),
    ];
  }

  async send<T>(call: KubeCall, act: () => T): Promise<T> {
    if (this.#refusesDeployments && call.verb === 'delete' && call.kind === 'Deployment')
      throw new KubeError('hub: refused.', 403);
    return act();
  }

  route(): never {
    throw new Error('A shared cluster has no other server.');
  }

  /** Judges each delete as it arrives. */
  witness({ verb }: KubeCall, entry: Entry): void {
    const cluster = this.#cluster;
    const thing = cluster.things.find((each) => each.entry === entry);
    if (verb !== 'delete') return;
    if (!thing)
      return void (
        entry.object.metadata.deletionTimestamp || this.#faults.push(`${entry.kind} ${entry.name} is no copy.`)
      );
    const namespace = cluster.things.find(({ kind, name }) => kind === 'Namespace' && name === thing.namespace);
    const objections = [thing, namespace].flatMap((root) => (root ? [this.#objectionTo(root)] : []));
    if (objections.every(Boolean))
      this.#faults.push(`${thing.address} was deleted, though ${objections.join('; and ')}.`);
  }

  #objectionTo(root: Thing): string | undefined {
    const wanted = whyWanted(this.#cluster, root, this.#history.listed);
    if (wanted) return wanted;
    const doubts = doubtsAbout(this.#cluster, root);
    const needsName = isDropped(root) || (this.#lackedWitness.has(root.source?.system) && !doubts.length);
    const answers = ({ by, reason, doubts: seen }: Consent) =>
      (doubts.length === 0 || by === 'units') &&
      doubts.every((doubt) => seen.includes(doubt)) &&
      (!needsName || by !== 'conventions') &&
      (!isDropped(root) || reason === 'dropped');
    const isFree = this.#history.remove === 'auto' && doubts.length === 0 && !needsName;
    if (!isFree && !this.#consents.get(root.entry.uid)?.some(answers))
      return `nobody agreed to ${doubts.join(', ') || 'it'}`;
    for (const what of [...doubts, ...(isDropped(root) ? ['dropped'] : [])])
      this.#tally.add(`removed by name: ${what.split(' ')[0]}`);
    return undefined;
  }

  /** The systems that had no witness when the running sweep began. */
  #lackedWitness = new Set<string | undefined>();

  async #sweep(apply: boolean, beforeDeletes: readonly Change[] = []): Promise<Report> {
    const [cluster, pending] = [this.#cluster, [...beforeDeletes]];
    cluster.universe.now += 3_600_000;
    this.#lackedWitness = new Set(SYSTEMS.filter((system) => !hasWitness(cluster, system)));
    const report = await sweep(
      { apply, trigger: 'manual', startedBy: 'test' },
      { ...this.#context, onProgress: ({ step }) => step === 'remove' && this.#change(pending.splice(0)) },
    );
    finishNamespaces(cluster.server);
    cluster.publish();
    this.#faults.push(...report.errors.filter(({ cause }) => cause !== 'removal').map(({ message }) => message));
    for (const { cause } of report.findings.flatMap(({ doubts = [] }) => doubts)) this.#tally.add(`doubt: ${cause}`);
    return report;
  }

  /** The reviewer names every convention, every project or every unit that the plan shows. */
  async #approve({ runId, findings }: Report, by: Consent['by']): Promise<void> {
    const open = findings.filter(
      ({ verdict, action, recovery }) => verdict === 'stranded' && action !== 'held' && !recovery,
    );
    const nameOf = ({ convention, project, key }: Finding) =>
      ({ conventions: convention, projects: project, units: key })[by];
    if (open.length > 0) await approve({ runId, by: 'test', [by]: open.map(nameOf) }, this.#context);
    for (const { objects, reason, doubts = [] } of open) {
      const uid = objects[0]?.uid ?? '';
      const seen = doubts.map(({ cause, object }) => (object ? `${cause} ${object.name}` : cause));
      this.#consents.set(uid, [...(this.#consents.get(uid) ?? []), { by, reason, doubts: seen }]);
    }
  }

  #sourceAt(at: number) {
    return pick(
      this.#cluster.sources.filter(({ name }) => !name.endsWith('witness')),
      at,
    );
  }

  #change(all: readonly Change[]): void {
    const cluster = this.#cluster;
    for (const { verb, ...at } of all) {
      const source = this.#sourceAt(at.source);
      const thing = pick(
        cluster.things.filter(({ namespace }) => namespace !== 'witnesses'),
        at.object,
      );
      const [kind, name] = pick(OBJECTS, at.object) ?? ['Secret', 'pull'];
      if (verb === 'plant' || verb === 'plantByHand') {
        const namespace = pick(NAMESPACES, Math.floor(at.object / OBJECTS.length));
        const owner = namespace === 'team' && at.source % 3 > 0 ? this.#sourceAt(this.#history.team) : source;
        cluster.plant(kind, namespace, name, verb === 'plant' ? owner : undefined, pick(['red', 'blue'], at.source));
      } else if (!source || !thing) continue;
      else if (verb === 'deleteSource') (thing.source ?? source).exists = false;
      else if (verb === 'createSource') source.exists = true;
      else if (verb === 'loseWitness')
        for (const each of cluster.sources) each.exists &&= each.system !== source.system;
      else if (verb === 'drop') thing.source?.wants.delete(thing.address);
      else if (verb === 'adopt') source.wants.add(thing.address);
      else if (verb === 'unready') (thing.source ?? source).isReady = false;
      else if (verb === 'retarget') Object.assign(source, { isRemote: true }).wants.add(thing.address);
      else cluster.edit(thing, verb);
    }
    cluster.publish();
  }
}
