import * as z from 'zod';
import { isRunId, type SweepRequest, UsageError } from '../../core/index.ts';
import { checkMode, type Mode } from './mode.ts';

/** What the construct's schedule sends. */
export const SCHEDULED_EVENT = { source: 'aws.scheduler', 'detail-type': 'Scheduled Event' } as const;

const EXAMPLE = '{"projects": ["shop"], "apply": true, "now": false, "force": false}';

// Strict like the manual event, so that projects named in the wrong place are never read as "all".
const scheduledSchema = z.strictObject({
  source: z.enum(['aws.scheduler', 'aws.events']),
  'detail-type': z.literal('Scheduled Event'),
  detail: z
    .union([z.strictObject({}), z.literal('{}')], 'a scheduled event sweeps everything, so must be empty')
    .optional(),
  version: z.string().optional(),
  id: z.string().optional(),
  account: z.string().optional(),
  time: z.string().optional(),
  region: z.string().optional(),
  resources: z.array(z.string()).optional(),
});

const manualSchema = z.strictObject({
  projects: z
    .array(z.string().trim().min(1, 'must be the name of a project'))
    .min(1, 'must name a project; to sweep everything, leave it out')
    .optional(),
  apply: z.boolean().default(false),
  now: z.boolean().optional(),
  force: z.boolean().optional(),
  plan: z.string().refine(isRunId, 'must be the ID of the run that was reviewed').optional(),
  startedBy: z.string().min(1).max(200).default('lambda invoke'),
  runId: z.string().refine(isRunId, 'must be a run ID; leave it out to get a new one').optional(),
});

export type ManualEvent = z.input<typeof manualSchema>;

/** The sweep that an event asks for, or a UsageError if it is malformed or asks for more than the mode allows. */
export function requestFrom(event: unknown, mode: Mode): SweepRequest {
  if (typeof event === 'object' && event !== null && 'detail-type' in event) {
    parseEvent(scheduledSchema, event);
    return { trigger: 'schedule', startedBy: 'schedule', apply: mode === 'apply' };
  }
  const request: SweepRequest = { ...parseEvent(manualSchema, event), trigger: 'manual' };
  checkMode(request, mode);
  return request;
}

export function parseEvent<T>(schema: z.ZodType<T>, event: unknown, example = EXAMPLE): T {
  const { data, error } = schema.safeParse(event);
  if (!error) return data;
  const faults = error.issues.slice(0, 5).map(({ path, message }) => `${['event', ...path].join('.')}: ${message}.`);
  throw new UsageError(`${faults.join(' ')} An event looks like ${example}.`);
}
