import { GATEWAY } from '../../conventions/datum/operators.ts';
import { isKind } from '../../model/kubernetes.ts';
import { SCAFFOLD } from '../../model/labels.ts';
import type { Policy } from '../../model/policy.ts';
import { SKIP_PROPAGATION_LABEL } from '../../propagation/karmada.ts';
import { type Branch, forestOf, keysOf, type Sight, splitTrees, treeOf } from '../forest.ts';
import { type Item, isAnchor, isClaim, isShell, isTerminating, keyOf, onHub } from '../item.ts';
import type { Place } from '../place.ts';
import type { About, Question, Ruling } from '../question.ts';
import { subjectOf, treeRooter } from '../roots.ts';
import { namespaceSubject } from '../survey/attribute.ts';
import type { EdgeNamespace, Holding } from '../survey/survey.ts';
import type { Subject, Unit } from '../unit.ts';
import type { Inquiry } from './inquiry.ts';
import { ruleOnCluster, ruleOnNamespace, ruleOnOwners, ruleOnShared } from './rules.ts';
import { after, LIVE, stranded } from './rulings.ts';

export interface ProjectJudgement {
  readonly project: string;
  /** Every unit but the plainly live ones. */
  readonly units: Unit[];
  /** The keys of the live units. */
  readonly live: string[];
  /** How many edge namespaces and anchors were judged. */
  readonly namespaces: number;
  anchors: number;
  /** Whether one of its edge namespaces matched upstream by UID. */
  witness: boolean;
  /** An edge namespace that could show that, if the rules stopped short of asking. */
  untried?: About<'namespace'>;
}

export interface Bench {
  readonly inquiry: Inquiry;
  readonly policy: Policy;
  readonly sight: Sight;
  /** Also returns the plainly live units, to explain them. */
  readonly keepLive: boolean;
}

/** Whether a Gateway is one that a hostname claim was made for. */
export function isClaimedBy(gateway: Item, { project, namespace, owner }: About<'shared'>): boolean {
  const { marks } = gateway;
  return (
    isKind(gateway.resource, GATEWAY) &&
    marks.project === project &&
    (namespace === undefined || marks.namespace === namespace) &&
    (owner === undefined || marks.name === owner.name)
  );
}

/** A project that returns inherits our scaffold. Deleting that would race with its operator, so a person is told. */
function flagScaffold({ shells }: Place, ruling: Ruling): Ruling {
  if (ruling.verdict !== 'live' || !shells.some((shell) => shell.scaffold && !isTerminating(shell))) return ruling;
  const note = `It was created only to be cleared, and is live again. Remove its labels ${SCAFFOLD} and ${SKIP_PROPAGATION_LABEL}.`;
  return { ...ruling, reason: 'scaffold-left', notes: [...ruling.notes, note] };
}

interface KeyedGateway {
  readonly gateway: Item;
  readonly key: string;
}

/** Judges all that one project has. */
class Trial {
  readonly result: ProjectJudgement;
  readonly #bench: Bench;
  readonly #holding: Holding;
  #gateways: Map<string | undefined, KeyedGateway[]> | undefined;

  constructor(holding: Holding, bench: Bench) {
    this.#holding = holding;
    this.#bench = bench;
    const { project, namespaces } = holding;
    this.result = { project, units: [], live: [], namespaces: namespaces.length, anchors: 0, witness: false };
  }

  async judgeNamespace(edge: EdgeNamespace): Promise<void> {
    const { inquiry, policy } = this.#bench;
    const { place, question, memories } = edge;
    const { matched, ...ruling } = await ruleOnNamespace(inquiry, question, policy.depth);
    if (matched) this.result.witness = true;
    else if (ruling.verdict === 'live') this.result.untried = question;

    const begun = place.shells.some(
      (shell) => isTerminating(shell) && memories.some(({ uids }) => uids.includes(shell.uid)),
    );
    if (begun && ruling.verdict !== 'stranded') {
      const reason = ruling.verdict === 'live' ? 'deletion-begun' : ruling.reason;
      this.result.units.push({ ...namespaceSubject(place, question), ...ruling, reason, finishing: true });
      return;
    }
    this.#record([place.name], flagScaffold(place, ruling), () => namespaceSubject(place, question));
    if (matched && policy.depth === 'owner') await this.#judgeTrees(edge, matched, ruling);
  }

  async #judgeTrees({ place, question, memories }: EdgeNamespace, matched: string, home: Ruling): Promise<void> {
    const { inquiry, policy, sight } = this.#bench;
    // A stuck project or namespace is reported once, not again for each tree.
    const context = { ...LIVE, evidence: home.evidence };
    const rule = async (ask: Question | Ruling | undefined) => {
      if (ask && 'verdict' in ask) return ask;
      return ask?.about === 'tree' ? after(context, await ruleOnOwners(inquiry, matched, ask.owners)) : context;
    };
    const subject = (tree: readonly Branch[]) => subjectOf(tree, place, policy, question.project);
    this.result.anchors += place.items.filter((item) => onHub(item) && isAnchor(item)).length;

    const roots = forestOf(place, sight, treeRooter(question), memories).filter(({ root }) => root);
    const gone: Branch[] = [];
    const judgeRoot = async (root: Branch) => {
      const ruling = await rule(root.root?.ask);
      if (ruling.verdict === 'stranded') gone.push(root);
      else if (root.parents.length === 0) this.#record(keysOf([root]), ruling, () => subject(treeOf([root])));
    };
    await Promise.all(roots.map(judgeRoot));
    const judgeTree = async (tree: Branch[]) => {
      const whole = subject(tree);
      this.#record(whole.keys, await rule(whole.question), () => whole);
    };
    await Promise.all(splitTrees(treeOf(gone)).map(judgeTree));
  }

  /** Runs after the namespaces, since a shared object waits for some of them. */
  async judgeShared(subject: Subject): Promise<void> {
    const { inquiry, policy } = this.#bench;
    const { question } = subject;
    const { ruling, needs } =
      question?.about === 'shared'
        ? {
            ruling: await ruleOnShared(inquiry, question, policy.depth),
            needs: () => this.#gatewaysOf(subject, question),
          }
        : {
            ruling: this.#ruleOnEdgeNamespaces(),
            needs: () => this.#holding.namespaces.map(({ place }) => place.name),
          };
    this.#record(subject.keys, ruling, () => ({ ...subject, needs: needs() }));
  }

  /** The keys of the units with a Gateway that this claim was made for. */
  #gatewaysOf(subject: Subject, question: About<'shared'>): string[] {
    if (!subject.items.some(isClaim)) return [];
    this.#gateways ??= this.#indexGateways();
    const { owner } = question;
    const candidates = owner ? (this.#gateways.get(owner.name) ?? []) : [...this.#gateways.values()].flat();
    return candidates.filter(({ gateway }) => isClaimedBy(gateway, question)).map(({ key }) => key);
  }

  /** Each Gateway with the key of its stranded unit, or else its own, by the upstream name in its marks. */
  #indexGateways(): Map<string | undefined, KeyedGateway[]> {
    const isGateway = ({ resource }: Item) => isKind(resource, GATEWAY);
    const doomed = this.result.units.filter(({ verdict }) => verdict === 'stranded');
    const unitKeys = new Map(
      doomed.flatMap(({ items, keys }) => items.filter(isGateway).map((item) => [item, keys[0]])),
    );
    const gateways = this.#holding.namespaces.flatMap(({ place }) => place.items.filter(isGateway));
    return Map.groupBy(
      gateways.map((gateway) => ({ gateway, key: unitKeys.get(gateway) ?? keyOf(gateway) })),
      ({ gateway }) => gateway.marks.name,
    );
  }

  #ruleOnEdgeNamespaces(): Ruling {
    const cluster = ruleOnCluster(this.#bench.inquiry);
    if (cluster.verdict !== 'live') return cluster;
    const doomed = this.result.units.filter(({ unit, verdict }) => unit === 'namespace' && verdict === 'stranded');
    const doomedNames = new Set(doomed.map(({ namespace }) => namespace));
    const staying = this.#holding.namespaces.find(({ place }) => !doomedNames.has(place.name));
    if (staying) return { ...LIVE, notes: [`The project still has the edge namespace ${staying.place.name}.`] };
    const left = doomed.filter(({ items }) => items.some(isShell)).length;
    const evidence = {
      server: 'hub',
      request: `LIST namespaces of project ${this.#holding.project}`,
      answer: left > 0 ? 'present' : 'absent',
      detail: left > 0 ? `${left} left, all stranded` : undefined,
      at: new Date(this.#bench.inquiry.options.clock.now()).toISOString(),
    } as const;
    return stranded('last-edge-namespace-gone', [evidence]);
  }

  #record(keys: readonly string[], ruling: Ruling, subject: () => Subject): void {
    if (ruling.verdict === 'live') this.result.live.push(...keys);
    if (ruling.reason !== 'exists' || this.#bench.keepLive) this.result.units.push({ ...subject(), ...ruling });
  }
}

export async function judgeProject(holding: Holding, bench: Bench): Promise<ProjectJudgement> {
  const trial = new Trial(holding, bench);
  await Promise.all(holding.namespaces.map((edge) => trial.judgeNamespace(edge)));
  await Promise.all(holding.shared.map((subject) => trial.judgeShared(subject)));
  return trial.result;
}
