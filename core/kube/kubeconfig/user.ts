import { dirname } from 'node:path';
import { createSecureContext } from 'node:tls';
import { absolutePath } from '../../config/path.ts';
import { messageOf } from '../../model/errors.ts';
import { bearer } from '../auth/access.ts';
import { type Credentials, type Patience, runPlugin } from '../auth/exec.ts';
import { oidcProvider } from '../auth/oidc.ts';
import { readNamedFile, readPem, trustedFile } from './files.ts';
import type { Entry } from './load.ts';
import type { User } from './schema.ts';

export interface Identity extends Omit<Credentials, 'token'> {
  readonly authorization?: string | undefined;
}

/** Tokens and certificates in files are rotated in place, as in a pod. */
const REREAD_AFTER = 60_000;

/** Checks a user at once, and returns the way to get its credentials. `cluster` is for a plugin that asks. */
export function identify(
  user: Entry<User>,
  cluster: object,
  patience: Patience,
): (refused: boolean) => Promise<Identity> {
  const { exec, 'auth-provider': provider } = user.value;
  const written = writtenIdentity(user);

  if (provider) {
    const file = trustedFile(user, 'auth-provider');
    const ca = readPem({ ...user, value: provider.config }, 'idp-certificate-authority');
    const login = oidcProvider(provider.config, file, ca, patience);
    return async (refused) => ({ ...written, ...identityOf(await login(refused)) });
  }
  if (exec) {
    const directory = dirname(trustedFile(user, 'exec'));
    const command = /[/\\]/.test(exec.command) ? absolutePath(exec.command, directory) : exec.command;
    // As with kubectl, a plugin runs only for a user that has nothing else.
    if (!written.authorization && !written.cert) {
      return async () => identityOf(await runPlugin({ ...exec, command }, cluster, patience));
    }
  }
  return async () => ({ ...writtenIdentity(user), expires: Date.now() + REREAD_AFTER });
}

export function impersonationHeaders(user: Entry<User>): Record<string, string | string[]> {
  const { as: name, 'as-uid': uid, 'as-groups': groups = [], 'as-user-extra': extra = {} } = user.value;
  const headers: Record<string, string | string[]> = {};
  if (uid) headers['impersonate-uid'] = uid;
  if (groups.length > 0) headers['impersonate-group'] = groups;
  for (const [key, values] of Object.entries(extra)) headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  if (name) headers['impersonate-user'] = name;
  else if (Object.keys(headers).length > 0) throw user.problem('as', 'is missing. The other as- keys need it.');
  return headers;
}

function identityOf({ token, ...rest }: Credentials): Identity {
  return { ...rest, authorization: token && bearer(token) };
}

function writtenIdentity(user: Entry<User>): Identity {
  const cert = readPem(user, 'client-certificate');
  const key = readPem(user, 'client-key');
  if (cert && !key) throw user.problem('client-key', 'is missing. The client certificate needs it.');
  if (key && !cert) throw user.problem('client-certificate', 'is missing. The client key needs it.');
  try {
    if (cert) createSecureContext({ cert, key });
  } catch {
    throw user.problem('client-key', 'is damaged, encrypted, or not the key of the certificate. Copy both again.');
  }
  return { cert, key, authorization: writtenAuthorization(user) };
}

function writtenAuthorization(user: Entry<User>): string | undefined {
  const { tokenFile, username, password = '' } = user.value;
  const token = tokenFile ? readNamedFile(user, 'tokenFile', tokenFile) : user.value.token;
  if (token === undefined) return username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  if (username) throw user.problem('username', 'cannot be given with a token. Keep one of them.');
  try {
    return bearer(token);
  } catch (error) {
    throw user.problem(tokenFile ? 'tokenFile' : 'token', `is unusable: ${messageOf(error)}. Copy it again.`);
  }
}
