import { randomUUID } from 'node:crypto';
import { realpath, rename, writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { readText } from '../../config/text.ts';
import { dispatcherFor } from '../http/dispatcher.ts';
import { type Answer, exchange, parseJson } from '../http/exchange.ts';
import { proxyFor } from '../http/proxy.ts';
import { MOST_MEGABYTES } from '../kubeconfig/load.ts';
import type { OidcSettings } from '../kubeconfig/schema.ts';
import type { Credentials, Patience } from './exec.ts';

const EARLY = 10_000;

const issuerMetadata = z.object({ token_endpoint: z.url() });
const tokens = z.object({ id_token: z.string().min(1), refresh_token: z.string().optional() });
const claims = z.object({ exp: z.number() });

/** kubectl's `oidc` auth-provider, for the user in `file`. `ca` is the issuer's. */
export function oidcProvider(settings: OidcSettings, file: string, ca: string | undefined, patience: Patience) {
  const { 'idp-issuer-url': issuer, 'client-id': clientId, 'client-secret': clientSecret } = settings;
  let { 'id-token': token, 'refresh-token': refreshToken } = settings;

  async function ask(address: string, form?: Record<string, string>): Promise<Answer> {
    const url = new URL(address);
    const dispatcher = dispatcherFor({ origin: url.origin, tls: { ca }, proxy: proxyFor(url) }, 1, patience.timeout);
    const headers: Record<string, string> = { accept: 'application/json' };
    if (form) headers['content-type'] = 'application/x-www-form-urlencoded';
    const body = form && String(new URLSearchParams(form));
    const request = {
      origin: url.origin,
      path: url.pathname + url.search,
      method: form ? 'POST' : 'GET',
      headers,
      body,
    };
    return exchange(dispatcher, request, patience.timeout, patience.signal).finally(() => dispatcher.destroy());
  }

  async function refresh(old: string): Promise<void> {
    const found = await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const endpoint = issuerMetadata.safeParse(found.body).data?.token_endpoint;
    if (!endpoint) throw new Error(`the OIDC issuer ${issuer} names no token endpoint (${found.status})`);

    const client = { client_id: clientId, ...(clientSecret && { client_secret: clientSecret }) };
    const { status, body } = await ask(endpoint, { grant_type: 'refresh_token', refresh_token: old, ...client });
    const fresh = tokens.safeParse(body).data;
    if (!fresh) throw new Error(`the OIDC issuer ${issuer} gave no new id-token (${status}). Log in again`);
    token = fresh.id_token;
    refreshToken = fresh.refresh_token || old;
    if (refreshToken !== old) await replaceInFile(file, old, refreshToken);
  }

  return async (refused: boolean): Promise<Credentials> => {
    const expired = !token || (expiryOf(token) ?? Number.POSITIVE_INFINITY) - EARLY <= Date.now();
    if ((expired || refused) && refreshToken) await refresh(refreshToken);
    else if (expired) throw new Error('the OIDC id-token has expired, and there is no refresh-token. Log in again');
    return { token, expires: expiryOf(token) };
  };
}

function expiryOf(token = ''): number | undefined {
  const payload = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
  const seconds = claims.safeParse(parseJson(payload)).data?.exp;
  return seconds && seconds * 1000;
}

/** An issuer that rotates refresh tokens has just revoked the one in the file, which would lock kubectl out. */
async function replaceInFile(file: string, old: string, fresh: string): Promise<void> {
  const target = await realpath(file);
  const draft = `${target}.${randomUUID()}`;
  const pattern = new RegExp(`(?<=refresh-token["']?\\s*:\\s*["']?)${RegExp.escape(old)}`, 'g');
  const text = readText(target, MOST_MEGABYTES).replace(pattern, () => fresh);
  await writeFile(draft, text, { mode: 0o600, flush: true });
  await rename(draft, target);
}
