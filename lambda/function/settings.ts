import * as z from 'zod';
import { MODES } from './mode.ts';

/** The description of the stack output by which `--stack` finds the function. */
export const FUNCTION_OUTPUT = 'The edge-sweeper function';

const whole = z.string().transform(Number).pipe(z.int().positive());

const environmentSchema = z.object({
  EDGE_SWEEPER_CONFIG_SECRET: z.string().min(1),
  EDGE_SWEEPER_CONFIG_REVISION: z.string().min(1).optional(),
  EDGE_SWEEPER_STORE: z.string().min(1),
  EDGE_SWEEPER_MODE: z.enum(MODES).default('report'),
  EDGE_SWEEPER_STACK: z.string().min(1),
  EDGE_SWEEPER_NAMED_BY: z.string().optional(),
  EDGE_SWEEPER_SERVICE: z.string().min(1),
  EDGE_SWEEPER_TOPIC_ARN: z.string().min(1).optional(),
  EDGE_SWEEPER_PAGES_TOPIC_ARN: z.string().min(1).optional(),
  EDGE_SWEEPER_ALARMS_ROUTED: z.stringbool().default(false),
  EDGE_SWEEPER_STORE_FORMAT: whole.default(1),
  EDGE_SWEEPER_WORKERS: whole.default(1),
  EDGE_SWEEPER_RUN_SECONDS: whole.default(900),
});

/** What the construct tells the function. */
export type Environment = z.input<typeof environmentSchema>;

export type Settings = Readonly<ReturnType<typeof readSettings>>;

export function readSettings(environment: Readonly<Record<string, string | undefined>>) {
  const { data, error } = environmentSchema.safeParse(environment);
  if (error) {
    const names = error.issues.map((issue) => issue.path.join('.')).join(', ');
    throw new Error(`The function's environment has no valid ${names}. Deploy it with the EdgeSweeper construct.`);
  }
  return {
    mode: data.EDGE_SWEEPER_MODE,
    configSecret: data.EDGE_SWEEPER_CONFIG_SECRET,
    /** Which version of that secret goes with `mode`. */
    configRevision: data.EDGE_SWEEPER_CONFIG_REVISION,
    store: data.EDGE_SWEEPER_STORE,
    /** The latest format of the store that the function can read. */
    storeFormat: data.EDGE_SWEEPER_STORE_FORMAT,
    /** The stack that the commands in a notice name. */
    stack: data.EDGE_SWEEPER_STACK,
    /** What they name instead, if the stack has several sweepers. */
    functionName: data.EDGE_SWEEPER_NAMED_BY === 'function' ? environment.AWS_LAMBDA_FUNCTION_NAME : undefined,
    /** The dimension of the metrics. */
    service: data.EDGE_SWEEPER_SERVICE,
    /** The topic of notices, and that of pages. */
    topicArn: data.EDGE_SWEEPER_TOPIC_ARN,
    pagesTopicArn: data.EDGE_SWEEPER_PAGES_TOPIC_ARN,
    /** A wrong deletion counts as paged once its metric is published. */
    alarmsRoutedElsewhere: data.EDGE_SWEEPER_ALARMS_ROUTED,
    /** How many invocations the state machine may run at once, and how long they have for one sweep. */
    workers: data.EDGE_SWEEPER_WORKERS,
    runSeconds: data.EDGE_SWEEPER_RUN_SECONDS,
  };
}
