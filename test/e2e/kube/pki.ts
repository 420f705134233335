import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const KEYS = {
  ec: ['ec', { namedCurve: 'P-256' }],
  rsa: ['rsa', { modulusLength: 2048 }],
  rsa1024: ['rsa', { modulusLength: 1024 }],
  ed25519: ['ed25519', {}],
};

export const AUTHORITY = ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign'];
export const LOOPBACK = ['subjectAltName=IP:127.0.0.1,IP:::1,DNS:localhost'];

/** Makes certificates with the `openssl` program. One without `by` signs itself, and one with `days: -1` has expired. */
export function pkiIn(directory: string) {
  function save(text: string | Buffer) {
    const file = join(directory, randomUUID());
    writeFileSync(file, text);
    return file;
  }
  const openssl = (args: string[], input?: string) =>
    execFileSync('openssl', args, { input, encoding: 'utf8', stdio: 'pipe' });

  function issue(subject: string, extensions: string[], { by, type = 'ec', days = 2 } = {}) {
    const { privateKey } = generateKeyPairSync(...KEYS[type]);
    const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
    const keyFile = save(key);
    const request = openssl(['req', '-new', '-key', keyFile, '-subj', subject]);
    const signer = by ? ['-CA', by.certFile, '-CAkey', by.keyFile] : ['-key', keyFile];
    const extfile = save(extensions.join('\n'));
    const cert = openssl(['x509', '-req', '-days', String(days), '-extfile', extfile, ...signer], request);
    return { cert, key, privateKey, keyFile, certFile: save(cert) };
  }
  return { issue, save };
}
