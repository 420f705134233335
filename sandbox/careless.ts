// A cluster on which real Argo CD and Helm have been used carelessly.
import type { Admin } from './admin.ts';
import type { ArgoCd } from './argocd/index.ts';
import type { Helm } from './helm.ts';
import type { Manifest } from './objects.ts';
import { application, configMap, deployment, manifest, mounting } from './workloads.ts';

export interface Careless {
  /** What nobody wants, and nothing that stays uses. */
  readonly orphans: readonly Manifest[];
  /** What is left over too, but needs a decision of its own, or was asked to be kept. */
  readonly doubtful: readonly Manifest[];
  readonly wanted: readonly Manifest[];
}

const namespace = (name: string) => manifest(`Namespace ${name}`);
const withOption = (option: string) => ({ annotations: { 'argocd.argoproj.io/sync-options': option } });

export async function useCarelessly(cluster: Admin, argo: ArgoCd, helm: Helm): Promise<Careless> {
  const priority = manifest('PriorityClass urgent', { value: 1000 });
  const [shared, moved, dropped] = [configMap('apps/shared'), configMap('apps/moved'), configMap('apps/dropped')];
  const unpruned = configMap('apps/unpruned', withOption('Prune=false'));
  const shop = [namespace('apps'), deployment('apps/web', { priorityClassName: 'urgent', ...mounting('shared') })];
  const blog = [namespace('blog'), ...application('blog/blog')];
  const wiki = application('apps/wiki');
  const renamed = [namespace('billing'), ...application('billing/billing')];
  const [tools, cron] = [namespace('tools'), configMap('tools/cron')];
  const [addon, notes] = [deployment('apps/addon'), configMap('team/notes')];
  const team = [namespace('team'), configMap('team/settings')];
  const patched = manifest('Deployment apps/addon', { spec: { ...(addon.spec as object), minReadySeconds: 5 } });

  await cluster.create(namespace('apps'));
  await cluster.create(deployment('apps/addon', { hostname: 'addon' }));
  await argo.commit({
    shop: [...shop, moved, dropped, unpruned],
    blog,
    wiki,
    billing: renamed,
    common: [shared, priority],
    tools: [tools, cron],
    patches: [patched],
    team,
  });
  const abandoned = ['blog', 'wiki', 'billing', 'common', 'tools', 'patches', 'team'];
  await Promise.all(['shop', ...abandoned].map((name) => argo.deploy(name)));
  await cluster.create(notes);

  const [database, cache] = [application('tools/database'), application('apps/cache')];
  const kept = configMap('apps/cache-data', { annotations: { 'helm.sh/resource-policy': 'keep' } });
  await Promise.all([helm.install('tools', 'database', database), helm.install('apps', 'cache', [...cache, kept])]);
  await helm.lose('apps', 'cache');

  await Promise.all(abandoned.map((name) => argo.abandon(name)));
  // Neither new Application is synced, so the objects keep the marks of the old ones.
  await argo.commit({ shop, search: [moved] });
  await Promise.all([
    argo.deploy('shop'),
    argo.deploy('search', { sync: false }),
    argo.deploy('invoices', { path: 'billing', sync: false }),
  ]);

  return {
    orphans: [...blog, ...wiki, cron, ...cache],
    doubtful: [shared, priority, dropped, unpruned, tools, addon, ...team, kept],
    wanted: [...shop, moved, ...renamed, ...database, notes],
  };
}
