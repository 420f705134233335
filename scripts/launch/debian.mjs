import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run, runSetup } from './run.mjs';

/**
 * Gives the directory that has the programs. A package is unpacked and not installed, which needs no root and starts no
 * service. Each program is in the package of its own name, unless an earlier one's has brought it.
 * @param {string[]} programs
 * @param {string} directory
 */
export async function unpackFromDebian(programs, directory) {
  const bin = join(directory, 'usr/bin');
  const lists = ['-o', `Dir::State::Lists=${join(directory, 'lists')}`, '-o', `Dir::Cache=${join(directory, 'cache')}`];
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(join(directory, 'lists/partial'), { recursive: true });
  for (const name of programs) {
    if (existsSync(join(bin, name))) continue;
    console.error(`Unpacking ${name} from its Debian package`);
    // The system's lists may be missing or old, and only root can renew those.
    if ((await run(['apt-get', '-qq', 'download', name], 'ignore', directory)) !== 0) {
      await runSetup(['apt-get', '-qq', ...lists, 'update']);
      await runSetup(['apt-get', '-qq', ...lists, 'download', name], directory);
    }
    for (const file of readdirSync(directory).filter((each) => each.endsWith('.deb'))) {
      await runSetup(['dpkg-deb', '--extract', join(directory, file), directory]);
      rmSync(join(directory, file));
    }
  }
  return bin;
}
