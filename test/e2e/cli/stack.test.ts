import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { LambdaClient, UpdateFunctionConfigurationCommand } from '@aws-sdk/client-lambda';
import { expect, onTestFinished } from 'vitest';
import { listActions } from '../../../core/store/actions.ts';
import { readPause } from '../../../core/store/ledger.ts';
import { openStore } from '../../../core/store/open.ts';
import { deploy, inboxOf, putSecret } from '../../support/aws/deploy.ts';
import { SERVERS } from '../../support/aws/synth.ts';
import { runCli } from '../../support/cli.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';
import { startWebhook } from '../../support/webhook.ts';

test.skipIf(lacks('moto_server'))(
  "sweep --stack uses the deployment's mode, config and bucket, sends its notice, and a pause names the caller",
  { timeout: 180_000 },
  async ({ world }) => {
    onTestFinished((await startMoto()).stop);
    const slack = await startWebhook();
    await putSecret('slack', slack.url);
    const deployed = await deploy({ config: { ...SERVERS, grace: '0s', notify: [{ secret: 'slack' }] } });
    onTestFinished(deployed.remove);
    await putSecret('hub', readFileSync(world.kubeconfigs.hub, 'utf8'));
    await putSecret('milo', readFileSync(world.kubeconfigs.upstream, 'utf8'));
    const notices = await inboxOf(deployed.settings.topicArn);
    const [, gone] = await world.factory.plantAll(['alive', 'gone']);
    await world.factory.deleteOwner(gone.owner);

    const deployInMode = (EDGE_SWEEPER_MODE) =>
      new LambdaClient().send(
        new UpdateFunctionConfigurationCommand({
          FunctionName: deployed.functionName,
          Environment: { Variables: { ...deployed.env, EDGE_SWEEPER_MODE } },
        }),
      );
    const refusal = (mode) => ({ status: 2, stderr: expect.stringContaining(`deployed in mode "${mode}"`) });
    expect(await runCli(['sweep', '--apply', '--project', 'gone', '--stack', 'Edge'])).toMatchObject(refusal('report'));
    await deployInMode('manual');
    expect(await runCli(['watch', '--apply', '--stack', 'Edge'])).toMatchObject(refusal('manual'));
    expect(await world.hub.exists(gone.anchor)).toBe(true);

    await deployInMode('apply');
    const { status, stderr, json: report } = await runCli(['sweep', '--apply', '--stack', 'Edge', '-o', 'json']);

    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(await world.hub.exists(gone.anchor)).toBe(false);
    expect(await notices()).toMatchObject([{ Message: expect.stringContaining(report.runId) }]);
    expect(slack.texts()).toEqual([expect.stringContaining(report.runId)]);
    expect((await runCli(['doctor', '--stack', 'Edge'])).stdout).toContain('doctor --in-function --stack Edge');
    // A later release may have deployed a config that this one cannot read. The store must still be in reach.
    await putSecret(deployed.settings.configSecret, '{"newKey":1}');
    expect((await runCli(['runs', '--stack', 'Edge'])).stdout).toContain(`report ${report.runId} --stack Edge`);

    // The history has the IAM identity, but a pause does not wait for it.
    const store = openStore(deployed.settings.store);
    const heldWhenAsked = Promise.withResolvers();
    const silentSts = createServer(() => heldWhenAsked.resolve(readPause(store)));
    await once(silentSts.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => silentSts.close().closeAllConnections());
    const env = { AWS_ENDPOINT_URL_STS: `http://127.0.0.1:${silentSts.address().port}` };
    const paused = await runCli(['pause', '--reason', 'drill', '--stack', 'Edge'], { env });
    expect(paused).toMatchObject({ status: 0, stderr: expect.stringContaining('will lack your IAM identity') });
    expect(await heldWhenAsked.promise).toMatchObject({ reason: 'drill' });
    await runCli(['resume', '--stack', 'Edge']);
    expect(await listActions(store, 9, expect.fail)).toMatchObject([
      { action: 'resume', startedBy: expect.stringMatching(/@.* as arn:aws:(iam|sts)::\d{12}:/) },
      { action: 'pause', startedBy: expect.not.stringContaining('arn:') },
    ]);
  },
);
