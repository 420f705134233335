import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findConda, installFromConda } from './conda.mjs';
import { unpackFromDebian } from './debian.mjs';
import { download } from './download.mjs';
import { isOnPath, prependToPath, SetupError } from './run.mjs';

/** @import { Tool } from './tools.mjs' */

/**
 * Puts the tools on this process's PATH, fetching those that are missing into `directory`.
 * @param {string} directory
 * @param {Tool[]} required
 * @param {Tool[]} optional
 */
export async function provideTools(directory, required, optional = []) {
  prependToPath(join(directory, 'bin'));
  if (process.env.KUBEBUILDER_ASSETS) prependToPath(process.env.KUBEBUILDER_ASSETS);
  for (const tool of [...required, ...optional]) {
    if (isUsable(tool)) continue;
    try {
      await provide(tool, directory);
    } catch (error) {
      const why = (error instanceof Error ? error.message : String(error)).replace(/\.$/, '');
      // CI may skip no test, so there every tool is required.
      if (required.includes(tool) || process.env.CI)
        throw new SetupError(`Install ${tool.name} and put it on PATH: ${why}.`);
      console.error(`The tests that need ${tool.name} will be skipped: ${why}.`);
    }
  }
}

/** @param {Tool} tool */
function isUsable({ program, suits }) {
  return isOnPath(program) && (suits?.() ?? true);
}

/**
 * Only the named programs are linked into `bin`, so that the rest of a package shadows nothing on PATH.
 * @param {Tool} tool
 * @param {string} directory
 */
async function provide(tool, directory) {
  const program = await obtain(tool, directory);
  const bin = join(directory, 'bin');
  const names = [tool.program, ...(tool.companions ?? [])];
  mkdirSync(bin, { recursive: true });
  for (const name of names) {
    rmSync(join(bin, name), { force: true });
    symlinkSync(join(dirname(program), name), join(bin, name));
  }
  if (isUsable(tool)) return;
  for (const name of names) rmSync(join(bin, name));
  throw new SetupError(`${program} was fetched, but does not work here`);
}

/**
 * @param {Tool} tool
 * @param {string} directory
 */
async function obtain({ program, companions = [], conda: spec, release }, directory) {
  if (!spec) {
    if (!isOnPath('apt-get')) throw new SetupError('it is fetched only from Debian, and there is no apt-get');
    return join(await unpackFromDebian([program, ...companions], join(directory, 'debian', program)), program);
  }
  const conda = findConda();
  if (conda) return join(await installFromConda(conda, spec, join(directory, 'conda')), 'bin', program);
  if (release) return download(release, join(directory, 'downloads', program));
  throw new SetupError('it is fetched only from conda-forge, and there is no micromamba, mamba or conda');
}
