// Compares what a past removal saved with what the clusters have now.
import type { Finding } from '../../model/report.ts';
import type { PastRemoval } from './history.ts';

export interface ExplainedRemoval extends Omit<PastRemoval, 'chains'> {
  /**
   * `left`: some of the very objects that were saved are still there. `back`: they went, and others of their names have
   * come since. `unknown`: none was seen, but not everything could be searched.
   */
  readonly state: 'gone' | 'left' | 'back' | 'unknown';
  /** What upstream says of its source now. `finding` has what it said then. */
  readonly now?: Pick<Finding, 'verdict' | 'reason' | 'evidence'> | undefined;
}

type SeenObject = Pick<Finding['objects'][number], 'cluster' | 'kind' | 'name' | 'uid'> & {
  readonly namespace?: string | undefined;
};

/** It has the cluster, since a copy that another member had all along is not one that was created again. */
const addressOf = ({ cluster, kind, namespace, name }: SeenObject) => `${cluster}/${kind}/${namespace ?? ''}/${name}`;

export function stateOf(
  { objects }: PastRemoval,
  present: readonly SeenObject[],
  sawAll: boolean,
): ExplainedRemoval['state'] {
  const [uids, addresses] = [new Set(objects.map(({ uid }) => uid)), new Set(objects.map(addressOf))];
  if (present.some(({ uid }) => uids.has(uid))) return 'left';
  if (present.some((each) => addresses.has(addressOf(each)))) return 'back';
  return sawAll ? 'gone' : 'unknown';
}

/** A run that was killed leaves its backups, but no report to say that it deleted nothing. */
export function wasSpared({ key, objects }: PastRemoval, present: readonly Finding[]): boolean {
  const unit = present.find((finding) => finding.key === key && finding.verdict !== 'stranded');
  const uids = new Set(unit?.objects.map(({ uid }) => uid));
  return objects.every(({ uid }) => uids.has(uid));
}

/** Whether a report shows that its deletes took effect, and none of it is left or all was wanted after all. */
export function wasCarriedOut({ finding, state }: ExplainedRemoval): boolean {
  if (finding?.recovery) return true;
  const wasTerminating = finding?.objects.some(({ finalizers }) => finalizers);
  return state !== 'left' && (finding?.action === 'removed' || finding?.action === 'removing' || !!wasTerminating);
}
