/**
 * A shell in which `edge-sweeper` is on the PATH, to run commands exactly as the CLI prints them.
 *
 *   const { run, follow } = shellIn(world.directory, { KUBECONFIG: world.kubeconfigs.hub });
 *   const scan = await run('edge-sweeper scan');
 *   await follow(scan, /--write-config/);      // the one printed command that matches
 */
import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { CLI } from './cli.ts';

/** The commands in an output, which are the indented lines that start with a program's name. */
export const commandsIn = ({ stdout }) => stdout.match(/(?<=^ {2,})(edge-sweeper|kubectl|helm) .*/gm) ?? [];

/** `cwd` starts empty. `links` are the names under which `program` is on the PATH. */
export function shellIn(directory: string, env = {}, { program = CLI, links = ['edge-sweeper'] } = {}) {
  const [bin, cwd, home] = ['bin', 'cwd', 'home'].map((name) => join(directory, name));
  for (const path of [bin, cwd, home]) mkdirSync(path);
  for (const name of links) symlinkSync(program, join(bin, name));
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  const options = { cwd, env: { PATH, HOME: home, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, ...env } };

  async function run(line: string) {
    const { code = 0, stdout, stderr } = await promisify(execFile)('sh', ['-c', line], options).catch((error) => error);
    return { status: code, stdout, stderr };
  }

  function follow(output, pattern = /./) {
    const matching = commandsIn(output).filter((line) => pattern.test(line));
    expect(matching, output.stdout + output.stderr).toHaveLength(1);
    return run(matching[0]);
  }

  return { cwd, run, follow };
}
