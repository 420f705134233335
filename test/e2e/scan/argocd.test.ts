import { expect } from 'vitest';
import { useCarelessly } from '../../../sandbox/careless.ts';
import { argoCdOn, helmOn, lacksArgoCd } from '../../support/argocd.ts';
import { test } from '../../support/sandbox.ts';
import { commandsIn, shellIn } from '../../support/shell.ts';

/** The sources in one group of a scan's table. */
const sourcesIn = ({ stdout }, heading) =>
  stdout
    .split('\n\n')
    .find((group) => group.startsWith(heading))
    ?.match(/(?<=^ {2})(Application|release) \S+/gm);

test.skipIf(lacksArgoCd())(
  'on real Argo CD and Helm, the printed commands lead from a scan to a reviewed removal and back',
  async ({ world }) => {
    const { hub } = world;
    // An ordinary cluster has no members.
    await Promise.all(['m1', 'm2'].map((name) => hub.delete({ kind: 'Cluster', name })));
    const { orphans, doubtful, wanted } = await useCarelessly(hub, await argoCdOn(world), helmOn(world));
    const { run, follow } = shellIn(world.directory, { KUBECONFIG: world.kubeconfigs.bareHub });
    const present = async (objects) => (await Promise.all(objects.map((each) => hub.exists(each)))).filter(Boolean);

    const scan = await run('edge-sweeper scan');
    expect(scan).toMatchObject({ status: 0, stderr: '' });
    expect(sourcesIn(scan, 'Left behind')).toEqual([
      ...['blog', 'common', 'patches', 'team', 'tools', 'wiki'].map((name) => `Application argocd/${name}`),
      'release apps/cache',
    ]);
    expect(sourcesIn(scan, 'Dropped')).toEqual(['Application argocd/shop']);
    expect(sourcesIn(scan, 'Left on purpose')).toEqual(['Application argocd/shop', 'release apps/cache']);
    expect(scan.stdout).toContain('Doubt about ConfigMap/apps/shared: Deployment apps/web mounts it.');

    const written = await follow(scan);
    const plan = await follow(written);
    const [doubt, ...explained] = await Promise.all([
      follow(plan, / explain /),
      ...['wiki', 'argocd/wiki', 'Application/argocd/wiki', 'release/apps/cache', 'apps'].map((what) =>
        run(`edge-sweeper explain ${what} --config sweeper.yaml`),
      ),
    ]);
    expect(doubt.stdout).toMatch(/^ {2}Doubts +\S/m);
    for (const { stdout } of explained.slice(0, 3))
      expect(stdout).toContain('Application argocd/wiki no longer exists');
    expect(explained[3].stdout).toContain('The release apps/cache no longer exists');
    expect(explained[4].stdout).toContain('Namespace/apps');

    // The plan offers its first source. A reviewer names another in its place.
    const [offer] = commandsIn(plan).filter((command) => command.includes('--source'));
    const approved = await run(offer.replace('apps/cache', 'argocd/blog'));
    const early = await follow(approved, /sweep --source argocd\/blog --apply/);
    expect(await present(orphans)).toHaveLength(orphans.length);
    const removed = await follow(approved, /--now/);
    const blog = orphans.filter(({ metadata }) => [metadata.namespace, metadata.name].includes('blog'));
    const others = [...orphans.filter((each) => !blog.includes(each)), ...doubtful, ...wanted];
    await hub.waitUntilGone(...blog);
    expect(await present(others)).toHaveLength(others.length);

    const offered = await follow(removed, / restore /);
    const restored = await follow(offered, / restore /);
    expect(await present(blog)).toHaveLength(blog.length);
    for (const command of commandsIn(restored)) expect(await run(command), command).toMatchObject({ status: 0 });

    const outputs = [scan, written, plan, doubt, ...explained, approved, early, removed, offered, restored];
    for (const { status, stdout, stderr } of outputs) {
      expect(status, stdout + stderr).toBe(0);
      expect(stdout + stderr).not.toMatch(/project|edge namespace|upstream/i);
    }
  },
);
