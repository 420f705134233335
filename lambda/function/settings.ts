import * as z from 'zod';
import type { Receiver } from '../../core/index.ts';
import { MODES, type Mode } from './mode.ts';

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

/** Where the news of a run goes. */
export interface Audience {
  /** The stack that the commands in a notice name. */
  readonly stack: string;
  /** What they name instead, if the stack has several sweepers. */
  readonly functionName?: string | undefined;
  readonly store: string;
  /** The topic of notices, and that of pages. */
  readonly topicArn?: string | undefined;
  readonly pagesTopicArn?: string | undefined;
  /** A wrong deletion counts as paged once its metric is published. */
  readonly alarmsRoutedElsewhere?: boolean | undefined;
  /** From the config, once that has been read. */
  readonly notify?: readonly Receiver[] | undefined;
  /** The dimension of the metrics. They travel in Lambda's log, so a process elsewhere leaves it out and emits none. */
  readonly service?: string | undefined;
}

export interface Settings extends Audience {
  readonly configSecret: string;
  /** Which version of that secret goes with `mode`. */
  readonly configRevision?: string | undefined;
  readonly mode: Mode;
  /** The latest format of the store that the function can read. */
  readonly storeFormat: number;
  /** How many invocations the state machine may run at once, and how long they have for one sweep. */
  readonly workers: number;
  readonly runSeconds: number;
}

export function readSettings(environment: Readonly<Record<string, string | undefined>>): Settings {
  const { data, error } = environmentSchema.safeParse(environment);
  if (error) {
    const names = error.issues.map((issue) => issue.path.join('.')).join(', ');
    throw new Error(`The function's environment has no valid ${names}. Deploy it with the EdgeSweeper construct.`);
  }
  return {
    configSecret: data.EDGE_SWEEPER_CONFIG_SECRET,
    configRevision: data.EDGE_SWEEPER_CONFIG_REVISION,
    store: data.EDGE_SWEEPER_STORE,
    mode: data.EDGE_SWEEPER_MODE,
    storeFormat: data.EDGE_SWEEPER_STORE_FORMAT,
    stack: data.EDGE_SWEEPER_STACK,
    functionName: data.EDGE_SWEEPER_NAMED_BY === 'function' ? environment.AWS_LAMBDA_FUNCTION_NAME : undefined,
    service: data.EDGE_SWEEPER_SERVICE,
    topicArn: data.EDGE_SWEEPER_TOPIC_ARN,
    pagesTopicArn: data.EDGE_SWEEPER_PAGES_TOPIC_ARN,
    alarmsRoutedElsewhere: data.EDGE_SWEEPER_ALARMS_ROUTED,
    workers: data.EDGE_SWEEPER_WORKERS,
    runSeconds: data.EDGE_SWEEPER_RUN_SECONDS,
  };
}
