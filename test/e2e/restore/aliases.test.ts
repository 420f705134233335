import { expect } from 'vitest';
import { restore } from '../../../core/operations/restore/restore.ts';
import { loadBackups } from '../../../core/store/backups.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, plantOrphan, standing, sweeperOf } from '../../support/sweeper.ts';

const [REAL, ALIAS] = ['rbac.authorization.k8s.io', 'authorization.example.com'];
const PLAIN = { 'accept-encoding': 'identity' };

/** Serves the hub's RoleBindings under a second group too, as OpenShift does. Its 404s name the real group. */
async function withAlias(world, place) {
  const proxy = await world.proxy(world.servers.hub);
  proxy.intercept({ path: /^\/apis$/ }, async ({ headers }, forward) => {
    const { json, ...answer } = await forward({ headers: { ...headers, ...PLAIN } });
    const [version] = json.items.find(({ metadata }) => metadata.name === REAL).versions;
    const resources = version.resources.filter(({ resource }) => resource === 'rolebindings');
    json.items[place]({ metadata: { name: ALIAS }, versions: [{ ...version, resources }] });
    return { ...answer, json };
  });
  proxy.intercept({ path: ALIAS }, async ({ path, headers, body }, forward) => {
    const sent = body && String(body).replace(`"${ALIAS}/v1"`, `"${REAL}/v1"`);
    const answer = await forward({ path: path.replace(ALIAS, REAL), headers: { ...headers, ...PLAIN }, body: sent });
    return { status: answer.status, json: JSON.parse(answer.body.replaceAll(`"${REAL}/v1"`, `"${ALIAS}/v1"`)) };
  });
  return proxy;
}

test.for([
  ['before', 'unshift'],
  ['after', 'push'],
])(
  'an object with an alias listed %s its own group is counted, saved, removed and restored once',
  async ([, place], { world }) => {
    const { gone } = await plantOrphan(world);
    const binding = await world.hub.create({
      kind: 'RoleBinding',
      metadata: { name: 'readers', namespace: gone.edgeNamespace, ownerReferences: [referenceTo(gone.anchor)] },
      roleRef: { apiGroup: REAL, kind: 'ClusterRole', name: 'view' },
    });
    const { kubeconfig } = await withAlias(world, place);
    const sweeper = sweeperOf(world, { hub: { kubeconfig }, limits: { maxObjects: 4 } });

    const report = await sweeper.apply();

    expect(findingsOf(report)).toEqual(['shop stranded owner-gone removed']);
    expect([report.totals.objects, report.findings[0].objects.length]).toEqual([7, 4]);
    expect(await standing(world.hub, [binding, ...gone.tree])).toEqual([]);
    const [saved] = await sweeper.use(({ store }) => loadBackups(store, report.runId, () => true));
    expect(saved.objects).toHaveLength(4);
    const { objects } = await sweeper.use((context) => restore({ runId: report.runId, apply: true }, context));
    expect(objects.map(({ result }) => result)).toEqual(Array(4).fill('created'));
    expect((await world.hub.get(binding)).roleRef).toEqual(binding.roleRef);
  },
);
