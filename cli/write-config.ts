import { existsSync, writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { stringify } from 'yaml';
import { absolutePath, messageOf, UsageError } from '../core/index.ts';

const STORE = '# Backups, reports and approvals are kept here. Without this directory, nothing can be restored.';

const OPEN_QUESTION = `
# A Secret's data is not backed up, and so is removed only with your approval. To save it in the store, unencrypted:
# backup:
#   secrets: true
`;

const storeOf = (file: string) => `${parse(file).name}-store`;

/** The config or its store, if either exists. A store that is there may hold another cluster's approvals. */
const takenBy = (file: string) =>
  [file, join(parse(file).dir, storeOf(file))].find((path) => existsSync(absolutePath(path)));

export function checkUnused(file: string): void {
  const taken = takenBy(file);
  if (taken) throw new UsageError(`--write-config: ${taken} exists, and scan overwrites nothing. Give another name.`);
}

/** A name for a new config in the working directory. */
export function unusedName(): string {
  let name = 'sweeper.yaml';
  for (let number = 2; takenBy(name); number++) name = `sweeper-${number}.yaml`;
  return name;
}

/** Writes a config whose store is beside it. It answers none of the questions that need a person. */
export function writeConfig(file: string, config: object): void {
  const text = `${stringify(config)}\n${STORE}\n${stringify({ store: `./${storeOf(file)}` })}${OPEN_QUESTION}`;
  try {
    writeFileSync(absolutePath(file), text, { flag: 'wx' });
  } catch (cause) {
    throw new UsageError(`--write-config: cannot write ${file}: ${messageOf(cause)}`, { cause });
  }
}
