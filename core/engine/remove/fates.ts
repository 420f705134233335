import { addressOf, isNamespace, isTerminating, isWork, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { Action, Fate } from '../../model/report.ts';
import type { Unit } from '../unit.ts';
import type { Deleter } from './deleter.ts';

interface Aftermath {
  /** As it was last read. */
  readonly unit: Unit;
  readonly action: Action;
  /** Whether that read had no blind spot. */
  readonly sawAll: boolean;
  readonly deleters: readonly Deleter[];
  /** The members' copies that were seen to go, if they were watched. */
  readonly cleared: ReadonlySet<string> | undefined;
  readonly isBinding: Propagation['isBinding'];
}

const uidsOf = (objects: readonly ObjectMeta[]) => new Set(objects.map(({ uid }) => uid));

/** By UID. Nothing is read for this, so only what a reply has shown counts as deleted. */
export function fatesOf(objects: readonly ObjectMeta[], after: Aftermath): Record<string, Fate> {
  const { unit, action, sawAll, deleters, cleared, isBinding } = after;
  if (!deleters.some(({ touched }) => touched) && action !== 'removed') return {};
  const gone = new Set([...deleters.flatMap((deleter) => [...deleter.gone]), ...(cleared ?? [])]);
  const left = uidsOf(deleters.flatMap((deleter) => deleter.left));
  const sent = deleters.flatMap(({ deleted }) => deleted);
  const [wasSent, lastRead, dependents] = [uidsOf(sent), uidsOf(unit.objects), uidsOf(unit.dependents)];
  const closing = new Set(sent.filter(isNamespace).map(({ cluster }) => cluster));
  const goneFromHub = new Set(objects.filter((object) => onHub(object) && gone.has(object.uid)).map(addressOf));

  /** The hub, the garbage collector or the namespace controller takes it, in its own time. */
  const follows = (object: ObjectMeta) =>
    isWork(object) ||
    isBinding(object.resource) ||
    dependents.has(object.uid) ||
    closing.has(object.cluster) ||
    (!cleared && object.managed && goneFromHub.has(addressOf(object)));

  function fateOf(object: ObjectMeta): Fate {
    const { uid } = object;
    if (gone.has(uid)) return 'deleted';
    if (left.has(uid)) return 'terminating';
    // From a tree, an object also drops out when another owner adopts it.
    if (!lastRead.has(uid) && !dependents.has(uid))
      return unit.unit === 'namespace' && sawAll ? 'deleted' : 'unconfirmed';
    if (isTerminating(object)) return 'terminating';
    return action === 'removed' || wasSent.has(uid) || follows(object) ? 'unconfirmed' : 'present';
  }
  return Object.fromEntries(objects.map((object) => [object.uid, fateOf(object)]));
}
