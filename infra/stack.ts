import { Annotations, type App, Duration, Stack } from 'aws-cdk-lib';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import * as z from 'zod';
import { DEFAULT_THRESHOLDS, duration, fields, text, unique, validate } from '../core/index.ts';
import { MODES } from '../lambda/function/mode.ts';
import { EdgeSweeper } from './edge-sweeper.ts';
import type { EdgeSweeperProps } from './props.ts';

const count = z.coerce.number().optional();
const counts = Object.fromEntries(Object.keys(DEFAULT_THRESHOLDS).map((name) => [name, count]));
const period = duration.transform((milliseconds) => Duration.millis(milliseconds));
const list = text.transform((written) => unique(written.split(',').map((each) => each.trim())));
const emails = list.transform((emails) => ({ emails }));
const ids = (prefix: string) =>
  list.refine(
    (all) => all.every((id) => new RegExp(`^${prefix}-[0-9a-f]+$`).test(id)),
    `must be IDs such as ${prefix}-0a1b2c3d, separated by commas.`,
  );

const contextSchema = fields({
  config: text,
  stack: text.regex(/^[A-Za-z][A-Za-z0-9-]*$/, 'must be letters, digits and hyphens.').default('EdgeSweeper'),
  mode: z.enum(MODES).optional(),
  schedule: period.optional(),
  workers: count,
  memorySize: count,
  vpc: text.optional(),
  subnets: ids('subnet').optional(),
  securityGroups: ids('sg').optional(),
  bucket: text.regex(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "must be a bucket's name, without s3://.").optional(),
  key: text.regex(/^arn:[^:]+:kms:[^:]+:\d{12}:key\/.+$/, "must be a KMS key's ARN, not its ID or alias.").optional(),
  pages: emails.optional(),
  tickets: emails.optional(),
  notices: emails.optional(),
  alarmsRoutedElsewhere: z.union([z.boolean(), z.stringbool()], 'must be true or false.').optional(),
  runbookUrl: text.optional(),
  thresholds: fields({ ...counts, dueAge: period.optional() }).optional(),
})
  .refine(({ vpc, subnets, securityGroups }) => vpc || !(subnets || securityGroups), {
    path: ['vpc'],
    error: 'is missing. subnets and securityGroups need it.',
  })
  // With a new key, the function could read nothing in the bucket.
  .refine(({ bucket, key }) => key || !bucket, {
    path: ['key'],
    error: 'is missing. bucket needs the key that encrypts it. For a bucket without one, set "store" in the config.',
  });

type StackContext = z.output<typeof contextSchema>;

/** The stack that `-c key=value` and cdk.json describe. */
export function addStack(app: App): Stack {
  // The CDK's own keys all have a colon, a slash or a hyphen. Any other is ours, or a slip that must not pass unseen.
  const ours = Object.entries(app.node.getAllContext()).filter(([key]) => /^\w+$/.test(key));
  const context = validate(contextSchema, Object.fromEntries(ours), { name: 'cdk context (-c)' });
  const { stack: name, vpc, subnets, securityGroups, bucket, key, ...props } = context;

  // Only looking up a VPC ties the stack to an account.
  const env = vpc ? { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION } : undefined;
  const stack = new Stack(app, name, { description: 'edge-sweeper removes stranded edge objects', env });
  new EdgeSweeper(stack, 'Sweeper', { ...props, ...networkOf(stack, context), ...adopted(stack, context) });
  return stack;
}

function networkOf(stack: Stack, { vpc, subnets, securityGroups }: StackContext): Partial<EdgeSweeperProps> {
  const subnet = (id: string) => {
    const imported = Subnet.fromSubnetId(stack, id, id);
    Annotations.of(imported).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'A function needs none.');
    return imported;
  };
  return {
    vpc: vpc ? Vpc.fromLookup(stack, 'Vpc', { vpcId: vpc }) : undefined,
    vpcSubnets: subnets && { subnets: subnets.map(subnet) },
    securityGroups: securityGroups?.map((id) => SecurityGroup.fromSecurityGroupId(stack, id, id, { mutable: false })),
  };
}

/** What an earlier stack left behind. */
function adopted(stack: Stack, { bucket, key }: StackContext): Partial<EdgeSweeperProps> {
  return {
    key: key ? Key.fromKeyArn(stack, 'Key', key) : undefined,
    bucket: bucket ? Bucket.fromBucketName(stack, 'Bucket', bucket) : undefined,
  };
}
