import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { CLI } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing } from '../../support/sweeper.ts';

const steps = [...readFileSync('docs/review.md', 'utf8').matchAll(/```sh\n(.*?)```/gs)].map(([, script]) => script);

test('the review page’s commands clear a backlog that is past the limits, and no more', async ({ world }) => {
  const [alive, a, b, shop, later] = await world.factory.plantAll(['alive', 'a', 'b', 'shop', 'later']);
  await Promise.all(['a', 'b', 'shop'].map((project) => world.factory.purgeProject(project)));
  const env = {
    ...process.env,
    NODE: process.execPath,
    CLI,
    CONFIG: world.writeConfig({ limits: { maxNamespaces: 1 } }),
  };
  let runId = '';
  function follow(step) {
    const script = step.replaceAll('RUN_ID', runId).replaceAll('sweeper.yaml', '"$CONFIG"');
    const shell = ['-ec', script.replaceAll('edge-sweeper', '"$NODE" "$CLI"')];
    return promisify(execFile)('sh', shell, { cwd: world.directory, env }).catch((error) => error);
  }
  const [plan, review, approve, apply, pipeline, ...untried] = steps;

  [runId] = (await follow(plan)).stdout.match(/(?<=^Run )\S+/);
  expect((await follow(review)).stderr).toContain('would halt: ');
  const approved = await follow(approve);
  await world.factory.purgeProject('later');
  const applied = await follow(apply);
  const checked = await follow(pipeline);
  const history = await follow('edge-sweeper runs --actions --config sweeper.yaml');

  expect(untried).toEqual([]);
  expect(readFileSync(join(world.directory, 'review.csv'), 'utf8')).toContain(
    `${runId},due,shop,${shop.edgeNamespace},`,
  );
  expect(approved.stdout).toMatch(
    new RegExp(
      `^Approved 2 units.*${a.edgeNamespace}.*${b.edgeNamespace}.*^Excepted 1 unit.*${shop.edgeNamespace}`,
      'ms',
    ),
  );
  expect(history.stdout).toContain(`Excepted 1 unit: ${shop.edgeNamespace}`);
  expect(applied.code).toBeUndefined();
  expect(applied.stdout).toContain('complete: 2 removed, 1 needs-approval, 1 unreviewed, 2 live.');
  const kept = [alive, shop, later].flatMap(({ all }) => all);
  expect(await standing(world.hub, [...a.all, ...b.all, ...kept])).toEqual(namesOf(kept));
  expect(checked).toMatchObject({ code: 4, stderr: '--fail-on due: the run leaves 1 due unit.\n' });
});
