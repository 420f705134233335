import pMap from 'p-map';
import type { Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import type { Propagation } from '../../model/propagation.ts';
import { kindOf } from '../../recreate/kinds.ts';
import type { Saved } from '../../store/backups.ts';
import type { Warn } from '../../store/document.ts';

export const whyTaken = ({ cluster, resource }: Saved): string =>
  `${cluster} has its own ${resource.kind} of this name. The hub's copy does not arrive there, or overwrites it if the propagation policy says so.`;

/** The saved copies whose name is now that of a member's own object. A member that cannot be read is warned of. */
export async function findTaken(
  copies: readonly Saved[],
  cluster: (name: string) => Reader | undefined,
  { describe }: Propagation,
  warn: Warn | undefined,
): Promise<Saved[]> {
  const takenIn = async (reader: Reader, [first, ...rest]: readonly Saved[]) => {
    if (!first) return [];
    const { resource, object } = first;
    const own = await reader.list(resource, { namespace: object.metadata.namespace }, ({ metadata }) =>
      describe(reader.name, resource, { metadata }).managed ? undefined : metadata.name,
    );
    const names = new Set(own);
    return [first, ...rest].filter((copy) => names.has(copy.object.metadata.name));
  };
  const takenOn = async ([name, all]: [string, Saved[]]) => {
    const reader = cluster(name);
    const lists = Map.groupBy(all, (copy) => `${kindOf(copy)}/${copy.object.metadata.namespace}`).values();
    try {
      return reader ? (await pMap(lists, (each) => takenIn(reader, each), { concurrency: 8 })).flat() : [];
    } catch (error) {
      warn?.(`${name} may have objects of its own with these names. ${messageOf(error)}`);
      return [];
    }
  };
  return (await Promise.all([...Map.groupBy(copies, (copy) => copy.cluster)].map(takenOn))).flat();
}
