import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { constants as system } from 'node:os';
import { delimiter, resolve } from 'node:path';

/** Set-up cannot go on. The message is one line that says what to do. */
export class SetupError extends Error {}

const FORWARDED = /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP']);

/**
 * Gives the exit status. A signal goes to the command, which this process then waits for.
 * @param {string[]} command
 * @param {import('node:child_process').StdioOptions} stdio
 * @param {string} [cwd]
 * @returns {Promise<number>}
 */
export async function run([program = '', ...args], stdio = 'inherit', cwd = undefined) {
  const child = spawn(program, args, { stdio, cwd });
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of FORWARDED) process.on(signal, forward);
  try {
    const [status, signal] = await once(child, 'exit');
    return status ?? 128 + system.signals[/** @type {NodeJS.Signals} */ (signal)];
  } catch {
    throw new SetupError(`Cannot run ${program}: install it, or put it on PATH.`);
  } finally {
    for (const signal of FORWARDED) process.off(signal, forward);
  }
}

/**
 * Runs a step of set-up, whose output must not mix with the task's own.
 * @param {string[]} command
 * @param {string} [cwd]
 */
export async function runSetup(command, cwd) {
  const status = await run(command, ['ignore', 2, 2], cwd);
  if (status !== 0) throw new SetupError(`"${command.join(' ')}" failed with status ${status}.`);
}

/** @param {string} directory */
export function prependToPath(directory) {
  process.env.PATH = [resolve(directory), process.env.PATH].filter(Boolean).join(delimiter);
}

/** @param {string} program */
export function isOnPath(program) {
  return (process.env.PATH ?? '').split(delimiter).some((directory) => isExecutable(resolve(directory, program)));
}

/** @param {string} path */
function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
