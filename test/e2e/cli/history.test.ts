import { expect } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { plantOrphan, sweeperOf } from '../../support/sweeper.ts';

test('an approval and a restore are in the history with who and why, and the report names the approver', async ({
  world,
}) => {
  await plantOrphan(world);
  const settings = { limits: { maxObjects: 1 } };
  const [sweeper, config] = [sweeperOf(world, settings), world.writeConfig(settings)];
  const cli = (...args) => runCli([...args, '--config', config]);
  const halted = await sweeper.apply();
  expect(halted.outcome).toBe('halted');
  const units = [halted.findings[0].key];

  await cli('approve', halted.runId, '--reason', 'CHG-1');
  await cli('approve', halted.runId, '--revoke');
  await cli('approve', halted.runId, '--reason', 'CHG-2');
  const { runId, findings } = await sweeper.apply();
  await cli('restore', runId);
  await cli('restore', runId, '--apply', '--reason', 'still in use');

  const [actions, table, report] = await Promise.all([
    cli('runs', '--actions', '-o', 'json'),
    cli('runs'),
    cli('report', runId),
  ]);
  const by = expect.stringContaining('@');
  const approval = { startedBy: by, target: { run: halted.runId }, details: { units } };
  expect(actions.json).toMatchObject([
    {
      ...{ action: 'restore', outcome: 'complete', startedBy: by, reason: 'still in use', target: { run: runId } },
      details: { units, objects: { created: 3 } },
    },
    { ...approval, action: 'approve', reason: 'CHG-2' },
    { ...approval, action: 'revoke' },
    { ...approval, action: 'approve', reason: 'CHG-1' },
  ]);
  expect(table.stdout).toMatch(/restore .*@.*\n {2}Why: still in use\n {2}1 unit: ns-.*\n.* apply .*\n.* approve /);
  expect(findings).toMatchObject([{ action: 'removed', approval: { by, reason: 'CHG-2' } }]);
  expect(report.stdout).toMatch(/^approved: 1 unit, by .*@.* at .* UTC: CHG-2$/m);
});
