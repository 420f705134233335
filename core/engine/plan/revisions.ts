// An upstream that was restored from a backup lacks all that was made since, and proves each absence soundly.
import { describeResource } from '../../kube/paths.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { SourceRef } from '../../model/convention.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { Ledger } from '../../store/ledger.ts';
import type { Observations } from '../../store/observations.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import type { Run } from '../run.ts';
import { conventionOfPool } from './witness.ts';

export const isLower = (revision: string, than = '0'): boolean => BigInt(revision) < BigInt(than);

/** One list on each server that holds the sources of a convention with a witness: that of its tenants, or namespaces. */
export async function readRevisions(witnessed: ReadonlySet<string>, run: Run): Promise<Observations['revisions']> {
  const names = new Set(witnessed.values().map(conventionOfPool));
  const conventions = run.conventions.filter(({ name }) => names.has(name));
  const servers = conventions.flatMap(({ asks = [] }) => asks.filter(({ underPath }) => !underPath));
  const tenants = run.conventions.flatMap((convention) => convention.tenants ?? []);
  const reader = UpstreamReader.open(run, run.signal);
  const read = async ({ on }: Pick<SourceRef, 'on'>) => {
    const resource = await reader.resolve(tenants.find((each) => each.on === on) ?? { on, kind: NAMESPACES });
    if ('evidence' in resource) throw new Error(resource.evidence.detail);
    return [`${describeResource(resource)} on ${on}`, await reader.revision({ on }, resource)] as const;
  };
  const revisions = await Promise.all(uniqueBy(servers, ({ on }) => on).map(read));
  // Kubernetes promises no order among resourceVersions, but every server on etcd keeps one.
  return Object.fromEntries(revisions.filter(([, revision]) => /^\d+$/.test(revision)));
}

/** `known` must have been read before the lists were sent. */
export function whyWentBack(
  revisions: Observations['revisions'],
  known: Observations['revisions'],
): string | undefined {
  const [list, revision] = Object.entries(revisions).find(([name, each]) => isLower(each, known[name])) ?? [];
  if (list === undefined) return undefined;
  return `The list of ${list} went back from resourceVersion ${known[list]} to ${revision}, as after a restore from a backup. All that was made since would look stranded. Resume once it is back, or to accept this state.`;
}

/** Who paused, when upstream went back. */
export const SELF = 'edge-sweeper';

/** Lifting such a pause accepts upstream as it is, so no other pause may hide it, whichever came first. */
export function ownPause(why: string, other: Ledger['paused'], at: number): NonNullable<Ledger['paused']> {
  const also = other && other.by !== SELF ? ` Also paused by ${other.by}: ${other.reason}` : '';
  return { reason: other?.by === SELF ? `${other.reason} Also: ${why}` : why + also, by: SELF, at };
}
