import {
  type Action,
  awaitsApproval,
  CLAIMS_NAMESPACE,
  type Doubt,
  type Finding,
  HUB,
  isAnchorName,
  type Report,
  uniqueBy,
} from '../../core/index.ts';
import { bad, caution, good, plain, type Style } from '../terminal/style.ts';
import { listed } from '../terminal/text.ts';
import { age, relative } from '../terminal/time.ts';

export type ReportedObject = Finding['objects'][number];

/** The most telling of a finding's recovery, its need for approval, its action and its verdict. */
export type Status =
  NonNullable<Finding['recovery']> | 'needs-approval' | 'unreviewed' | Exclude<Action, 'none'> | Finding['verdict'];

/** In the order in which a person should look at them. */
const STYLES: Record<Status, Style> = {
  lost: bad,
  recovering: bad,
  recovered: caution,
  failed: bad,
  blocked: bad,
  unknown: bad,
  removing: caution,
  due: caution,
  'needs-approval': caution,
  unreviewed: caution,
  waiting: plain,
  stranded: plain,
  removed: good,
  held: plain,
  unattributed: plain,
  live: good,
};
const URGENCY = Object.keys(STYLES);

const isUnreviewed = ({ unreviewed, action }: Finding) => unreviewed === true && action === 'waiting';

export function statusOf(finding: Finding): Status {
  if (finding.recovery) return finding.recovery;
  if (isUnreviewed(finding)) return 'unreviewed';
  if (awaitsApproval(finding)) return 'needs-approval';
  return finding.action === 'none' ? finding.verdict : finding.action;
}

/** A report's totals, with the statuses that they do not tell apart taken out and counted on their own. */
export function totalsByStatus({ totals, findings }: Report): Record<Status, number> {
  const counts = { ...totals, lost: 0, recovering: 0, recovered: 0, 'needs-approval': 0, unreviewed: 0 };
  for (const finding of findings.filter((each) => each.recovery || awaitsApproval(each) || isUnreviewed(each))) {
    counts[statusOf(finding)]++;
    if (finding.action !== 'none') counts[finding.action]--;
  }
  return counts;
}

/** The doubts that still keep it. An approval by name has answered them. */
export const doubtsOf = ({ doubts = [], approved, action }: Finding): Doubt[] =>
  approved || action === 'held' ? [] : doubts;

/** Its notes, led by why it needs approval. Its doubts are shown apart. */
export function notesOn(finding: Finding): string[] {
  const reason = awaitsApproval(finding) ? (finding.needsApproval ?? []) : [];
  return [...new Set([reason, finding.notes].flat())];
}

export const ageOf = ({ createdAt }: Pick<Finding, 'createdAt'>, now: number): string =>
  createdAt ? age(now - Date.parse(createdAt)) : '-';

/** What the run could not tell of it, and what will keep it from going. */
export function cautionsOf({ hostnamesUnread = [], blockingFinalizers = [], action }: Finding): string[] {
  const willBlock = (action === 'due' || action === 'waiting') && blockingFinalizers.length > 0;
  return [
    ...(hostnamesUnread.length > 0 ? [`Its hostnames could not be read from: ${hostnamesUnread.join(', ')}.`] : []),
    ...(willBlock ? [`Will stay until a controller lifts ${blockingFinalizers.join(', ')}.`] : []),
  ];
}

/** What its removal takes for good, each as a note. */
export const lossesOf = ({ irreversible = [] }: Finding): string[] =>
  irreversible.map((loss) => `Cannot be undone: ${loss}`);

export const styledStatus = (finding: Finding): string => STYLES[statusOf(finding)](statusOf(finding));

export function mostUrgentFirst<T extends Finding>(findings: readonly T[]): T[] {
  return findings.toSorted((a, b) => URGENCY.indexOf(statusOf(a)) - URGENCY.indexOf(statusOf(b)));
}

export const isWork = ({ kind, apiVersion }: ReportedObject): boolean =>
  kind === 'Work' && apiVersion.startsWith('work.karmada.io/');

/** What `explain` takes for it. A tree goes by what its anchor owns, since the anchor's name tells a person nothing. */
export function nameOf({ key, namespace, objects }: Pick<Finding, 'key' | 'namespace' | 'objects'>): string {
  if (key === namespace || !key.includes('/')) return key;
  const [, kind, name = ''] = key.split('/');
  if (namespace === CLAIMS_NAMESPACE) return name;
  const anchor = isAnchorName(name)
    ? objects.find((object) => object.name === name && object.cluster === HUB)
    : undefined;
  const owned = objects.filter(({ owners }) => owners?.length === 1 && owners[0] === anchor?.uid);
  // A Secret beside a Gateway is not what the tree serves.
  const face = owned.find((each) => !['Secret', 'ConfigMap'].includes(each.kind)) ?? owned[0] ?? { kind, name };
  return [face.kind, namespace, face.name].filter(Boolean).join('/');
}

/** Each object once, however many clusters have it, and without Karmada's Works. */
export const objectsOf = ({ objects }: Pick<Finding, 'objects'>): ReportedObject[] =>
  uniqueBy(
    objects.filter((object) => !isWork(object)),
    ({ kind, namespace, name }) => `${kind}/${namespace}/${name}`,
  );

/** A Namespace does not count toward its own size. */
export const sizeOf = (finding: Finding): number =>
  objectsOf(finding).filter(({ kind }) => kind !== 'Namespace').length;

export function servedByNote({ servedBy = [], new: isNew }: Finding, now: number): string[] {
  const [since] = servedBy.map((each) => each.since).sort();
  const members = listed(servedBy.map(({ member }) => member));
  if (!since) return [];
  return [`Still on ${members}${isNew ? '' : `; found stranded ${relative(since, now)}`}.`];
}
