import { randomUUID } from 'node:crypto';
import { realpath, rename, writeFile } from 'node:fs/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import * as z from 'zod';
import { messageOf } from '../../model/errors.ts';
import { readText } from '../../model/input/text.ts';
import { parseJson } from '../http/exchange.ts';
import { MOST_MEGABYTES, rereadUser } from '../kubeconfig/load.ts';
import type { OidcSettings } from '../kubeconfig/schema.ts';
import type { ExecCredentials, Patience } from './exec.ts';
import { redeem } from './issuer.ts';

const EARLY = 10_000;

const claims = z.object({ exp: z.number() });

export interface OidcUser {
  readonly settings: OidcSettings;
  readonly file: string;
  readonly name: string;
  /** The issuer's. */
  readonly ca: string | undefined;
}

/** One login. An issuer that rotates refresh tokens takes each once, and may end the login when one comes twice. */
interface Login {
  idToken: string | undefined;
  refreshToken: string | undefined;
  readonly files: Set<string>;
  readonly inTurn: LimitFunction;
}

/** By every refresh token that a login has had, so that its contexts find it whenever they were read. */
const logins = new Map<string, Login>();

/** kubectl's `oidc` auth-provider. client-node's neither shares nor saves a rotated token, and ignores proxies. */
export function oidcProvider({ settings, file, name, ca }: OidcUser, patience: Patience) {
  const keyOf = (token?: string) => JSON.stringify([settings['idp-issuer-url'], settings['client-id'], token]);
  const { 'id-token': idToken, 'refresh-token': refreshToken } = settings;
  const login = logins.get(keyOf(refreshToken)) ?? { idToken, refreshToken, files: new Set(), inTurn: pLimit(1) };
  if (refreshToken) logins.set(keyOf(refreshToken), login);
  login.files.add(file);
  let given: string | undefined;

  /** kubectl may have spent our refresh token since the file was read. */
  function adoptSaved(): void {
    const saved = savedSettings(file, name);
    const token = saved?.['refresh-token'];
    if (!token || logins.has(keyOf(token))) return;
    if (saved['idp-issuer-url'] !== settings['idp-issuer-url'] || saved['client-id'] !== settings['client-id']) return;
    login.refreshToken = token;
    logins.set(keyOf(token), login);
  }

  async function refresh(old: string): Promise<void> {
    const { idToken, refreshToken: fresh } = await redeem(old, settings, ca, patience);
    login.idToken = idToken;
    if (!fresh || fresh === old) return;
    login.refreshToken = fresh;
    logins.set(keyOf(fresh), login);
    for (const each of login.files) await saving(() => replaceInFile(each, old, fresh));
  }

  return (refused: boolean): Promise<ExecCredentials> =>
    login.inTurn(async () => {
      const expired = !login.idToken || (expiryOf(login.idToken) ?? Number.POSITIVE_INFINITY) - EARLY <= Date.now();
      if (expired || (refused && login.idToken === given)) {
        adoptSaved();
        if (login.refreshToken) await refresh(login.refreshToken);
        else if (expired) throw new Error('the OIDC id-token has expired, and there is no refresh-token. Log in again');
      }
      given = login.idToken;
      return { token: given, expires: expiryOf(given) };
    });
}

/** A file that has gone or changed beyond reading leaves the tokens at hand as good as they were. */
function savedSettings(file: string, name: string): OidcSettings | undefined {
  try {
    return rereadUser(file, name)['auth-provider']?.config;
  } catch {
    return undefined;
  }
}

function expiryOf(token = ''): number | undefined {
  const payload = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
  const seconds = claims.safeParse(parseJson(payload)).data?.exp;
  return seconds && seconds * 1000;
}

/** Two logins may be saved in one file. */
const saving = pLimit(1);

/** An issuer that rotates refresh tokens has just revoked the one in the file, which would lock kubectl out. */
async function replaceInFile(file: string, old: string, fresh: string): Promise<void> {
  try {
    const target = await realpath(file);
    const draft = `${target}.${randomUUID()}`;
    const pattern = new RegExp(`(?<=refresh-token["']?\\s*:\\s*["']?)${RegExp.escape(old)}(?![^\\s"',}])`, 'g');
    const text = readText(target, MOST_MEGABYTES).replace(pattern, () => fresh);
    await writeFile(draft, text, { mode: 0o600, flush: true });
    await rename(draft, target);
  } catch (cause) {
    throw new Error(`the new OIDC refresh-token cannot be saved in ${file}: ${messageOf(cause)}`, { cause });
  }
}
