import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findDeployment, invokeFunction, loadDeployed } from '../../../cli/deployed/index.ts';
import { UsageError } from '../../../core/model/errors.ts';
import { openStore } from '../../../core/store/open.ts';
import { saveReport } from '../../../core/store/reports.ts';
import type { Store } from '../../../core/store/types.ts';
import { answerCaller } from '../../../lambda/function/caller.ts';
import { replyWith } from '../../../lambda/function/reply.ts';
import { type Deployed, deploy } from '../../support/aws/deploy.ts';
import { startLambdaFront } from '../../support/aws/lambda-front.ts';
import { finding, reportOf } from '../../support/aws/reports.ts';
import { SERVERS } from '../../support/aws/synth.ts';
import { lacks, type Moto, startMoto } from '../../support/moto.ts';

const EDGE = { stack: 'Edge' };
const PLAN = { apply: false, startedBy: 'on-call' };
const UNHANDLED = { 'x-amz-function-error': 'Unhandled' };

describe.skipIf(lacks('moto_server'))('a deployed sweeper', () => {
  let moto: Moto;
  let deployed: Deployed;
  let store: Store;
  beforeAll(async () => {
    moto = await startMoto();
    deployed = await deploy({ mode: 'manual', alarmsRoutedElsewhere: true, config: { ...SERVERS, grace: '2h' } });
    store = openStore(deployed.settings.store);
    return () => Promise.all([moto.stop(), deployed.remove()]);
  });
  afterEach(() => vi.unstubAllEnvs());

  async function lambdaThat(invoke) {
    const front = await startLambdaFront(moto, invoke);
    onTestFinished(front.close);
    return front;
  }

  test("gives its config and its bucket, by the stack's name or the function's", async () => {
    const config = await loadDeployed(EDGE);
    expect(config).toMatchObject({
      ...SERVERS,
      grace: 7_200_000,
      store: expect.stringMatching(/^s3:\/\/edge-sweeperbucket/),
    });
    expect(await loadDeployed({ functionName: deployed.functionName })).toEqual(config);
  });

  test('with no region at all, says how to give one', async () => {
    vi.stubEnv('AWS_REGION', undefined);
    await expect(findDeployment(EDGE).finally(vi.unstubAllEnvs)).rejects.toThrow('Give --region or set AWS_REGION');
  });

  test('is looked for in the region that is asked for, or that its ARN names', async () => {
    vi.stubEnv('AWS_REGION', 'us-east-1');
    await expect(findDeployment({ ...EDGE, region: 'eu-west-1' })).rejects.toThrow('Check the name, the region');
    await findDeployment({ functionName: `arn:aws:lambda:us-east-1:123456789012:function:${deployed.functionName}` });
    expect(process.env.AWS_REGION).toBe('us-east-1');
  });

  test('is looked for with the profile that is asked for', async () => {
    vi.stubEnv('AWS_PROFILE', undefined);
    await expect(findDeployment({ ...EDGE, profile: 'absent' })).rejects.toThrow('Sign in to AWS');
  });

  test('a name that is no sweeper is bad usage', async () => {
    const TemplateBody = JSON.stringify({ Resources: { Topic: { Type: 'AWS::SNS::Topic', Properties: {} } } });
    await new CloudFormationClient().send(new CreateStackCommand({ StackName: 'Other', TemplateBody }));

    for (const target of [{}, { stack: '' }, { stack: 'Absent' }, { stack: 'Other' }, { functionName: 'absent' }]) {
      await expect(findDeployment(target), JSON.stringify(target)).rejects.toThrow(UsageError);
    }
  });

  test('is sent the request, and its reply is the report', async () => {
    const { events } = await lambdaThat(({ runId }) => ({ body: reportOf({ runId }) }));
    const request = { projects: ['shop'], apply: true, now: true, force: true, startedBy: 'on-call' };
    const report = await invokeFunction(EDGE, request);
    expect(events).toEqual([{ ...request, runId: report.runId }]);
  });

  test('is sent the plan to keep to, and is not invoked for one that its store lacks', async () => {
    const { events } = await lambdaThat(({ runId }) => ({ body: reportOf({ runId }) }));
    const request = { projects: ['shop'], apply: true, plan: '20200101-120000-000abcd', startedBy: 'on-call' };
    await expect(invokeFunction(EDGE, request)).rejects.toThrow('has no report of run');
    await saveReport(store, reportOf({ runId: request.plan }));
    await invokeFunction(EDGE, request);
    expect(events).toEqual([{ ...request, runId: expect.any(String) }]);
  });

  test('is not invoked for more than its mode allows', async () => {
    const { events } = await lambdaThat(() => ({}));
    await expect(invokeFunction(EDGE, { ...PLAN, apply: true })).rejects.toThrow(UsageError);
    expect(events).toEqual([]);
  });

  test('a report too large for a reply comes from the store', async () => {
    const findings = [finding('shop', { notes: ['x'.repeat(7_000_000)] })];
    await lambdaThat(async ({ runId }) => {
      await saveReport(store, reportOf({ runId, findings }));
      return { body: replyWith(reportOf({ runId, findings }), store.location) };
    });
    expect((await invokeFunction(EDGE, PLAN)).findings[0].notes[0]).toHaveLength(7_000_000);
  });

  test('a reset connection causes no second invocation, and the report still comes', async () => {
    const { events } = await lambdaThat(({ runId }) => {
      setTimeout(() => saveReport(store, reportOf({ runId })), 200);
      return 'reset';
    });
    expect((await invokeFunction(EDGE, PLAN)).outcome).toBe('complete');
    expect(events).toHaveLength(1);
  });

  test("Lambda's own refusal is an error, and is not retried", async () => {
    const headers = { 'x-amzn-errortype': 'TooManyRequestsException' };
    const { events } = await lambdaThat(() => ({ status: 429, headers, body: { message: 'Rate Exceeded.' } }));
    await expect(invokeFunction(EDGE, PLAN)).rejects.toThrow(/^Cannot invoke .*Rate Exceeded/);
    expect(events).toHaveLength(1);
  });

  test('a crash, which Lambda answers with 200, is a failed report', async () => {
    await lambdaThat(() => ({
      headers: UNHANDLED,
      body: { errorType: 'Runtime.OutOfMemory', errorMessage: 'killed' },
    }));
    expect(await invokeFunction(EDGE, PLAN)).toMatchObject({
      outcome: 'failed',
      errors: [{ message: expect.stringContaining('killed') }],
    });
  });

  test('progress reaches the caller, and a stop reaches the function, whose report is still awaited', async () => {
    await lambdaThat(async ({ runId }) => {
      const caller = await answerCaller(store, runId);
      caller.onProgress({ step: 'remove', done: 3, total: 9 });
      await new Promise((resolve) => caller.signal.addEventListener('abort', resolve));
      await caller[Symbol.asyncDispose]();
      return { body: reportOf({ runId, outcome: 'incomplete' }) };
    });
    const ctrlC = new AbortController();
    const onProgress = ({ done }) => done === 3 && ctrlC.abort();

    const report = await invokeFunction(EDGE, PLAN, { onProgress, signal: ctrlC.signal });
    expect(report.outcome).toBe('incomplete');
    expect(await store.list(`work/${report.runId}/`)).toEqual([]);
  });

  test('two runs cannot share an ID', async () => {
    const first = await answerCaller(store, 'twice');
    await expect(answerCaller(store, 'twice')).rejects.toThrow('has already started');
    await first[Symbol.asyncDispose]();
  });
});
