import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isOnPath, runSetup } from './run.mjs';

export function findConda() {
  return ['micromamba', 'mamba', 'conda'].find(isOnPath);
}

/**
 * Gives the environment's prefix. Each tool has its own, so that one which cannot be had costs no other.
 * @param {string} conda
 * @param {string} spec
 * @param {string} directory
 */
export async function installFromConda(conda, spec, directory) {
  const prefix = join(directory, spec.replace(/[= ]/g, '-'));
  // An environment cannot be built aside and moved into place, so a mark tells a whole one from an interrupted one.
  const complete = join(prefix, '.complete');
  if (existsSync(complete)) return prefix;
  console.error(`Installing ${spec} from conda-forge`);
  rmSync(prefix, { recursive: true, force: true });
  await runSetup([
    conda,
    'create',
    '-y',
    '-q',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    ...spec.split(' '),
  ]);
  writeFileSync(complete, '');
  return prefix;
}
