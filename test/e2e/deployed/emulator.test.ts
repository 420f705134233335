import { readFileSync } from 'node:fs';
import { beforeAll, beforeEach, describe, expect } from 'vitest';
import { deploy, putSecret } from '../../support/aws/deploy.ts';
import { installRuntimeClient, lacksRuntimeClient, startEmulator } from '../../support/aws/emulator.ts';
import { startLambdaFront } from '../../support/aws/lambda-front.ts';
import { SERVERS } from '../../support/aws/synth.ts';
import { runCli } from '../../support/cli.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';

const cli = (...args) => runCli([...args, '--stack', 'Edge', '-o', 'json']);

const isSkipped = lacks('moto_server') || lacks('aws-lambda-rie') || lacksRuntimeClient();

describe.skipIf(isSkipped)("the bundle under AWS's emulator", () => {
  let lambda: Awaited<ReturnType<typeof startLambdaFront>>;
  beforeAll(async () => {
    const [moto] = await Promise.all([startMoto(), installRuntimeClient()]);
    const deployed = await deploy({ mode: 'manual', alarmsRoutedElsewhere: true, config: SERVERS });
    const emulator = await startEmulator(deployed);
    lambda = await startLambdaFront(moto, emulator.invoke);
    return () => Promise.all([lambda.close(), emulator.stop(), moto.stop(), deployed.remove()]);
  });

  beforeEach(async ({ world }) => {
    await putSecret('hub', readFileSync(world.kubeconfigs.hub, 'utf8'));
    await putSecret('milo', readFileSync(world.kubeconfigs.upstream, 'utf8'));
    lambda.events.length = 0;
  });

  test('invoke removes a purged project at once, and --stack reads the same report back', async ({ world }) => {
    const [alive, gone] = await world.factory.plantAll(['alive', 'gone']);
    await world.factory.purgeProject('gone');

    const { status, json: report, stderr } = await cli('invoke', '--project', 'gone', '--now', '--apply');

    expect(status, stderr).toBe(0);
    expect(report).toMatchObject({ mode: 'apply', trigger: 'manual', scope: { projects: ['gone'], now: true } });
    expect(lambda.events).toHaveLength(1);
    for (const object of gone.tree) expect(await world.hub.exists(object)).toBe(false);
    for (const object of alive.all) expect(await world.hub.exists(object)).toBe(true);
    expect((await cli('report', report.runId)).json).toEqual(report);
  });

  test('pause --stack stops the function, and invoke exits 3', async ({ world }) => {
    const [, gone] = await world.factory.plantAll(['alive', 'gone']);
    await world.factory.purgeProject('gone');

    await cli('pause', '--reason', 'drill');
    const paused = await cli('invoke', '--project', 'gone', '--now', '--apply');
    await cli('resume');

    expect(paused).toMatchObject({ status: 3, json: { outcome: 'paused' } });
    expect(await world.hub.exists(gone.anchor)).toBe(true);
  });

  test('what the function refuses exits 2', async () => {
    const { status, stderr } = await cli('invoke', '--apply');
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('mode "manual"') });
  });

  test('a sweep that cannot run prints its report and exits 1', async () => {
    await putSecret('hub', 'not a kubeconfig');
    expect(await cli('invoke')).toMatchObject({
      status: 1,
      json: { outcome: 'failed', errors: [{ message: expect.stringContaining('hub.secret') }] },
    });
  });
});
