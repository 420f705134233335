// The DNS records of iroh connectors. They share one namespace, and name their Connector in labels of their own.
import type { Match, Place } from '../../model/convention.ts';
import { isKind } from '../../model/kubernetes.ts';
import type { ObjectMeta } from '../../model/object.ts';
import { CONNECTOR, DNS_RECORD_SET } from './kinds.ts';
import { isEdgeNamespace, type Marks, projectIn } from './marks.ts';

const PREFIX = 'networking.datumapis.com/iroh-dns-connector-';
const CLUSTER_LABEL = `${PREFIX}cluster`;
const NAMESPACE_LABEL = `${PREFIX}namespace`;
const NAME_LABEL = `${PREFIX}name`;
const KIND = `${DNS_RECORD_SET.kind}.${DNS_RECORD_SET.group}`;

export const IROH_KEYS = [CLUSTER_LABEL, NAMESPACE_LABEL, NAME_LABEL];
export const IROH_PLACE: Place = { kind: KIND, selector: CLUSTER_LABEL };
export const IROH_MATCH: Match = { kind: KIND, namespace: '^.+$', labels: [{ key: CLUSTER_LABEL }] };

/** The Connector that a record publishes. A record in an edge namespace is a mirror, and goes by its own marks. */
export function connectorOf({ resource, namespace = '', labels }: ObjectMeta): Marks | undefined {
  const cluster = labels?.[CLUSTER_LABEL];
  if (cluster === undefined || !isKind(resource, DNS_RECORD_SET) || isEdgeNamespace(namespace)) return undefined;
  return {
    ...CONNECTOR,
    project: projectIn(cluster),
    namespace: labels?.[NAMESPACE_LABEL],
    name: labels?.[NAME_LABEL],
  };
}
