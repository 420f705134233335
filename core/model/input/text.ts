import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { getSystemErrorMessage } from 'node:util';
import { messageOf, UsageError } from '../errors.ts';

const MEGABYTE = 1024 * 1024;

/** Reads a file in any Unicode encoding and with any line ends. It may be a pipe, whose size is not known before. */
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

export function decodeText(bytes: Buffer): string {
  return decode(bytes)
    .replace(/^\uFEFF+/, '')
    .replace(/\r*\n|\r/g, '\n');
}

/** As YAML tells encodings apart: by the byte order mark, or by the zeros around a first ASCII character. */
function decode(bytes: Buffer): string {
  const start = bytes.toString('hex', 0, 4);
  if (/^0000(feff|00..)/.test(start)) return decodeUtf32(bytes, false);
  if (/^(fffe|..00)0000/.test(start)) return decodeUtf32(bytes, true);
  if (/^(feff|00)/.test(start)) return new TextDecoder('utf-16be').decode(bytes);
  if (/^(fffe|..00)/.test(start)) return new TextDecoder('utf-16le').decode(bytes);
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}

function decodeUtf32(bytes: Buffer, littleEndian: boolean): string {
  return Array.from({ length: Math.floor(bytes.length / 4) }, (_, index) => {
    const point = littleEndian ? bytes.readUInt32LE(index * 4) : bytes.readUInt32BE(index * 4);
    return point > 0x10ffff ? '\uFFFD' : String.fromCodePoint(point);
  }).join('');
}

function systemReason(error: unknown): string {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (code === 'EISDIR') return 'it is a directory';
  return errno ? getSystemErrorMessage(errno) : messageOf(error);
}
