import { approve } from '../../../core/operations/controls/approve.ts';

/** `Kind namespace/name`, or `Kind name` for a cluster-scoped object. */
export function manifestOf(address: string, metadata = {}, content = {}) {
  const [kind, path] = address.split(' ');
  const [name, namespace] = path.split('/').reverse();
  return { kind, metadata: { name, namespace, ...metadata }, ...content };
}

export const put = (cluster, address: string, metadata = {}, content = {}) =>
  cluster.create(manifestOf(address, metadata, content));

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

export const approving = (sweeper, { runId }, selection) =>
  sweeper.use((context) => approve({ runId, by: 'test', ...selection }, context));

/** Each finding's verdict and action, by its key. */
export const outcomesOf = ({ findings }) =>
  Object.fromEntries(findings.map(({ key, verdict, action }) => [key, `${verdict} ${action}`]));

export const CLAIM = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
export const SERVICE = { spec: { clusterIP: 'None' } };

/** Each finding's reason, action and doubts, by its key. */
export const doubtsOf = ({ findings }) =>
  Object.fromEntries(
    findings.map(({ key, reason, action, doubts }) => [
      key,
      `${reason} ${action}${doubts ? `: ${doubts.map(({ message }) => message).join(' ')}` : ''}`,
    ]),
  );
