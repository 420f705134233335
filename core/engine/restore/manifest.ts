import * as z from 'zod';
import { isKind, type KubeObject, type OwnerReference } from '../../model/kubernetes.ts';
import { KEEP, RESTORED_FROM } from '../../model/labels.ts';
import type { Saved } from '../../store/backups.ts';
import { onHub } from '../item.ts';

type Fields = Record<string, unknown>;

const fields = z.record(z.string(), z.unknown());
const fieldsOf = (value: unknown): Fields => fields.safeParse(value).data ?? {};

const without = <T>(record: Record<string, T> | undefined, isDropped: (key: string) => boolean) =>
  Object.fromEntries(Object.entries(record ?? {}).filter(([key]) => !isDropped(key)));

/** What ties an object to a propagation policy's claim, a volume or a Job's old UID, and is set again by itself. */
const SET_BY_CONTROLLERS = /^((cluster)?propagationpolicy\.karmada\.io\/|pv\.kubernetes\.io\/)/;
const JOB_UID_LABEL = /^(batch\.kubernetes\.io\/)?controller-uid$/;

/** An object's own content: all but its metadata and status. */
export function contentOf({ metadata: _metadata, status: _status, ...content }: KubeObject): Fields {
  return content;
}

function specOf({ resource, object }: Saved): unknown {
  const spec = fieldsOf(object.spec);
  if (!isKind(resource, { group: 'batch', kind: 'Job' }) || spec.manualSelector) return object.spec;
  const template = fieldsOf(spec.template);
  const metadata = fieldsOf(template.metadata);
  const labels = without(fieldsOf(metadata.labels), (key) => JOB_UID_LABEL.test(key));
  return { ...spec, selector: undefined, template: { ...template, metadata: { ...metadata, labels } } };
}

/** What to create in place of a saved object. Finalizers are left for their controllers to add again. */
export function manifestOf(saved: Saved, ownerReferences: readonly OwnerReference[], keep: boolean): Fields {
  const { name, namespace, labels, annotations, uid } = saved.object.metadata;
  const isStale = (key: string) =>
    (onHub(saved) && SET_BY_CONTROLLERS.test(key)) || (saved.resource.kind === 'Job' && JOB_UID_LABEL.test(key));
  const metadata = {
    name,
    namespace,
    labels: { ...without(labels, isStale), ...(keep && { [KEEP]: 'true' }) },
    annotations: { ...without(annotations, isStale), [RESTORED_FROM]: uid },
    ownerReferences,
  };
  return { ...contentOf(saved.object), spec: specOf(saved), metadata };
}

/** A Service without the addresses and ports that the server gave it, for when another has taken them since. */
export function withoutAllocations(manifest: Fields): Fields {
  const spec = fieldsOf(manifest.spec);
  const addresses = spec.clusterIP === 'None' ? [] : ['clusterIP', 'clusterIPs'];
  const ports = z.array(fields).safeParse(spec.ports).data;
  return {
    ...manifest,
    spec: {
      ...without(spec, (key) => [...addresses, 'healthCheckNodePort'].includes(key)),
      ports: ports?.map((port) => without(port, (key) => key === 'nodePort')),
    },
  };
}
