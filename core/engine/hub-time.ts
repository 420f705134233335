import { textAt } from '../model/json.ts';
import { isKind, type KubeObject } from '../model/kubernetes.ts';
import { isInFuture } from '../model/time.ts';
import type { Coverage } from './coverage.ts';
import type { Run } from './run.ts';

const LEASE = { group: 'coordination.k8s.io', kind: 'Lease' };
const OF_API_SERVERS = { namespace: 'kube-system', labelSelector: 'apiserver.kubernetes.io/identity', whole: true };

/** What the time is at least and at most. They are the same, unless our clock or the hub's is wrong. */
export interface TimeBounds {
  readonly earliest: number;
  readonly latest: number;
}

/** Checks our clock against the hub's, whose API servers renew a Lease every few seconds since Kubernetes 1.26. */
export async function readTimeBounds({ hubKinds }: Coverage, { clusters, clock, signal }: Run): Promise<TimeBounds> {
  const resource = hubKinds.find((each) => isKind(each, LEASE));
  const renewal = ({ spec }: KubeObject) => Date.parse(textAt(spec, 'renewTime') ?? '') || undefined;
  const unknown = () => [0];
  const times = resource ? await clusters.hub.until(signal).list(resource, OF_API_SERVERS, renewal).catch(unknown) : [];
  const now = clock.now();
  const hub = times.length > 0 ? Math.max(...times) : now;
  return { earliest: isInFuture(now, hub) ? hub : now, latest: isInFuture(hub, now) ? hub : now };
}
