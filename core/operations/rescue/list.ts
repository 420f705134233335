import { isEvent, isSweptKind } from '../../engine/observe/cluster.ts';
import type { Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { Propagation } from '../../model/propagation.ts';
import { ServerReader } from './read.ts';

export interface RescueList {
  /** The stuck ones, oldest first, and then the vanished ones. */
  readonly namespaces: readonly {
    readonly name: string;
    readonly state: 'stuck' | 'vanished';
    readonly terminatingSince?: string | undefined;
    readonly objects: number;
  }[];
  /** What could not be seen. */
  readonly errors: readonly string[];
}

/** Every namespace that is terminating, and every one that is gone and still has objects. */
export async function listRescuable(reader: Reader, propagation: Propagation): Promise<RescueList> {
  const server = await ServerReader.open(reader, propagation);
  const kinds = server.kinds.filter((resource) => resource.namespaced && !isEvent(resource));
  const objects = await server.list(kinds, {}, ({ meta: { namespace = '', resource } }) => ({ namespace, resource }));
  const contents = Map.groupBy(objects, ({ namespace }) => namespace);
  const existing = await reader.list(NAMESPACES, {}, (object) => server.toMeta(reader.name, NAMESPACES, object));

  const stuck = existing
    .flatMap(({ name, deletedAt, temporary }) => (deletedAt === undefined || temporary ? [] : { name, deletedAt }))
    .sort((a, b) => a.deletedAt - b.deletedAt)
    .map(({ name, deletedAt }) => ({
      name,
      state: 'stuck' as const,
      terminatingSince: new Date(deletedAt).toISOString(),
      objects: contents.get(name)?.length ?? 0,
    }));

  const leftIn = (name: string) => contents.get(name)?.filter(({ resource }) => isSweptKind(resource, propagation));
  const listed = new Set(existing.map(({ name }) => name));
  const errors: string[] = [];
  // An interrupted rescue leaves a temporary namespace in place of the vanished one.
  const names = existing.filter(({ temporary }) => temporary).map(({ name }) => name);
  for (const name of contents.keys().filter((each) => !listed.has(each) && leftIn(each)?.length)) {
    try {
      if (!(await server.namespace(name))) names.push(name);
    } catch (error) {
      errors.push(messageOf(error));
    }
  }
  const vanished = names
    .sort()
    .map((name) => ({ name, state: 'vanished' as const, objects: leftIn(name)?.length ?? 0 }));
  return { namespaces: [...stuck, ...vanished], errors: [...server.errors, ...errors] };
}
