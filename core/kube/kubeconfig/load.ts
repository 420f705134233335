import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import type * as z from 'zod';
import { absolutePath } from '../../config/path.ts';
import { type Origin, problemAt, validate } from '../../config/problems.ts';
import { suggest } from '../../config/suggest.ts';
import { readText } from '../../config/text.ts';
import { parseYaml } from '../../config/yaml.ts';
import { UsageError } from '../../model/errors.ts';
import { type Cluster, clusterSchema, contextSchema, kubeconfigSchema, type User, userSchema } from './schema.ts';

export const MOST_MEGABYTES = 8;

export interface Kubeconfig {
  readonly origin: Origin;
  /** Undefined for one from a secret, which may neither read files nor run commands. */
  readonly file: string | undefined;
  readonly content: z.output<typeof kubeconfigSchema>;
}

/** A context, a cluster or a user, with where it was written. */
export interface Entry<T> {
  readonly value: T;
  readonly file: string | undefined;
  /** An error that points at one of its keys. */
  problem(key: string, message: string): UsageError;
}

export interface Selection {
  readonly cluster: Entry<Cluster>;
  readonly user: Entry<User> | undefined;
}

export function parseKubeconfig(text: string, name: string, file?: string): Kubeconfig {
  const { value, ...origin } = parseYaml(text, name);
  return { origin, file, content: validate(kubeconfigSchema, value ?? {}, origin) };
}

export function readKubeconfig(file: string): Kubeconfig {
  return parseKubeconfig(readText(file, MOST_MEGABYTES), file, file);
}

/** The files of KUBECONFIG that exist, or else ~/.kube/config. */
export function readDefaultKubeconfigs(): Kubeconfig[] {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (listed.length === 0) return [readKubeconfig(absolutePath('~/.kube/config'))];
  const files = [...new Set(listed.map((file) => absolutePath(file)))].filter(existsSync);
  if (files.length === 0) throw new UsageError(`no file of KUBECONFIG exists (${listed.join(', ')}). Correct it.`);
  return files.map(readKubeconfig);
}

/** Follows a context, by default the current one. As with kubectl, the first file that has a name defines it. */
export function select(kubeconfigs: readonly Kubeconfig[], name: string | undefined): Selection {
  const chosen = name ?? kubeconfigs.map(({ content }) => content['current-context']).find(Boolean);
  if (!chosen) {
    const known = namesOf(kubeconfigs, 'context');
    const fix = known.length > 0 ? `Name a context. ${suggest('', known)}` : 'Check that it is a kubeconfig.';
    throw new UsageError(`${describe(kubeconfigs)}: has no current-context. ${fix}`);
  }
  const context = find(kubeconfigs, 'context', chosen, contextSchema).value;
  return {
    cluster: find(kubeconfigs, 'cluster', context.cluster, clusterSchema),
    user: context.user ? find(kubeconfigs, 'user', context.user, userSchema) : undefined,
  };
}

type Section = 'context' | 'cluster' | 'user';

function find<Schema extends z.ZodType>(
  kubeconfigs: readonly Kubeconfig[],
  section: Section,
  name: string,
  schema: Schema,
): Entry<z.output<Schema>> {
  for (const { origin, file, content } of kubeconfigs) {
    const entries = content[`${section}s`] ?? [];
    const index = entries.findIndex((entry) => entry.name === name);
    if (index < 0) continue;
    const last = entries.findLastIndex((entry) => entry.name === name);
    if (last !== index) {
      throw new UsageError(problemAt(origin, [`${section}s`, last, 'name'], `repeats "${name}". Keep one of them.`));
    }
    const path = [`${section}s`, index, section];
    return {
      file,
      value: validate(schema, entries[index]?.[section] ?? {}, origin, path),
      problem: (key, message) => new UsageError(problemAt(origin, [...path, key], message)),
    };
  }
  const fix = suggest(name, namesOf(kubeconfigs, section));
  throw new UsageError(`${describe(kubeconfigs)}: has no ${section} "${name}". ${fix}`);
}

function namesOf(kubeconfigs: readonly Kubeconfig[], section: Section): string[] {
  return [...new Set(kubeconfigs.flatMap(({ content }) => content[`${section}s`] ?? []).map(({ name }) => name))];
}

function describe(kubeconfigs: readonly Kubeconfig[]): string {
  return kubeconfigs.map(({ origin }) => origin.name).join(', ');
}
