import { CfnOutput, Stack } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { VERSION } from '../core/index.ts';
import { FUNCTION_OUTPUT } from '../lambda/function/settings.ts';
import type { AwsResources } from './access.ts';

export function addOutputs(scope: Construct, sweeper: IFunction, { store, key }: AwsResources, usesEks: boolean): void {
  const output = (id: string, value: string, description: string) => new CfnOutput(scope, id, { value, description });
  output('FunctionName', sweeper.functionName, FUNCTION_OUTPUT);
  output('Version', VERSION, 'The release of edge-sweeper that the function runs');
  output('BucketName', store.bucket.bucketName, 'Holds the pause and the backups. Give it to a replacement as bucket');
  output('KeyArn', key.keyArn, 'Opens the bucket. Give it to a replacement as key');
  if (usesEks && sweeper.role) output('RoleArn', sweeper.role.roleArn, 'Needs an access entry on each EKS cluster');
}

/** Whether `--stack` would find several functions. Only at synth is every sweeper there. */
export function sharesStack(scope: Construct): boolean {
  const stack = Stack.of(scope);
  const isFunctionOutput = (each: Construct) =>
    'description' in each && each.description === FUNCTION_OUTPUT && Stack.of(each) === stack;
  return stack.node.findAll().filter(isFunctionOutput).length > 1;
}
