import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import type * as z from 'zod';
import { UsageError } from '../../model/errors.ts';
import { absolutePath } from '../../model/input/path.ts';
import { type InputOrigin, problemAt, validate } from '../../model/input/problems.ts';
import { suggest } from '../../model/input/suggest.ts';
import { readText } from '../../model/input/text.ts';
import { parseYaml } from '../../model/input/yaml.ts';
import { type AuthInfo, type Cluster, clusterSchema, contextSchema, kubeconfigSchema, userSchema } from './schema.ts';

export const MOST_MEGABYTES = 8;

/** One file or secret, as it was written. */
export interface Document {
  readonly origin: InputOrigin;
  /** Undefined for one from a secret, which may neither read files nor run commands. */
  readonly file: string | undefined;
  readonly content: z.output<typeof kubeconfigSchema>;
}

/** A context, a cluster or a user, with where it was written. */
export interface Entry<T> {
  readonly name: string;
  readonly value: T;
  readonly file: string | undefined;
  /** An error that points at one of its keys. */
  problem(key: string, message: string): UsageError;
}

/** What one context leads to. */
export interface Selection {
  readonly context: string;
  readonly namespace?: string | undefined;
  readonly cluster: Entry<Cluster>;
  readonly user: Entry<AuthInfo> | undefined;
}

export function parseKubeconfig(text: string, name: string, file?: string): Document {
  const { value, ...origin } = parseYaml(text, name, { likeKubectl: true });
  return { origin, file, content: validate(kubeconfigSchema, value ?? {}, origin) };
}

export function readKubeconfig(file: string): Document {
  return parseKubeconfig(readText(file, MOST_MEGABYTES), file, file);
}

/** The files of KUBECONFIG that exist, or else ~/.kube/config. */
export function readDefaultKubeconfigs(): Document[] {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (listed.length === 0) return [readKubeconfig(absolutePath('~/.kube/config'))];
  const files = [...new Set(listed.map((file) => absolutePath(file)))].filter(existsSync);
  if (files.length === 0) throw new UsageError(`no file of KUBECONFIG exists (${listed.join(', ')}). Correct it.`);
  return files.map(readKubeconfig);
}

/** Follows a context, by default the current one. As for kubectl, the first document that has a name wins. */
export function select(documents: readonly Document[], asked: string | undefined): Selection {
  const name = asked ?? documents.map(({ content }) => content['current-context']).find(Boolean);
  if (!name) {
    const known = namesOf(documents, 'context');
    const fix = known.length > 0 ? `Name a context. ${suggest('', known)}` : 'Check that it is a kubeconfig.';
    throw new UsageError(`${describe(documents)}: has no current-context. ${fix}`);
  }
  const context = find(documents, 'context', name, contextSchema).value;
  return {
    context: name,
    namespace: context.namespace,
    cluster: find(documents, 'cluster', context.cluster, clusterSchema),
    user: context.user ? find(documents, 'user', context.user, userSchema) : undefined,
  };
}

/** A user as its file has it now. */
export function rereadUser(file: string, name: string): AuthInfo {
  return find([readKubeconfig(file)], 'user', name, userSchema).value;
}

type KubeconfigSection = 'context' | 'cluster' | 'user';

function find<Schema extends z.ZodType>(
  documents: readonly Document[],
  section: KubeconfigSection,
  name: string,
  schema: Schema,
): Entry<z.output<Schema>> {
  for (const { origin, file, content } of documents) {
    const entries = content[`${section}s`] ?? [];
    const index = entries.findIndex((entry) => entry.name === name);
    if (index < 0) continue;
    const last = entries.findLastIndex((entry) => entry.name === name);
    if (last !== index) {
      throw new UsageError(problemAt(origin, [`${section}s`, last, 'name'], `repeats "${name}". Keep one of them.`));
    }
    const path = [`${section}s`, index, section];
    return {
      name,
      file,
      value: validate(schema, entries[index]?.[section] ?? {}, origin, path),
      problem: (key, message) => new UsageError(problemAt(origin, [...path, key], message)),
    };
  }
  const fix = suggest(name, namesOf(documents, section));
  throw new UsageError(`${describe(documents)}: has no ${section} "${name}". ${fix}`);
}

export function namesOf(documents: readonly Document[], section: KubeconfigSection): string[] {
  return [...new Set(documents.flatMap(({ content }) => content[`${section}s`] ?? []).map(({ name }) => name))];
}

function describe(documents: readonly Document[]): string {
  return documents.map(({ origin }) => origin.name).join(', ');
}

export const currentContext = (): string => select(readDefaultKubeconfigs(), undefined).context;
