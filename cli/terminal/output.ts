import { stripVTControlCharacters } from 'node:util';
import { EXIT } from '../exit.ts';
import { printable, printableData, printableJson } from './text.ts';

/** Writes data to stdout as it is. */
export function write(text: string): void {
  process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

/** Writes a command's result. `render` is handed a copy in which no text from a cluster can steer the terminal. */
export function print<T>(format: string, result: T, render: (result: T) => readonly string[]): void {
  write(format === 'json' ? printableJson(result, 2) : render(printableData(result)).join('\n'));
}

/** Writes lines to stderr. */
export function warn(...lines: readonly string[]): void {
  process.stderr.write(`${lines.map(printable).join('\n')}\n`);
}

/** Writes rendered lines to stderr, without their colours. */
export function warnPlain(lines: readonly string[]): void {
  if (lines.length > 0) warn(...lines.map(stripVTControlCharacters));
}

const warned = new Set<string>();

/** For what a command goes on without, such as a damaged file, which it may meet several times. */
export function warnOnce(message: string): void {
  if (!warned.has(message)) warn(`warning: ${message}`);
  warned.add(message);
}

/** A reader that has seen enough, such as `head`, must neither crash a command nor change its exit code. */
export function ignoreClosedPipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    warn(`error: Cannot write the output: ${error.message}`);
    process.once('exit', () => {
      process.exitCode ||= EXIT.failed;
    });
  });
}
