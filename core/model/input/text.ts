import { closeSync, openSync, readSync } from 'node:fs';
import { getSystemErrorMessage } from 'node:util';
import { messageOf, UsageError } from '../errors.ts';

const MEGABYTE = 1024 * 1024;

/** Reads a text file with any line ends. It may be a pipe, whose size is not known before. */
export function readText(file: string, megabytes: number): string {
  const buffer = Buffer.allocUnsafe(megabytes * MEGABYTE + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    for (let read = 1; read > 0 && length < buffer.length; length += read) {
      read = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (error) {
    throw new UsageError(`${file}: cannot be read (${systemReason(error)}). Check the path and its permissions.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (length === buffer.length) {
    throw new UsageError(`${file}: is larger than ${megabytes} MB. Check that it is the file you meant.`);
  }
  return decodeText(buffer.subarray(0, length));
}

const UTF_16: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** UTF-8, or UTF-16 with a byte order mark, as kubectl reads a file. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(UTF_16[bytes.toString('hex', 0, 2)]).decode(bytes).replace(/\r*\n|\r/g, '\n');
}

function systemReason(error: unknown): string {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (code === 'EISDIR') return 'it is a directory';
  return errno ? getSystemErrorMessage(errno) : messageOf(error);
}
