// Decides in which units one tenant's objects are judged: a namespace first and, unless that goes whole, its trees.

import { uniqueBy } from '../../model/collections.ts';
import type { Verdict } from '../../model/convention.ts';
import { matcher } from '../../model/globs.ts';
import { TEMPORARY } from '../../model/labels.ts';
import { isTerminating, type ObjectMeta } from '../../model/object.ts';
import { inScope } from '../../model/request.ts';
import type { SeenHold, UnitRecord } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import type { Coverage } from '../coverage.ts';
import type { Section, ShardEntry } from '../observe/shards.ts';
import { recordedUnit, versionOf } from '../record/record.ts';
import type { Run } from '../run.ts';
import { seenHoldsIn, seenHoldsOf } from '../seen-holds.ts';
import { rootIdOf, UNJUDGED, type Unit, verdictOf } from '../unit.ts';
import { candidatesOf, namespaceOf, type Provenance, provenancesOf, shareOf } from '../units/attribution.ts';
import { buildUnits, type Units } from '../units/build.ts';
import { indexByOwner } from '../units/dependents.ts';
import { attributionOf, counts, type Node } from '../units/owner-graph.ts';
import { type Judgement, joinJudgements } from './judgement.ts';
import { withStuckWork } from './lone.ts';
import { followAll, prove } from './prove.ts';
import type { UpstreamReader } from './upstream-reader.ts';
import { lookForUsers } from './users.ts';

export type JudgeContext = Run & {
  readonly coverage: Coverage;
  checkInventories(unit: Unit): Promise<Unit>;
  /** Also returns the plainly live units, to explain them. */
  readonly keepLive: boolean;
};

/** A shared object's verdict for now. The plan corrects it, once every tenant is judged and so its users are known. */
const UNUSED: Verdict = { ...UNJUDGED, verdict: 'stranded', reason: 'last-edge-namespace-gone' };

/** Judges all that one tenant has, and asks again about its unfinished removals. */
export async function judgeShard(
  tenant: string,
  entries: readonly ShardEntry[],
  reader: UpstreamReader,
  context: JudgeContext,
): Promise<Judgement> {
  const isIncluded = matcher(context.policy.projects.include);
  const result = joinJudgements([]);
  const holds: SeenHold[] = [];
  const judgeEntry = ({ section, unit, record }: ShardEntry) =>
    (section && judgeSection(section)) ?? (unit && judgeUnit(unit)) ?? (record && recheck(record));
  await Promise.all(entries.map(judgeEntry));
  if (holds.length > 0) result.holds.push([tenant, holds]);
  return { ...result, candidates: uniqueBy(result.candidates, ({ pool }) => pool) };

  async function judgeSection({ snapshot, provenance, outside, records }: Section): Promise<void> {
    const units = buildUnits(snapshot, records, context, indexByOwner(outside));
    const all = [...snapshot.namespaces, ...snapshot.objects, ...outside];
    holds.push(...seenHoldsOf(snapshot.name, all, context.clock.now()));
    if (!provenance) return judgeTrees(units, undefined);

    result.totals.push([shareOf(provenance, 'namespaces'), 1]);
    const own = await verdictOn(provenance, namespaceOf(snapshot));
    const isBegun = (namespace: ObjectMeta) =>
      isTerminating(namespace) && records.some(({ removal }) => removal?.uids.includes(namespace.uid));
    const unit = () => units.namespace(provenance);
    const judged = own.verdict === 'live' ? undefined : await judge(unit());
    const verdict = judged ?? own;
    if (verdict.verdict !== 'stranded' && snapshot.namespaces.some(isBegun)) {
      const reason = verdict.verdict === 'live' ? 'deletion-begun' : verdict.reason;
      result.units.push({ ...unit(), ...verdictOf(verdict), reason, finishing: true });
      return;
    }
    // A tenant that returns inherits our temporary namespace. Deleting that would race with its operator.
    const isInherited = !judged && snapshot.namespaces.some((each) => each.temporary && !isTerminating(each));
    const note = `It was created only to be cleared, and is live again. Remove its labels ${TEMPORARY} and ${context.clusters.propagation.skipLabel}.`;
    const flagged: Verdict = isInherited ? { ...own, reason: 'scaffold-left', notes: [...own.notes, note] } : own;
    addVerdict([snapshot.name], judged ?? flagged, () => judged ?? unit());
    if (provenance.encloses ? verdict.verdict === 'live' : verdict.verdict !== 'stranded' || judged?.hasLiveContents)
      await judgeTrees(units, provenance.encloses ? own : undefined);
  }

  async function judgeUnit(unit: Unit): Promise<void> {
    holds.push(...seenHoldsIn(unit, context.clock.now()));
    if (unit.share) result.totals.push([unit.share.name, 1]);
    const judged = withStuckWork(await judge(unit), context);
    addVerdict(unit.roots, judged, () => judged);
  }

  async function recheck(record: UnitRecord): Promise<void> {
    const unit = recordedUnit(record);
    const usedBy = unit.sources?.usedBy;
    const users = usedBy && (await lookForUsers(unit, usedBy, record.removal?.peers ?? [], reader, context));
    const verdict = verdictOf(await prove(unit, reader, context, users?.verdict));
    result.rechecks.push([record.id, { verdict, version: versionOf(record) }]);
  }

  /** `around` is the verdict on the live namespace that encloses them, if one does. */
  async function judgeTrees(units: Units, around: Verdict | undefined) {
    const [{ snapshot }, graph] = [units, units.graph()];
    const unitOf = (nodes: readonly Node[]) => units.tree(nodes, around !== undefined);
    const isOurs = (node: Node) => {
      const whose = provenancesOf(attributionOf(node))[0]?.tenant ?? tenant;
      return whose === tenant || (isIncluded(whose) && inScope(context.request, whose, snapshot.name));
    };
    const add = (roots: readonly string[], verdict: Verdict, unit: () => Unit) => {
      // A stuck tenant or namespace is reported once, not again for each tree.
      const notes = verdict.notes.filter((note) => !around?.notes.includes(note));
      const reason = verdict.reason === 'upstream-stuck' && notes.length === 0 ? 'exists' : verdict.reason;
      addVerdict(roots, { ...verdict, reason, notes }, unit);
    };

    const gone = new Set<Node>();
    const judgeRoot = async (node: Node) => {
      const attributed = attributionOf(node);
      const [provenance] = provenancesOf(attributed);
      if (provenance && counts(node)) result.totals.push([shareOf(provenance, 'objects'), 1]);
      const verdict = provenance && (await verdictOn(provenance, node.objects[0]));
      if (verdict?.verdict === 'stranded') return void gone.add(node);
      const unit = () => unitOf(graph.treeOf([node], [node]));
      if (verdict) add([rootIdOf(snapshot.name, node.id)], verdict, unit);
      else if (attributed) result.units.push(unit());
    };
    await Promise.all(graph.nodes.filter((node) => graph.isRoot(node) && isOurs(node)).map(judgeRoot));

    const roots = graph.nodes.filter((node) => gone.has(node));
    const going = new Set(graph.treeOf(roots));
    const kept: Node[] = [];
    for (const node of graph.nodes.filter((each) => !going.has(each) && isOurs(each))) {
      // A root that does not go is on a cycle that something else keeps.
      const isSuspect =
        graph.isKeptMirror(node) || (gone.has(node) && provenancesOf(node.attributed)[0]?.role === 'mirror');
      const chains = isSuspect ? provenancesOf(node.attributed).flatMap((provenance) => provenance.chains) : undefined;
      if (chains && (await followAll(chains, reader)).verdict === 'stranded') kept.push(node);
    }
    const judgeTree = async (nodes: Node[]) => {
      const unit = unitOf(nodes);
      const judged = await judge(unit, unit.sources?.usedBy && UNUSED);
      add(judged.roots, judged, () => judged);
    };
    const mirrors = graph.treeOf([], kept).filter((node) => !going.has(node));
    await Promise.all([...graph.split([...going]), ...graph.split(mirrors)].map(judgeTree));
  }

  /** An absent source is not enough: a live one may list the unit as its own. */
  async function judge(unit: Unit, byUsers?: Verdict): Promise<Unit> {
    return context.checkInventories(await prove(unit, reader, context, byUsers));
  }

  /** Asks for a root's sources in every convention, without building its unit. It also notes the witnesses. */
  async function verdictOn(attributed: Provenance, object: ObjectMeta | undefined): Promise<Verdict> {
    if (attributed.usedBy) return UNUSED;
    const provenances = provenancesOf(attributed);
    const verdict = await followAll(
      provenances.flatMap(({ chains }) => chains),
      reader,
    );
    const startsAtTenant = provenances.length === 1 && conventionNamed(context, attributed.convention)?.tenants;
    if (startsAtTenant && verdict.found?.length) result.liveTenants.push(attributed.tenant);
    for (const candidate of verdict.verdict === 'live' && object ? candidatesOf(attributed, object) : []) {
      const isShown = provenances.length === 1 && candidate.chains === attributed.chains;
      if (isShown) result.witnessed.push(candidate.pool);
      else result.candidates.push(candidate);
    }
    return verdict;
  }

  function addVerdict(roots: readonly string[], verdict: Verdict, unit: () => Unit): void {
    if (verdict.verdict === 'live') result.live.push(...roots);
    if (verdict.reason !== 'exists' || context.keepLive) result.units.push({ ...unit(), ...verdictOf(verdict) });
  }
}
