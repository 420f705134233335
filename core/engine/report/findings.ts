import { apiVersionOf } from '../../kube/paths.ts';
import { unique } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { hostnameKindOf } from '../../model/hostnames.ts';
import { HELD_FOR_KIND } from '../../model/labels.ts';
import { HUB, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { Fate, Finding, Question } from '../../model/report.ts';
import { type Gap, hides, isOffLimits } from '../coverage.ts';
import { type Decision, isSelected } from '../plan/decide.ts';
import type { Outcome } from '../remove/removal.ts';
import type { Run } from '../run.ts';
import { allObjectsOf, withoutGroup } from '../unit.ts';

export const isoOf = (time: number): string => new Date(time).toISOString();

export function objectOf(object: ObjectMeta, fate?: Fate): Finding['objects'][number] {
  const { cluster, resource, namespace, name, uid, owners, finalizers } = object;
  return {
    ...{ cluster, apiVersion: apiVersionOf(resource), kind: resource.kind, namespace, name, uid },
    owners: owners?.map((owner) => owner.uid),
    finalizers: finalizers?.length ? [...finalizers] : undefined,
    fate,
  };
}

/** None after a wrong deletion, whose objects are those of its backup. Its notes say which of them are back. */
function fateOf(object: ObjectMeta, outcome: Outcome | undefined, recovery: Finding['recovery']): Fate | undefined {
  if (recovery) return undefined;
  return outcome?.fates?.[object.uid] ?? (isTerminating(object) ? 'terminating' : 'present');
}

/** The members that hold it, and those that cannot be seen and had it or have a Work for it. */
function servedBy({ unit, record }: Decision, outcome: Outcome | undefined, gaps: readonly Gap[]): Finding['servedBy'] {
  const known = [...(record?.clusters ?? []), ...unit.objects.flatMap(({ target }) => target?.member ?? [])];
  const isUnseen = (cluster: string) =>
    unit.objects.length > 0 ? isOffLimits(gaps, cluster) : gaps.some((gap) => hides(gap, cluster));
  const holders = [...(outcome?.servedBy ?? unit.objects.map(({ cluster }) => cluster)), ...known.filter(isUnseen)];
  const members = unique(holders.filter((cluster) => cluster !== HUB)).sort();
  return record && members.length > 0
    ? members.map((member) => ({ member, since: isoOf(record.firstSeen) }))
    : undefined;
}

/** One that has lapsed still answers for a removal that it let begin. */
function approvalOf({ record, approved }: Decision, now: number): Finding['approval'] {
  if (!record?.approval || !(approved || isSelected(record, now))) return undefined;
  const { by, at, reason } = record.approval;
  return { by, at: isoOf(at), reason };
}

function recoveryOf({ record }: Decision, outcome: Outcome | undefined): Finding['recovery'] {
  const state = record?.state;
  return outcome?.recovery ?? (state === 'recovering' || state === 'recovered' || state === 'lost' ? state : undefined);
}

/** Kubernetes lifts these by itself, on any cluster. */
const BUILT_IN_FINALIZERS = ['kubernetes', 'orphan', 'foregroundDeletion'];

/** The finalizers that only a controller will lift. Once deleting has begun, only what is terminating tells. */
function blockingFinalizersOf(objects: readonly ObjectMeta[], outcome: Outcome | undefined, run: Run): string[] {
  const all = objects.flatMap(
    ({ finalizers, finalizersAhead }) => finalizers ?? (outcome?.touched ? [] : finalizersAhead) ?? [],
  );
  if (all.length === 0 || run.request.force) return [];
  const isStripped = matcher(run.policy.finalizers.strip);
  const isLifted = (name: string) =>
    BUILT_IN_FINALIZERS.includes(name) || run.clusters.propagation.ownsFinalizer(name) || isStripped(name);
  return unique(all.filter((name) => !isLifted(name))).sort();
}

function oldestOf(objects: readonly ObjectMeta[]): string | undefined {
  const oldest = objects.reduce((least, { createdAt }) => Math.min(least, createdAt || Infinity), Infinity);
  return oldest === Infinity ? undefined : isoOf(oldest);
}

/** For a run that stopped before it read any. */
const kindsWithHostnames = (objects: readonly ObjectMeta[], { conventions }: Run) =>
  unique(objects.filter(({ resource }) => hostnameKindOf(conventions, resource)).map(({ resource }) => resource.kind));

function sourceOf({ unit }: Decision): Finding['source'] {
  const { called, kind, namespace, name } = unit.sources?.chains[0]?.at(-1) ?? {};
  return kind && name ? { kind: called ?? kind.kind, namespace, name } : undefined;
}

const unlessEmpty = <T>(list: readonly T[] | undefined) => (list?.length ? [...list] : undefined);

/** Nothing for a removal that was looked into and had deleted nothing that is wanted. */
export function findingOf(decision: Decision, outcome: Outcome | undefined, gaps: readonly Gap[], run: Run): Finding[] {
  const [runId, now] = [run.id, run.clock.now()];
  const { unit, record, dueAt } = decision;
  const recovery = recoveryOf(decision, outcome);
  if (decision.recover && !recovery) return [];
  const { verdict, reason, evidence, notes, needsApproval = unit.needsApproval } = outcome?.verdict ?? unit;
  const alsoKeys = unit.roots.slice(1).map(withoutGroup);
  const isRemoving = decision.action === 'due' && decision.started;
  const standing = decision.recover && recovery !== 'recovered' ? 'failed' : isRemoving ? 'removing' : decision.action;
  const action = outcome?.action ?? standing;
  const objects = outcome?.objects?.length ? outcome.objects : allObjectsOf(unit);
  const isStanding = verdict === 'stranded' && action !== 'removed';
  const isAsking = verdict === 'stranded' && record && !isSelected(record, now) && unit.objects.length > 0;
  const finding: Finding = {
    key: unit.key,
    alsoKeys: alsoKeys.length > 0 ? alsoKeys : undefined,
    unit: unit.unit,
    convention: unit.convention,
    rule: unit.sources?.rule,
    source: sourceOf(decision),
    project: unit.tenant,
    namespace: unit.namespace,
    objects: objects.map((object) => objectOf(object, fateOf(object, outcome, recovery))),
    verdict,
    reason,
    evidence: [...evidence],
    firstSeen: record ? isoOf(record.firstSeen) : null,
    dueAt: dueAt === undefined ? undefined : isoOf(dueAt),
    begunBy: record?.removal?.runs[0] ?? (outcome?.touched ? runId : undefined),
    wasRemoved: record?.wasRemoved,
    new: decision.isNew || undefined,
    approved: decision.approved || undefined,
    approval: approvalOf(decision, now),
    needsApproval: isAsking ? needsApproval : undefined,
    questions: isAsking ? unlessEmpty(Object.keys(unit.questions ?? {}) as Question[]) : undefined,
    doubts: verdict === 'stranded' ? unlessEmpty(outcome?.verdict?.doubts ?? unit.doubts) : undefined,
    leftOnPurpose: (action === 'held' && objects.some(({ hold }) => hold && hold !== HELD_FOR_KIND)) || undefined,
    unreviewed: decision.unreviewed || outcome?.unreviewed || undefined,
    lacksRole: outcome?.lacksRole || undefined,
    recovery,
    newRecovery: (recovery && !record?.recovery) || undefined,
    pageOwed: (recovery && !record?.recovery?.paged) || undefined,
    action,
    notes: unique([
      ...notes,
      ...decision.notes,
      ...(outcome?.notes ?? (decision.recover && record?.recovery?.notes) ?? []),
    ]),
    irreversible: verdict === 'stranded' ? [...(unit.irreversible ?? [])] : undefined,
    createdAt: oldestOf(objects),
    hostnames: verdict === 'stranded' ? unlessEmpty(unit.hostnames) : undefined,
    hostnamesUnread:
      verdict === 'stranded' ? unlessEmpty(unit.hostnamesUnread ?? kindsWithHostnames(objects, run)) : undefined,
    blockingFinalizers: isStanding ? unlessEmpty(blockingFinalizersOf(objects, outcome, run)) : undefined,
    servedBy: verdict === 'stranded' ? servedBy(decision, outcome, gaps) : undefined,
  };
  return [finding];
}
