import {
  isEdgeNamespace,
  projectSelector,
  upstreamUidOf,
  WITHOUT_PROJECT_LABEL,
} from '../../conventions/datum/marks.ts';
import { GATEWAY } from '../../conventions/datum/operators.ts';
import type { Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { ALL_MEMBERS, describeGap, type Gap } from '../coverage.ts';
import { describeItem, HUB, type Item, isClaim, toItem } from '../item.ts';
import { Inquiry, type InquiryOptions } from '../judge/inquiry.ts';
import { inquiryOptions } from '../judge/judge.ts';
import { isClaimedBy } from '../judge/project.ts';
import { ruleOnNamespace, ruleOnOwners, ruleOnShared } from '../judge/rules.ts';
import { after, LIVE, stranded, unknown } from '../judge/rulings.ts';
import { clusterNamed } from '../members.ts';
import type { About, Question, Ruling } from '../question.ts';
import type { Run } from '../run.ts';
import type { Subject, Unit } from '../unit.ts';

/** A fresh ruling. A stranded unit may still have to wait for something. */
export interface Proof extends Ruling {
  readonly waitsFor?: string | undefined;
}

/** Asks a unit's question again. Nothing that was read before the call is used, but for which kinds are served. */
export class Prover {
  readonly #run: Run;
  readonly #options: InquiryOptions;
  readonly #clusters: readonly string[];
  readonly #gaps: readonly Gap[];
  readonly #gatewayKinds = new Map<string, Promise<Resource | undefined>>();

  constructor(run: Run, members: readonly string[] | null, gaps: readonly Gap[]) {
    this.#run = run;
    this.#options = inquiryOptions(run, run.lastCall);
    this.#clusters = [HUB, ...(members ?? [])];
    this.#gaps = gaps;
  }

  async prove(question: Question, unit: Unit): Promise<Proof> {
    const inquiry = new Inquiry(question.project, this.#options);
    const { depth } = this.#run.policy;
    switch (question.about) {
      case 'namespace': {
        const { matched: _matched, ...ruling } = await ruleOnNamespace(inquiry, question, depth);
        return ruling;
      }
      case 'tree': {
        const { matched, ...home } = await ruleOnNamespace(inquiry, { ...question, rivals: [] }, depth);
        if (matched) return after(home, await ruleOnOwners(inquiry, matched, question.owners));
        return { ...home, waitsFor: 'Its namespace is no longer live, and will be judged as a whole.' };
      }
      case 'shared':
        return ruleOnShared(inquiry, question, depth);
      case 'last-edge-namespace':
        return this.#lookForEdgeNamespaces(inquiry, unit.needs ?? []);
    }
  }

  /**
   * Why each hostname claim must wait, if it must: freeing a hostname that a Gateway still serves would let another
   * tenant take it. One look serves all the claims of a batch.
   */
  async claimsThatWait(subjects: readonly Subject[]): Promise<Map<Subject, string>> {
    const claims = subjects.filter(({ items }) => items.some(isClaim));
    if (claims.length === 0) return new Map();
    const projects = [...new Set(claims.flatMap(({ project }) => project ?? []))];
    const gateways = await this.#everywhere(GATEWAY.group, projects, (cluster) => this.#gatewayKind(cluster));
    const reasonOf = (question: About<'shared'>) => {
      if (typeof gateways === 'string') return gateways;
      const gateway = gateways.find((candidate) => isClaimedBy(candidate, question));
      return gateway && `It stays as long as ${describeItem(gateway)} does, in ${gateway.namespace}.`;
    };
    return new Map(
      claims.flatMap((claim) => {
        const reason = claim.question?.about === 'shared' && reasonOf(claim.question);
        return reason ? [[claim, reason] as const] : [];
      }),
    );
  }

  /** `doomed` are the project's edge namespaces that were judged stranded. Any other is in use. */
  async #lookForEdgeNamespaces(inquiry: Inquiry, doomed: readonly string[]): Promise<Proof> {
    const { project } = inquiry;
    const at = new Date(this.#run.clock.now()).toISOString();
    const read = { server: HUB, request: `LIST namespaces of project ${project}`, at };
    const listed = await this.#everywhere(undefined, [project], async () => NAMESPACES);
    if (typeof listed === 'string') return { ...unknown({ ...read, answer: 'unknown' }, listed), waitsFor: listed };

    const shells = listed.filter(({ name }) => isEdgeNamespace(name));
    const marked = shells.filter(({ marks }) => marks.project === project);
    const inUse = marked.find(({ name }) => !doomed.includes(name));
    if (inUse) return { ...LIVE, evidence: [{ ...read, answer: 'present', detail: `has ${inUse.name}` }] };
    // Only upstream can say whose an unmarked namespace is.
    for (const { name } of shells.filter(({ marks }) => marks.project === undefined)) {
      const ruling = await ruleOnNamespace(inquiry, { uid: upstreamUidOf(name), names: [], rivals: [] }, 'namespace');
      if (ruling.verdict === 'live' || ruling.verdict === 'unknown') return ruling;
    }
    const left = shells.find(({ name }) => doomed.includes(name));
    const evidence = { ...read, answer: left ? 'present' : 'absent' } as const;
    const waitsFor = left && `It stays as long as ${describeItem(left)} does.`;
    return { ...stranded('last-edge-namespace-gone', [evidence]), waitsFor };
  }

  #gatewayKind(cluster: Reader): Promise<Resource | undefined> {
    const find = async () => {
      const { resources, broken } = await cluster.discover();
      if (broken.some(({ group }) => group === GATEWAY.group)) {
        throw new Error(`${cluster.name}: the API group ${GATEWAY.group} is broken.`);
      }
      return resources.find((served) => isKind(served, GATEWAY));
    };
    const kind = this.#gatewayKinds.get(cluster.name) ?? find();
    this.#gatewayKinds.set(cluster.name, kind);
    return kind;
  }

  /** What these projects may have of one kind on every cluster, or why that cannot be said. */
  async #everywhere(
    group: string | undefined,
    projects: readonly string[],
    kindOn: (cluster: Reader) => Promise<Resource | undefined>,
  ): Promise<Item[] | string> {
    const gap = this.#gaps.find((each) => each.cluster === ALL_MEMBERS || [undefined, group].includes(each.group));
    if (gap) return `It stays until ${describeGap(gap)} can be checked.`;
    const selectors = [projectSelector(projects) ?? [], WITHOUT_PROJECT_LABEL].flat();
    const listOn = async (name: string) => {
      const cluster = clusterNamed(this.#run.clusters, name, this.#run.lastCall);
      const resource = await kindOn(cluster);
      if (!resource) return [];
      const list = (labelSelector: string) =>
        cluster.list(resource, { labelSelector }, (object) => toItem(name, resource, object));
      return (await Promise.all(selectors.map(list))).flat();
    };
    try {
      return (await Promise.all(this.#clusters.map(listOn))).flat();
    } catch (error) {
      return `It stays until this can be checked: ${messageOf(error)}`;
    }
  }
}
