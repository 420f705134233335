import { type Admin, tolerate } from '../admin.ts';
import type { Manifest, Stored } from '../objects.ts';
import { executionSpace, isReady } from './members.ts';
import { bindingTypeIn, isKarmadaMark, WORK_FINALIZER, type WorkSpec } from './shapes.ts';

const CLUSTER_BINDINGS = '/apis/work.karmada.io/v1alpha2/clusterresourcebindings';

/** One pass of Karmada's binding and execution controllers. `members` holds those that can be reached. */
export async function reconcile(hub: Admin, members: ReadonlyMap<string, Admin>): Promise<void> {
  const clusterScoped = await hub.request<{ items: Stored[] }>('GET', CLUSTER_BINDINGS).catch(tolerate(404));
  const bindings = [...(await hub.list('ResourceBinding')), ...(clusterScoped?.items ?? [])];
  await Promise.all(bindings.map((binding) => reconcileBinding(hub, binding)));
  for (const cluster of (await hub.list('Cluster')).filter(isReady)) {
    const member = members.get(cluster.metadata.name);
    if (!member) continue;
    const works = await hub.list('Work', { namespace: executionSpace(cluster.metadata.name) });
    await Promise.all(works.map((work) => reconcileWork(hub, member, work)));
  }
}

async function reconcileBinding(hub: Admin, binding: Stored): Promise<void> {
  if (!(await isEnding(hub, binding))) return;
  const { idLabel, finalizer } = bindingTypeIn(binding.metadata.namespace);
  const labelSelector = `${idLabel}=${binding.metadata.labels?.[idLabel]}`;
  await Promise.all((await hub.list('Work', { labelSelector })).map((work) => hub.delete(work)));
  await release(hub, binding, finalizer);
}

async function reconcileWork(hub: Admin, member: Admin, work: Stored): Promise<void> {
  const { workload, preserveResourcesOnDeletion } = work.spec as WorkSpec;
  const ending = await isEnding(hub, work);
  for (const copy of workload.manifests) {
    if (ending) await (preserveResourcesOnDeletion ? unmark(member, copy) : member.delete(copy));
    // Refused while the copy's namespace is absent or terminating.
    else if (!(await member.exists(copy))) await member.create(copy).catch(tolerate(403, 404, 409));
  }
  if (ending) await release(hub, work, WORK_FINALIZER);
}

/** Deletes an object whose owner is gone, so that one pass need not wait for the garbage collector. */
async function isEnding(hub: Admin, object: Stored): Promise<boolean> {
  const { deletionTimestamp, namespace, ownerReferences: [owner] = [] } = object.metadata;
  if (deletionTimestamp) return true;
  if (!owner) return false;
  const found = await hub.find({ ...owner, metadata: { name: owner.name, namespace } });
  if (found?.metadata.uid === owner.uid) return false;
  await hub.delete(object);
  return true;
}

async function release(hub: Admin, object: Stored, finalizer: string): Promise<void> {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
  await hub.patch(object, { metadata: { finalizers } }).catch(tolerate(404));
}

async function unmark(member: Admin, copy: Manifest): Promise<void> {
  const unset = (marks = {}) =>
    Object.fromEntries(Object.keys(marks).flatMap((key) => (isKarmadaMark(key) ? [[key, null]] : [])));
  const metadata = { labels: unset(copy.metadata.labels), annotations: unset(copy.metadata.annotations) };
  await member.patch(copy, { metadata }).catch(tolerate(404));
}
