// Where a sweep cannot know that a deletion is safe, it asks. The unit then needs approval, until the config answers.

import { unique } from '../model/collections.ts';
import type { KubeObject } from '../model/kubernetes.ts';
import { describeObject, isNamespace, isTerminating, kindIdOf, type ObjectMeta, onHub } from '../model/object.ts';
import type { Policy } from '../model/policy.ts';
import type { Question } from '../model/report.ts';
import { hasSecretData } from '../model/secrets.ts';
import { addSeenProjects, readSeenProjects } from '../store/projects.ts';
import type { UnitRecord } from '../store/records.ts';
import type { Coverage } from './coverage.ts';
import type { Judgement } from './prove/judgement.ts';
import { isAnswered } from './record/record.ts';
import type { Run } from './run.ts';
import { allObjectsOf, type Unit } from './unit.ts';

type Questions = NonNullable<Unit['questions']>;

/** Deleting an object of one of these kinds destroys data that no backup of the object holds. */
const KINDS_WITH_DATA = [
  'apiextensions.k8s.io/CustomResourceDefinition',
  '/PersistentVolume',
  '/PersistentVolumeClaim',
  'snapshot.storage.k8s.io/VolumeSnapshot',
  'snapshot.storage.k8s.io/VolumeSnapshotContent',
  'groupsnapshot.storage.k8s.io/VolumeGroupSnapshot',
  'groupsnapshot.storage.k8s.io/VolumeGroupSnapshotContent',
];

export const hasStoredData = ({ resource }: ObjectMeta) => KINDS_WITH_DATA.includes(kindIdOf(resource));

const SECRET_DATA =
  'It has Secret data, which would not be saved. Set backup.secrets to true or to recipients, or to false to accept the loss.';

const UNSEEN_PROJECT =
  'No sweep saw its project live, so the project may belong to another upstream. Set projects.include, or name it with --project.';

/** A namespace that is deleted on the hub goes on every member too, with whatever a member alone keeps in it. */
const reachesMembers = ({ objects }: Unit) =>
  objects.some((object) => isNamespace(object) && onHub(object) && !isTerminating(object) && !object.temporary);

function questionsOf(unit: Unit, { forbiddenMembers }: Coverage, isSeen: (project: string) => boolean) {
  const questions: Questions = {};
  if (unit.reason === 'project-gone' && !isSeen(unit.tenant ?? '')) questions['unseen-project'] = UNSEEN_PROJECT;
  const [forbidden] = forbiddenMembers;
  if (forbidden && reachesMembers(unit)) {
    questions['unchecked-members'] =
      `These credentials may not read ${forbidden.cluster}, where it may hold more. Apply the roles that "edge-sweeper rbac" prints, or set members to false.`;
  }
  if (unit.losesSecretData) questions['secret-data'] = SECRET_DATA;
  const kinds = unique(
    allObjectsOf(unit)
      .filter(hasStoredData)
      .map(({ resource }) => resource.kind),
  );
  if (kinds.length > 0) questions['stored-data'] = `Deleting its ${kinds.join(' and its ')} destroys data.`;
  return questions;
}

/** Gives each stranded unit its questions. `named` are the projects that a person, or a deletion signal, vouches for. */
export async function withQuestions(
  units: readonly Unit[],
  coverage: Coverage,
  named: readonly string[],
  { policy, store }: Run,
): Promise<Unit[]> {
  const isAnyGone = units.some(({ reason }) => reason === 'project-gone');
  const seen = isAnyGone && !policy.projects.isIncludeSet ? await readSeenProjects(store) : undefined;
  const isSeen = (project: string) => !seen || seen.has(project) || named.includes(project);
  return units.map((unit) =>
    unit.verdict === 'stranded' ? { ...unit, questions: questionsOf(unit, coverage, isSeen) } : unit,
  );
}

/** Stores the projects that this run saw live or heard deleted. Only a config without `projects.include` needs them. */
export async function rememberProjects({ liveTenants }: Judgement, { policy, request, store }: Run): Promise<void> {
  const heard = request.trigger === 'signal' ? (request.projects ?? []) : [];
  const seen = new Set([...liveTenants, ...heard]);
  if (!policy.projects.isIncludeSet && seen.size > 0) await addSeenProjects(store, seen);
}

/** A unit's questions, but for the one that its record settles: a removal that began, or a signal, showed it to be ours. */
export function openQuestions({ questions = {} }: Unit, { removal, signalled }: UnitRecord): Questions {
  const { 'unseen-project': _, ...others } = questions;
  return signalled || removal?.deletedAt !== undefined ? others : questions;
}

/** Why a removal must stop, if this object, as it was just read, holds data whose loss nobody has approved. */
export function unapprovedLoss(
  meta: ObjectMeta,
  whole: KubeObject,
  record: UnitRecord,
  { backup }: Pick<Policy, 'backup'>,
): string | undefined {
  const isUnsaved = backup.secrets === undefined && hasSecretData(meta.resource, whole);
  const question: Question | undefined = isUnsaved ? 'secret-data' : hasStoredData(meta) ? 'stored-data' : undefined;
  if (!question || isAnswered(record, [question])) return undefined;
  const unless = isUnsaved ? ', unless backup.secrets is set' : '';
  return `It has gained ${describeObject(meta)}, whose data would not be saved. The next run asks for approval${unless}.`;
}
