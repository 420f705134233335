import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configIn, resourcesOf, SERVERS, templateWith } from '../../support/aws/synth.ts';

/** What the first release synthesized from these props. */
const released = JSON.parse(readFileSync('test/fixtures/release-1/template.json', 'utf8'));
const upgraded = templateWith({
  config: { ...SERVERS, hub: { eks: 'karmada' } },
  mode: 'apply',
  workers: 4,
  pages: { emails: ['oncall@example.com'] },
});

test("an upgrade keeps every resource but the workers' queue under its logical ID, and every output", () => {
  const typesIn = ({ Resources }) => Object.entries(Resources).map(([id, { Type }]) => `${Type} ${id}`);
  const gone = typesIn(released).filter((resource) => !typesIn(upgraded).includes(resource));
  expect(gone.sort()).toEqual([
    expect.stringMatching(/^AWS::Lambda::EventSourceMapping /),
    expect.stringMatching(/^AWS::SQS::Queue SweeperWork/),
    expect.stringMatching(/^AWS::SQS::QueuePolicy SweeperWork/),
  ]);
  expect(upgraded.Outputs).toMatchObject(released.Outputs);
});

// No change at all, so none that CloudFormation would make by replacing it.
test.each(['S3::Bucket', 'KMS::Key', 'SNS::Topic', 'SNS::Subscription', 'Logs::LogGroup', 'IAM::Role'])(
  'an upgrade leaves each %s as it is',
  (type) => {
    expect(resourcesOf(released, type)).not.toEqual([]);
    const kept = resourcesOf(upgraded, type).filter(({ id }) => !id.startsWith('SweeperWorkflow'));
    expect(kept).toEqual(resourcesOf(released, type));
  },
);

test("an upgrade keeps the function's name, store and metrics, and a config that the old function still reads", () => {
  const [[before], [after]] = [released, upgraded].map((template) => resourcesOf(template, 'Lambda::Function'));

  expect(after).not.toHaveProperty('FunctionName');
  const { EDGE_SWEEPER_QUEUE_URL, ...variables } = before.Environment.Variables;
  expect(after.Environment.Variables).toMatchObject(variables);
  expect(configIn(upgraded)).toEqual(parse(resourcesOf(released, 'SecretsManager::Secret')[0].SecretString));
});

test('the bucket keeps its demand for TLS when its stack is gone', () => {
  expect(resourcesOf(upgraded, 'S3::BucketPolicy')).toMatchObject([{ DeletionPolicy: 'Retain' }]);
});
