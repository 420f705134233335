// What the package exports. The build declares this file by itself, so its exported types name no other but the report's.
import * as z from 'zod';
import { connect } from './config/connect.ts';
import { parseConfigFile } from './config/file.ts';
import { parseConfigWith } from './config/given.ts';
import type { Config as Parsed } from './config/schema.ts';
import { fields } from './config/shapes.ts';
import { sweep as runSweep } from './engine/sweep.ts';
import { UsageError } from './model/errors.ts';
import { validate } from './model/input/problems.ts';
import type { Finding, Report } from './model/report.ts';

export type { Finding, Report };

/** A config that `loadConfig` has checked. It shows nothing else, since it may hold credentials. */
export interface Config {
  /** Its file, as messages name it. */
  readonly origin: string;
}

/** A `KubeConfig` of `@kubernetes/client-node`, of any version. Its current context is used. */
export interface KubeConfigLike {
  exportConfig(): string;
}

/** Each replaces the connection that the config names. The config may then leave that server out. */
export interface Servers {
  readonly hub?: KubeConfigLike;
  readonly upstream?: KubeConfigLike;
  /** By each member's name in Karmada, as in `members.clusters`. */
  readonly members?: Readonly<Record<string, KubeConfigLike>>;
}

export interface SweepOptions {
  /** Only these projects. An empty list is an error, never "all". */
  readonly projects?: readonly string[] | undefined;
  /** Removes what is due. Without it, the run is a plan. */
  readonly apply?: boolean | undefined;
  /** The `runId` of a report that was reviewed. Only what that run found stranded may go. */
  readonly plan?: string | undefined;
  /** Skips the grace. Needs `projects`. */
  readonly now?: boolean | undefined;
  /** Who the history says ran it. By default, "library". */
  readonly startedBy?: string | undefined;
  /** Once it aborts, no delete starts. The sweep still resolves with its report. */
  readonly signal?: AbortSignal | undefined;
}

const serversSchema = fields({
  hub: z.unknown().optional(),
  upstream: z.unknown().optional(),
  members: z.record(z.string(), z.unknown()).optional(),
});

// Strict, since a misspelt `projects` or `plan` would widen a sweep that applies.
const optionsSchema = fields({
  projects: z.array(z.string()).optional(),
  apply: z.boolean().default(false),
  plan: z.string().optional(),
  now: z.boolean().optional(),
  startedBy: z.string().min(1).default('library'),
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal.' }).optional(),
});

const loaded = new WeakMap<Config, Parsed>();

/**
 * Checks a config: the path of a YAML or JSON file, or an object with the same keys. It contacts no server.
 * Rejects with an error whose `name` is "UsageError", and whose message says what to correct.
 */
export async function loadConfig(source: string | object, servers: Servers = {}): Promise<Config> {
  const given = validate(serversSchema, servers, { name: "loadConfig's servers" });
  const { value, origin } =
    typeof source === 'string' ? parseConfigFile(source) : { value: source, origin: { name: 'config' } };
  const config = Object.freeze({ origin: origin.name });
  loaded.set(config, parseConfigWith(value, origin, given));
  return config;
}

/**
 * Runs one sweep and saves its report, as `edge-sweeper sweep` does. It prints nothing and sends no notice.
 * A run that goes wrong still resolves, so check `outcome`. Bad options or credentials reject before the run begins.
 */
export async function sweep(config: Config, options: SweepOptions = {}): Promise<Report> {
  const parsed = loaded.get(config);
  if (!parsed) throw new UsageError('sweep takes the config that "await loadConfig(…)" gave, unchanged.');
  const { signal, ...request } = validate(optionsSchema, options, { name: "sweep's options" });
  const connected = await connect(parsed);
  try {
    const report = await runSweep({ ...request, trigger: 'manual' }, { ...connected, signal });
    // As it is stored, without the keys that are not set.
    return JSON.parse(JSON.stringify(report));
  } finally {
    await connected.close();
  }
}
