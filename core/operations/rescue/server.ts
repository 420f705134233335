import type { Reader, Writer } from '../../kube/types.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { ServerIdentity } from '../../store/backups.ts';

/** A server that a person named, which no config describes. */
export interface NamedServer {
  readonly writer: Writer;
  readonly url: string;
}

/** Kubernetes has no ID for a cluster, but `kube-system` cannot be deleted, so its UID serves as one. */
export async function identify(reader: Reader, url: string): Promise<ServerIdentity> {
  const found = await reader.get({ resource: NAMESPACES, name: 'kube-system' });
  return { url, uid: found.state === 'present' ? found.object.metadata.uid : undefined };
}

/**
 * A forwarded port gives many clusters one address, and one cluster many, so the UID decides where there is one. The
 * path counts too, since one server may hold a control plane under each.
 */
export function isSameServer(saved: ServerIdentity, now: ServerIdentity): boolean {
  if (saved.uid === undefined) return saved.url === now.url;
  return saved.uid === now.uid && URL.parse(saved.url)?.pathname === URL.parse(now.url)?.pathname;
}
