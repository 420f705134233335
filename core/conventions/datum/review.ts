import type { Convention, Verdict } from '../../model/convention.ts';
import { isNamespace, isWork, onHub } from '../../model/object.ts';

/** The project mark of an operator that runs without Milo. */
const NO_MILO_PROJECT = 'single';

const OPERATORS_GROUP = /(^|\.)(datumapis|miloapis)\.com$/;

const ACTS_ON_SUCCESSOR =
  'Its upstream namespace was replaced, and deleting these objects makes their operator act on the live successor.';
const LOST_STORAGE =
  'Its Project is older than these objects, and its namespace "default" is newer, so upstream may have lost its storage.';

/** Right verdicts that must not be acted on, or not without a person. */
export const review: NonNullable<Convention['review']> = (verdict, { sources, objects }): Verdict => {
  const { reason, keeper, expected, found: [project] = [] } = verdict;
  const unattributed = (why: Verdict['reason'], note: string): Verdict => ({
    verdict: 'unattributed',
    reason: why,
    evidence: verdict.evidence,
    notes: [note],
  });
  if (reason === 'project-gone' && sources.tenant === NO_MILO_PROJECT) {
    return unattributed('other-upstream', `It is marked ${NO_MILO_PROJECT}, as by an operator that runs without Milo.`);
  }
  if (keeper?.uid !== undefined && sources.names) {
    return unattributed(
      'marks-disagree',
      `It is marked ${sources.tenant}, but another project has the namespace with its UID.`,
    );
  }

  const isReplaced = reason === 'namespace-replaced';
  const oldest = objects.reduce((time, each) => (isWork(each) ? time : Math.min(time, each.createdAt)), Infinity);
  // A Namespace that was created again is younger than what its forerunner left stored in it.
  const times = [
    oldest,
    ...objects.filter((each) => isNamespace(each) && onHub(each) && !each.temporary).map(({ createdAt }) => createdAt),
  ];
  // Milo makes `default` with the Project and never deletes it, so nothing is mirrored before it exists.
  const showsLoss = (time: number) =>
    expected &&
    project &&
    project.createdAt <= time &&
    (expected.createdAt > time || (isReplaced && sources.names?.includes('default')));
  if (times.some(showsLoss)) return { ...verdict, needsApproval: LOST_STORAGE };
  const hasOperator = objects.some(({ resource }) => OPERATORS_GROUP.test(resource.group));
  return isReplaced && hasOperator ? { ...verdict, needsApproval: ACTS_ON_SUCCESSOR } : verdict;
};
