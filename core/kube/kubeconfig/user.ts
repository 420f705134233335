import { dirname } from 'node:path';
import { messageOf } from '../../model/errors.ts';
import { absolutePath } from '../../model/input/path.ts';
import { checkToken } from '../auth/access.ts';
import { type ExecCredentials, type Patience, runPlugin } from '../auth/exec.ts';
import { oidcProvider } from '../auth/oidc.ts';
import { faultOfPair } from '../http/certificates.ts';
import { readAuthority, readNamedFile, readPem, trustedFile } from './files.ts';
import type { Entry } from './load.ts';
import type { AuthInfo } from './schema.ts';

/** Tokens and certificates in files are rotated in place, as in a pod. */
const REREAD_AFTER = 60_000;

/** Checks a user at once, and returns the way to get its credentials. `cluster` is for a plugin that asks. */
export function credentialsOf(
  user: Entry<AuthInfo>,
  cluster: object,
  patience: Patience,
): (refused: boolean) => Promise<ExecCredentials> {
  const { exec, 'auth-provider': provider, username } = user.value;
  const written = writtenCredentials(user);

  if (provider) {
    const file = trustedFile(user, 'auth-provider');
    const { config } = provider;
    // Only here does kubectl take both forms, and then the data wins.
    const value = config['idp-certificate-authority-data']
      ? { ...config, 'idp-certificate-authority': undefined }
      : config;
    const problem = (key: string, message: string) => user.problem('auth-provider', `config.${key} ${message}`);
    const ca = readAuthority({ ...user, value, problem }, 'idp-certificate-authority');
    const login = oidcProvider({ settings: config, file, name: user.name, ca }, patience);
    return async (refused) => ({ ...written, ...checked(await login(refused)) });
  }
  if (exec) {
    const directory = dirname(trustedFile(user, 'exec'));
    const command = /[/\\]/.test(exec.command) ? absolutePath(exec.command, directory) : exec.command;
    // As with kubectl, a plugin runs only for a user that has nothing else.
    if (!written.token && !written.cert && !username) {
      return async () => checked(await runPlugin({ ...exec, command }, cluster, patience));
    }
  }
  return async () => ({ ...writtenCredentials(user), expires: Date.now() + REREAD_AFTER });
}

/** client-node knows `as`, and none of the keys that go with it. */
export function impersonationHeaders(user: Entry<AuthInfo>): Record<string, string | string[]> {
  const { as: name, 'as-uid': uid, 'as-groups': groups = [], 'as-user-extra': extra = {} } = user.value;
  const headers: Record<string, string | string[]> = {};
  if (uid) headers['impersonate-uid'] = asHeader(uid);
  if (groups.length > 0) headers['impersonate-group'] = groups.map(asHeader);
  for (const [key, values] of Object.entries(extra))
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values.map(asHeader);
  if (!name && Object.keys(headers).length > 0) throw user.problem('as', 'is missing. The other as- keys need it.');
  return headers;
}

/** Node writes a header as Latin-1 and a server reads it as UTF-8, which would make "josé" someone else. */
export function asHeader(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function checked({ token, ...rest }: ExecCredentials): ExecCredentials {
  return { ...rest, token: token && checkToken(token) };
}

function writtenCredentials(user: Entry<AuthInfo>): ExecCredentials {
  const cert = readPem(user, 'client-certificate');
  const key = readPem(user, 'client-key');
  const token = writtenToken(user);
  if (!cert) {
    const { username, exec, 'auth-provider': provider } = user.value;
    const isOnlyKey = key && !(token || username || exec || provider);
    if (isOnlyKey) throw user.problem('client-certificate', 'is missing. The client key needs it.');
    return { token };
  }
  if (!key) throw user.problem('client-key', 'is missing. The client certificate needs it.');
  const fault = faultOfPair(cert, key);
  if (fault) throw user.problem(`client-${fault.part}`, `${fault.problem}.`);
  return { cert, key, token };
}

function writtenToken(user: Entry<AuthInfo>): string | undefined {
  const { tokenFile, username } = user.value;
  const token = tokenFile ? readTokenFile(user, tokenFile) : user.value.token;
  if (token === undefined) return undefined;
  if (username) throw user.problem('username', 'cannot be given with a token. Keep one of them.');
  try {
    return checkToken(token);
  } catch (error) {
    throw user.problem(tokenFile ? 'tokenFile' : 'token', `is unusable: ${messageOf(error)}. Copy it again.`);
  }
}

/** As with kubectl, a token beside `tokenFile` stands in while the file cannot be read. */
function readTokenFile(user: Entry<AuthInfo>, path: string): string {
  try {
    return readNamedFile(user, 'tokenFile', path);
  } catch (error) {
    if (user.file && user.value.token) return user.value.token;
    throw error;
  }
}
