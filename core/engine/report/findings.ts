import type { Finding } from '../../model/report.ts';
import { EXECUTION_PREFIX } from '../../propagation/karmada.ts';
import { describeGap, type Gap, hides, isOffLimits } from '../coverage.ts';
import { HUB, type Item, isWork, unique } from '../item.ts';
import type { Decision } from '../plan/decide.ts';
import type { Vanished } from '../plan/sightings.ts';
import type { Outcome } from '../remove/outcome.ts';

export const isoOf = (time: number): string => new Date(time).toISOString();

function objectOf({ cluster, resource, namespace, name, uid, owners, finalizers }: Item): Finding['objects'][number] {
  return {
    cluster,
    apiVersion: resource.group ? `${resource.group}/${resource.version}` : resource.version,
    kind: resource.kind,
    namespace,
    name,
    uid,
    owners: owners?.map((owner) => owner.uid),
    finalizers: finalizers?.length ? [...finalizers] : undefined,
  };
}

function servedBy(clusters: readonly string[], since: number | undefined): Finding['servedBy'] {
  const members = unique(clusters.filter((cluster) => cluster !== HUB)).sort();
  if (members.length === 0 || since === undefined) return undefined;
  return members.map((member) => ({ member, since: isoOf(since) }));
}

/** The members that cannot be seen, and that had the unit or have a Work for it. */
function unseenHolders({ unit, clusters = [] }: Decision, gaps: readonly Gap[]): string[] {
  const targets = unit.items.filter(isWork).map(({ namespace = '' }) => namespace.slice(EXECUTION_PREFIX.length));
  return [...clusters, ...targets].filter((cluster) => isOffLimits(gaps, cluster));
}

export function findingOf(decision: Decision, outcome: Outcome | undefined, gaps: readonly Gap[]): Finding {
  const { unit, firstSeen, dueAt } = decision;
  const [key, ...alsoKeys] = unit.keys;
  const { verdict, reason, evidence, notes } = outcome?.ruling ?? unit;
  const holders = [
    ...(outcome?.servedBy ?? unit.items.map(({ cluster }) => cluster)),
    ...unseenHolders(decision, gaps),
  ];
  const isRemoving = decision.action === 'due' && decision.started;
  return {
    key,
    alsoKeys: alsoKeys.length > 0 ? alsoKeys : undefined,
    unit: unit.unit,
    rule: unit.rule,
    project: unit.project,
    namespace: unit.namespace,
    objects: (outcome?.items?.length ? outcome.items : unit.items).map(objectOf),
    verdict,
    reason,
    evidence: [...evidence],
    firstSeen: firstSeen === undefined ? null : isoOf(firstSeen),
    dueAt: dueAt === undefined ? undefined : isoOf(dueAt),
    new: decision.isNew || undefined,
    approved: decision.approved || undefined,
    action: outcome?.action ?? (isRemoving ? 'removing' : decision.action),
    notes: [...notes, ...decision.notes, ...(outcome?.notes ?? [])],
    servedBy: verdict === 'stranded' ? servedBy(holders, firstSeen) : undefined,
  };
}

export function findingOfVanished({ sighting, unseen }: Vanished): Finding[] {
  const { removal, unit, project, namespace, firstSeen, clusters } = sighting;
  const [key] = removal?.keys ?? [];
  if (!removal || key === undefined) return [];
  const notes = unique(unseen.map((gap) => `It is not done until ${describeGap(gap)} can be checked.`));
  const holders = clusters.filter((cluster) => unseen.some((gap) => hides(gap, cluster)));
  return [
    {
      key,
      unit,
      project,
      namespace,
      objects: [],
      verdict: 'stranded',
      reason: removal.reason,
      evidence: [],
      firstSeen: isoOf(firstSeen),
      action: unseen.length > 0 ? 'removing' : 'removed',
      notes: [...notes, `Run ${removal.runId} began its removal.`],
      servedBy: servedBy(holders, firstSeen),
    },
  ];
}
