import { dirname } from 'node:path';
import { messageOf } from '../../model/errors.ts';
import { absolutePath } from '../../model/input/path.ts';
import { decodeText, readText } from '../../model/input/text.ts';
import { certificatesIn } from '../http/certificates.ts';
import { type Entry, MOST_MEGABYTES } from './load.ts';

/** The file that holds `entry`. Whoever can write a secret must not thereby read our files or run commands. */
export function trustedFile(entry: Entry<unknown>, key: string): string {
  if (entry.file) return entry.file;
  throw entry.problem(key, 'is not allowed in a kubeconfig from a secret. Embed a token, or data in the -data keys.');
}

/** Reads the file that `key` names, relative to its kubeconfig. */
export function readNamedFile(entry: Entry<unknown>, key: string, path: string): string {
  const directory = dirname(trustedFile(entry, key));
  try {
    return readText(absolutePath(path, directory), MOST_MEGABYTES);
  } catch (error) {
    throw entry.problem(key, `names ${messageOf(error)}`);
  }
}

/** The PEM text that stands in base64 under `<key>-data`, or in the file that `key` names. */
export function readPem<Key extends string>(
  entry: Entry<Partial<Record<NoInfer<Key | `${Key}-data`>, string | undefined>>>,
  key: Key,
): string | undefined {
  const path: string | undefined = entry.value[key];
  const data: string | undefined = entry.value[`${key}-data`];
  if (path && data) throw entry.problem(key, `cannot be given with ${key}-data. Keep one of them.`);
  const pem = path ? readNamedFile(entry, key, path) : data && decodeText(Buffer.from(data, 'base64'));
  if (pem === undefined || /-----BEGIN .*-----END /s.test(pem)) return pem;
  throw path
    ? entry.problem(key, 'names a file that is not PEM. Check the path.')
    : entry.problem(`${key}-data`, 'is not a PEM file in base64. Copy it again, whole.');
}

/** As `readPem`, for a bundle that must hold a certificate. */
export function readAuthority<Key extends string>(
  entry: Entry<Partial<Record<NoInfer<Key | `${Key}-data`>, string | undefined>>>,
  key: Key,
): string | undefined {
  const pem = readPem<Key>(entry, key);
  if (pem === undefined || certificatesIn(pem).length > 0) return pem;
  throw entry.problem(entry.value[key] ? key : `${key}-data`, 'holds no readable certificate. Copy it again, whole.');
}
