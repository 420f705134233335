// The doubts that a unit's own metadata shows.
import { comesByItself, isBuiltInFinalizer } from '../../model/built-in.ts';
import type { Convention } from '../../model/convention.ts';
import { isKind, namesGroupKind } from '../../model/kubernetes.ts';
import {
  emptySnapshot,
  isNamespace,
  isTerminating,
  isWork,
  kindOfOwner,
  type ObjectMeta,
  onHub,
} from '../../model/object.ts';
import type { Doubt } from '../../model/report.ts';
import type { Coverage } from '../coverage.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { describeOn, doubtOf, rootsOf, subjectOf } from './doubt.ts';

function ofFinalizers(unit: Unit): Doubt[] {
  return allObjectsOf(unit).flatMap((object) => {
    const finalizers = object.finalizersAhead?.filter((finalizer) => !isBuiltInFinalizer(finalizer)) ?? [];
    if (finalizers.length === 0) return [];
    const subject = onHub(object) ? subjectOf(object, unit) : describeOn(object);
    const message = `Deleting ${subject} sets off ${finalizers.join(' and ')}, whose controller may uninstall or tear down what it made. No backup holds that.`;
    return doubtOf('sets-something-off', object, message);
  });
}

function ofNamespace(unit: Unit, convention: Convention, { hubKinds }: Pick<Coverage, 'hubKinds'>): Doubt[] {
  const contents = unit.objects.filter((object) => !isNamespace(object) && !isWork(object));
  const around = { ...emptySnapshot(unit.namespace), namespaces: unit.objects.filter(isNamespace), objects: contents };
  const statefulSets = contents.filter(({ resource }) => resource.kind === 'StatefulSet').map(({ name }) => name);
  // An owner in the namespace answers for what it owns, and the garbage collector takes what has lost its owner.
  const followsOwner = ({ owners }: ObjectMeta) =>
    owners?.every((owner) => !hubKinds.some((kind) => !kind.namespaced && isKind(kind, kindOfOwner(owner))));
  const whyForeign = (object: ObjectMeta) => {
    const said = convention.attribute(object, around);
    if (!said || 'unattributed' in said) return `which the convention ${convention.name} does not account for`;
    const isDropped = said.chains.flat().some(({ mustList }) => mustList);
    return isDropped && unit.reason !== 'dropped' ? 'which a live source dropped and did not prune' : undefined;
  };
  return contents
    .filter(
      (object) =>
        !object.managed && !isTerminating(object) && !comesByItself(object, statefulSets) && !followsOwner(object),
    )
    .flatMap((object) => {
      const why = whyForeign(object);
      return why ? doubtOf('not-all-ours', object, `It holds ${describeOn(object)}, ${why}.`) : [];
    });
}

export function doubtsIn(unit: Unit, convention: Convention, coverage: Pick<Coverage, 'hubKinds'>): Doubt[] {
  const isMeant = ({ resource }: ObjectMeta) => convention.meantKinds?.some((kind) => namesGroupKind(kind, resource));
  const roots = rootsOf(unit);
  const isExempt = roots.length > 0 && roots.every(isMeant);
  const system: Doubt = { cause: 'system', message: `It is in ${unit.namespace}, one of Kubernetes' own namespaces.` };
  return [
    ...(unit.namespace.startsWith('kube-') ? [system] : []),
    ...(isExempt ? [] : ofFinalizers(unit)),
    ...(isExempt || unit.unit !== 'namespace' ? [] : ofNamespace(unit, convention, coverage)),
  ];
}
