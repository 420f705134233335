// The work whose cost is counted. The benchmarks run it large, and the tests small.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { NETWORK_LABEL, NETWORK_UID_LABEL } from '../../core/conventions/datum/kinds.ts';
import { statusReply } from '../../sandbox/http.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import { marksOf } from '../../sandbox/marks.ts';
import { range } from '../measure.ts';
import { plantLive, plantStranded } from '../plant.ts';
import { countSweep, type Edit } from './count.ts';

const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  pMap(range(0, count), make, { concurrency: 32 });

/** Sweeps one project alone, whatever else is on the servers, and checks how many units went. */
async function remove(sandbox: Sandbox, project: string, units: number) {
  const counted = await countSweep(sandbox, { config: { projects: { include: [project] } } });
  assert.deepEqual([counted.report.errors, counted.report.totals.removed], [[], units]);
  return counted;
}

/** One project with so many namespaces, of which a tenth is gone upstream. */
export async function manyNamespaces(sandbox: Sandbox, count: number) {
  const { factory, hub } = sandbox;
  const project = `namespaces-${count}`;
  await factory.plant(project);
  await times(count, async (index) => {
    const namespace = `team-${index}`;
    const uid = index % 10 === 0 ? randomUUID() : (await factory.createNamespace(project, namespace)).metadata.uid;
    await hub.create({ kind: 'Namespace', metadata: { name: `ns-${uid}`, ...marksOf({ project, namespace }) } });
    await hub.create({ kind: 'ConfigMap', metadata: { name: 'settings', namespace: `ns-${uid}` } });
  });
  return remove(sandbox, project, count / 10);
}

/** One live namespace with so many trees whose Gateways are gone upstream. */
export async function manyTrees(sandbox: Sandbox, count: number) {
  const { factory } = sandbox;
  const project = `trees-${count}`;
  await factory.plant(project);
  await times(count, async (index) => {
    const owner = await factory.createOwner(project, { name: `gateway-${index}` });
    await factory.mirror(owner);
    await factory.deleteOwner(owner);
  });
  return remove(sandbox, project, count);
}

/** Gives a project so many namespaces, and a way to sweep away some contexts of one Network that none of them has. */
export async function strandedContexts(sandbox: Sandbox, namespaces: number) {
  const project = `networks-${namespaces}`;
  const { edgeNamespace: namespace } = await sandbox.factory.plant(project);
  await times(namespaces - 1, (index) => sandbox.factory.createNamespace(project, `team-${index}`));
  return async (contexts: number) => {
    const marks = marksOf({ project, namespace: 'default' }).labels;
    const labels = { ...marks, [NETWORK_LABEL]: 'gone', [NETWORK_UID_LABEL]: randomUUID() };
    await times(contexts, (index) =>
      sandbox.hub.create({ kind: 'NetworkContext', metadata: { name: `site-${index}`, namespace, labels } }),
    );
    const { upstream, report } = await remove(sandbox, project, contexts);
    const gets = upstream.calls.filter(({ path }) => path.endsWith('/networks/gone')).length;
    return { gets, evidence: Math.max(...report.findings.map(({ evidence }) => evidence.length)) };
  };
}

/** The hub requests of a plan for one project with so many namespaces, one of them stranded, and of a full plan. */
export async function scopedPlan(sandbox: Sandbox, count: number) {
  const project = `scoped-${count}`;
  const mirrors = await times(count, (index) => sandbox.factory.plant(project, { namespace: `team-${index}` }));
  await sandbox.factory.createEdgeNamespace(project);
  await sandbox.factory.forceFinalize(project, mirrors[0]?.owner.namespace ?? '');
  const scoped = await countSweep(sandbox, { request: { apply: false, projects: [project] } });
  const full = await countSweep(sandbox, { request: { apply: false } });
  assert.deepEqual([scoped.report.errors, scoped.report.totals.due], [[], 1]);
  return { scoped: scoped.hub.calls.length, full: full.hub.calls.length };
}

export const refuseDeletes: Edit = async ({ method }, forward) =>
  method === 'DELETE' ? statusReply(403, 'Forbidden', 'a webhook denied the request') : forward();

/** The backup files that each of three runs writes for so many units, whose deletes the hub refuses. */
export async function blockedUnits(sandbox: Sandbox, count: number): Promise<number[]> {
  const name = `blocked-${count}`;
  await plantLive(sandbox, [`${name}-witness`]);
  await plantStranded(
    sandbox,
    range(0, count).map((index) => `${name}-${index}`),
  );
  const run = async () => {
    const config = { projects: { include: [`${name}-*`] } };
    const { report, store } = await countSweep(sandbox, { config, editHub: refuseDeletes });
    assert.equal(report.totals.blocked, count);
    return store.writes.filter((key) => key.startsWith('backups/')).length;
  };
  return [await run(), await run(), await run()];
}
