// Deleting a CRD deletes every object of its kind, and none of them names it as an owner.
import { listOf, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject, Resource } from '../../model/kubernetes.ts';
import { describeObject, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { DEFINITION } from '../../recreate/kinds.ts';
import { clusterNamed } from '../members.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import type { Backup } from './backup.ts';
import type { RemovalContext } from './removal.ts';

/** Undefined if no version of it is served. */
function resourceOf({ spec }: KubeObject): Resource | undefined {
  const [group, plural, kind] = ['group', 'names.plural', 'names.kind'].map((path) => textAt(spec, path));
  const version = textAt(
    listOf(valueAt(spec, 'versions')).find(({ served }) => served),
    'name',
  );
  if (!group || !plural || !kind || !version) return undefined;
  return { group, version, plural, kind, namespaced: textAt(spec, 'scope') === 'Namespaced' };
}

/** A hold for each CRD of the unit that has an object outside it. Rejects if they cannot be listed. */
export async function holdsByInstances(unit: Unit, backup: Backup, context: RemovalContext): Promise<string[]> {
  const all = allObjectsOf(unit);
  const holdsOn = async (definition: ObjectMeta) => {
    const body = backup.get(definition.uid)?.object;
    const resource = body && resourceOf(body);
    if (!resource) return [`${describeObject(definition)} serves no version, so its objects cannot be seen.`];
    const going = new Set(all.map(({ uid }) => uid));
    const reader = clusterNamed(context.clusters, definition.cluster, context.stop);
    const [other] = await reader.list(resource, {}, ({ metadata: { uid, namespace, name } }) =>
      going.has(uid) ? undefined : `${resource.kind} ${namespace ? `${namespace}/` : ''}${name}`,
    );
    return other ? [`Deleting ${describeObject(definition)} would also delete ${other}, which is not saved.`] : [];
  };
  return (await Promise.all(all.filter(({ resource }) => kindIdOf(resource) === DEFINITION).map(holdsOn))).flat();
}
