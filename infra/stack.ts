import { type App, Duration, Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import * as z from 'zod';
import { duration, fields, text, validate } from '../core/index.ts';
import { MODES } from '../lambda/function/mode.ts';
import { EdgeSweeper } from './edge-sweeper.ts';
import type { Thresholds } from './props.ts';

const count = z.coerce.number().optional();
const period = duration.transform((milliseconds) => Duration.millis(milliseconds));
const emails = text.transform((list) => ({ emails: list.split(',').map((email) => email.trim()) }));

const contextSchema = fields({
  config: text,
  stack: text.regex(/^[A-Za-z][A-Za-z0-9-]*$/, 'must be letters, digits and hyphens.').default('EdgeSweeper'),
  mode: z.enum(MODES).optional(),
  schedule: period.optional(),
  workers: count,
  memorySize: count,
  vpc: text.optional(),
  pages: emails.optional(),
  tickets: emails.optional(),
  notices: emails.optional(),
  thresholds: fields({
    sweepsInARow: count,
    strandedUnits: count,
    dueUnits: count,
    dueAge: period.optional(),
    unknownVerdicts: count,
    unattributedNamespaces: count,
    blockedRemovals: count,
  } satisfies Record<keyof Thresholds, z.ZodType>).optional(),
});

/** The stack that `-c key=value` and cdk.json describe. */
export function addStack(app: App): Stack {
  // The CDK's own keys all have a colon, a slash or a hyphen. Any other is ours, or a slip that must not pass unseen.
  const ours = Object.entries(app.node.getAllContext()).filter(([key]) => /^\w+$/.test(key));
  const {
    stack: name,
    vpc,
    ...props
  } = validate(contextSchema, Object.fromEntries(ours), { name: 'cdk context (-c)' });

  // Only looking up a VPC ties the stack to an account.
  const env = vpc ? { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION } : undefined;
  const stack = new Stack(app, name, { description: 'edge-sweeper removes stranded edge objects', env });
  new EdgeSweeper(stack, 'Sweeper', { ...props, vpc: vpc ? Vpc.fromLookup(stack, 'Vpc', { vpcId: vpc }) : undefined });
  return stack;
}
