import { type Fields, fieldsOf, listOf, valueAt } from '../model/json.ts';
import type { OwnerReference } from '../model/kubernetes.ts';
import { RESTORED_BY, RESTORED_FROM } from '../model/labels.ts';
import { onHub } from '../model/object.ts';
import type { Propagation } from '../model/propagation.ts';
import type { Saved } from '../store/backups.ts';
import { ACCOUNT_UID, CLAIM, isExceededQuota, JOB, kindOf, POD, VOLUME } from './kinds.ts';

export interface Manifest extends Fields {
  readonly metadata: Fields & { readonly labels: Fields; readonly annotations: Fields };
}

const without = (record: unknown, isDropped: (key: string) => boolean): Fields =>
  Object.fromEntries(Object.entries(fieldsOf(record)).filter(([key]) => !isDropped(key)));
const omit = (record: unknown, ...keys: string[]) => without(record, (key) => keys.includes(key));

const JOB_UID_LABEL = /^(batch\.kubernetes\.io\/)?controller-uid$/;
/** With these, the volume controller takes a new claim for one that lost its volume, or waits for an old node. */
const BINDING_MARK =
  /^(pv\.kubernetes\.io\/(bind-completed|bound-by-controller)|volume\.(beta\.)?kubernetes\.io\/(selected-node|storage-provisioner))$/;

const MOST_ANNOTATION_BYTES = 256 * 1024;

function specOf(saved: Saved): unknown {
  const { spec } = saved.object;
  switch (kindOf(saved)) {
    case JOB: {
      if (valueAt(spec, 'manualSelector')) return spec;
      const template = fieldsOf(valueAt(spec, 'template'));
      const labels = without(valueAt(template, 'metadata.labels'), (key) => JOB_UID_LABEL.test(key));
      return {
        ...omit(spec, 'selector'),
        template: { ...template, metadata: { ...fieldsOf(template.metadata), labels } },
      };
    }
    case POD:
      // Admission works the last three out from the Pod's classes, and refuses any other value.
      return omit(spec, 'ephemeralContainers', 'nodeName', 'priority', 'preemptionPolicy', 'overhead');
    case VOLUME: {
      // With the UID of a claim that is gone, it would be released at once, and its data perhaps deleted.
      const claimRef = valueAt(spec, 'claimRef');
      return claimRef ? { ...fieldsOf(spec), claimRef: omit(claimRef, 'uid', 'resourceVersion') } : spec;
    }
    default:
      return spec;
  }
}

/**
 * A saved object as a create accepts it. Finalizers are left for their controllers to add again. The status is sent,
 * and only a kind without a status subresource keeps it.
 */
export function manifestOf(saved: Saved): Manifest {
  const { name, generateName, namespace, labels, annotations } = saved.object.metadata;
  const kind = kindOf(saved);
  const isStale = (key: string) =>
    [RESTORED_FROM, RESTORED_BY].includes(key) ||
    (kind === JOB && JOB_UID_LABEL.test(key)) ||
    ([CLAIM, VOLUME].includes(kind) && BINDING_MARK.test(key));
  const metadata = {
    name,
    generateName,
    namespace,
    labels: without(labels, isStale),
    annotations: without(annotations, isStale),
  };
  return { ...saved.object, spec: specOf(saved), metadata };
}

/** What a person would miss in `manifestOf`, or should know before it runs. */
export function caveatsOf(saved: Saved): string[] {
  const { spec, status } = saved.object;
  const has = (kind: string, value: unknown) => kindOf(saved) === kind && Boolean(value);
  return [
    has(POD, valueAt(spec, 'ephemeralContainers')) && 'It lacks its ephemeral containers, which a create refuses.',
    has(POD, valueAt(spec, 'nodeName')) && `It is scheduled anew, and was on ${valueAt(spec, 'nodeName')}.`,
    has(JOB, valueAt(status, 'startTime')) && 'It had begun, and starts over.',
    isExceededQuota(saved) && 'It comes after the workloads, since it would have refused some of them.',
    saved.withheld && `It lacks the annotation ${saved.withheld.join(', ')}, which quoted a Secret.`,
  ].filter((caveat) => typeof caveat === 'string');
}

/** With its owners and our own marks. The old UID is left out if it would make the annotations too large. */
export function marked(
  manifest: Manifest,
  uid: string,
  ownerReferences: OwnerReference[],
  ours: Fields = {},
): Manifest {
  const { labels, annotations } = manifest.metadata;
  const withUid = { ...annotations, [RESTORED_FROM]: uid };
  const fits = Buffer.byteLength(Object.entries(withUid).flat().join('')) <= MOST_ANNOTATION_BYTES;
  const marks = { labels: { ...labels, ...ours }, annotations: fits ? withUid : annotations };
  return { ...manifest, metadata: { ...manifest.metadata, ...marks, ownerReferences } };
}

/** A token names its ServiceAccount's UID. Kubernetes deletes a Secret with another, and fills one with none. */
export function withoutToken(manifest: Manifest): Manifest {
  const annotations = omit(manifest.metadata.annotations, ACCOUNT_UID);
  return { ...manifest, data: omit(manifest.data, 'token'), metadata: { ...manifest.metadata, annotations } };
}

/** A Service with ever fewer of the addresses and ports that it was given, for when another has taken some since. */
export function withFewerAllocations(manifest: Manifest): Manifest[] {
  type Release = (spec: Fields) => Fields;
  const spec = fieldsOf(manifest.spec);
  const address: Release[] =
    spec.clusterIP && spec.clusterIP !== 'None' ? [(each) => omit(each, 'clusterIP', 'clusterIPs')] : [];
  // TCP and UDP can share a number.
  const numbers = new Set(listOf(spec.ports).flatMap(({ nodePort }) => nodePort ?? []));
  const ports = [...numbers].map((number): Release => {
    const release = (port: Fields) => (port.nodePort === number ? omit(port, 'nodePort') : port);
    return (each) => ({ ...each, ports: listOf(each.ports).map(release) });
  });
  if (spec.healthCheckNodePort) ports.push((each) => omit(each, 'healthCheckNodePort'));
  const all = [...address, ...ports];
  const several = [ports, ...ports.map((port) => [...address, port]), all].filter(({ length }) => length > 1);
  return [...all.map((one) => [one]), ...several].map((releases) => ({
    ...manifest,
    spec: releases.reduce((each, release) => release(each), spec),
  }));
}

/** A propagation policy claims a hub object again by itself. */
export function unclaimed(saved: Saved, { isClaimMark }: Propagation): Saved {
  const { metadata } = saved.object;
  const kept = (marks = {}) => Object.fromEntries(Object.entries<string>(marks).filter(([key]) => !isClaimMark(key)));
  const marks = { labels: kept(metadata.labels), annotations: kept(metadata.annotations) };
  return onHub(saved) ? { ...saved, object: { ...saved.object, metadata: { ...metadata, ...marks } } } : saved;
}
