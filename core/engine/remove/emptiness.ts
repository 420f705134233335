import { poll } from '../../kube/poll.ts';
import type { Discovery, Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import type { Resource } from '../../model/kubernetes.ts';
import type { Clock } from '../../model/time.ts';
import { storedKinds } from '../observe/cluster.ts';

/**
 * Waits for a fresh list of every kind to show nothing in a namespace, and gives the reasons why that did not happen.
 * Nothing can be created in a terminating namespace, so a kind that was seen empty stays empty.
 */
export async function obstaclesToFinalizing(namespace: string, reader: Reader, discovery: Discovery, clock: Clock) {
  let occupied = storedKinds(discovery).filter(({ namespaced }) => namespaced);
  const unseen = discovery.broken.map(({ group }) => `the API group ${group} is broken`);
  const stillHolds = async (resource: Resource) => {
    try {
      return (await reader.list(resource, { namespace, sample: 1 }, () => resource)).slice(0, 1);
    } catch (error) {
      unseen.push(messageOf(error));
      return [];
    }
  };
  await poll(clock, async () => {
    occupied = (await Promise.all(occupied.map(stillHolds))).flat();
    return occupied.length === 0 || unseen.length > 0;
  });
  return [...unseen, ...new Set(occupied.map(({ plural }) => `it still holds ${plural}`))];
}
