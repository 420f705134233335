import { expect } from 'vitest';
import { useCarelessly } from '../../../sandbox/careless.ts';
import { application, manifest } from '../../../sandbox/workloads.ts';
import { argoCdOn, helmOn, lacksArgoCd } from '../../support/argocd.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, doubtsOf } from './planting.ts';

const CONVENTIONS = ['argocd', 'helm'];

test.skipIf(lacksArgoCd()).for([
  { tracking: 'annotation', namespace: 'argocd', settings: { installationID: 'east' } },
  { tracking: 'label', namespace: 'gitops', settings: { 'application.instanceLabelKey': 'example.com/app' } },
] as const)(
  'with real Helm and real Argo CD, tracking by $tracking, a hurried reviewer removes the plain orphans and nothing else',
  async (options, { world }) => {
    const { hub } = world;
    const [argo, helm] = [await argoCdOn(world, options), helmOn(world)];
    const sweeper = sweeperOf(world, { upstream: null, conventions: CONVENTIONS });
    await argo.commit({ healthy: [manifest('Namespace healthy'), ...application('healthy/web')] });
    await argo.deploy('healthy');
    await helm.install('healthy', 'queue', application('healthy/queue'));
    expect(await sweeper.plan()).toMatchObject({ outcome: 'complete', findings: [], totals: { live: 9 } });

    const { orphans, doubtful, wanted } = await useCarelessly(hub, argo, helm);
    const plan = await sweeper.plan();

    expect(doubtsOf(plan)).toEqual({
      blog: 'source-gone waiting',
      ...Object.fromEntries(
        [...application('apps/wiki'), ...application('apps/cache')].map(({ kind, metadata }) => [
          `apps/${kind}/${metadata.name}`,
          'source-gone waiting',
        ]),
      ),
      'tools/ConfigMap/cron': 'source-gone waiting',
      tools: 'source-gone held',
      'apps/ConfigMap/cache-data': 'source-gone held',
      'apps/ConfigMap/dropped': 'dropped waiting',
      'apps/ConfigMap/unpruned': 'dropped held',
      'apps/ConfigMap/shared': 'source-gone waiting: Deployment apps/web mounts it.',
      '/PriorityClass/urgent': 'source-gone waiting: Deployment apps/web takes its priority from it.',
      'apps/Deployment/addon': expect.stringMatching(/^source-gone waiting: The field manager \S+ also wrote it\.$/),
      team: 'source-gone waiting: It holds ConfigMap team/notes, which the convention argocd does not account for.',
    });
    expect(plan.findings.find(({ key }) => key === 'blog')?.source).toEqual({
      kind: 'Application',
      namespace: options.namespace,
      name: 'blog',
    });

    for (const convention of CONVENTIONS) await approving(sweeper, plan, { conventions: [convention] });
    const applied = await sweeper.apply();

    expect(applied.errors).toEqual([]);
    expect(await standing(hub, [...orphans, ...doubtful, ...wanted])).toEqual(namesOf([...doubtful, ...wanted]));
    expect(await helm.run('list', '--all-namespaces', '--short')).toBe('database\nqueue\n');

    // Argo CD stops listing what is gone, which must not read as wanting it back.
    await approving(sweeper, applied, { units: ['apps/ConfigMap/dropped'] });
    await sweeper.apply();
    await argo.deploy('shop');
    expect((await sweeper.apply()).findings.filter(({ recovery }) => recovery)).toEqual([]);
    expect(await hub.exists(manifest('ConfigMap apps/dropped'))).toBe(false);
  },
);
