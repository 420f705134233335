import * as z from 'zod';
import { messageOf } from '../../model/errors.ts';
import { dispatcherFor } from '../http/dispatcher.ts';
import { type Answer, exchange } from '../http/exchange.ts';
import { explainFailure } from '../http/hints.ts';
import { proxyFor } from '../http/proxy.ts';
import type { OidcSettings } from '../kubeconfig/schema.ts';
import type { Patience } from './exec.ts';

const MOST_REDIRECTS = 5;

const issuerMetadata = z.object({ token_endpoint: z.url() });
const tokens = z.object({ id_token: z.string().min(1), refresh_token: z.string().nullish() });
/** Only its code is shown, since a description may quote the token. */
const refusal = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) });

interface Post {
  readonly form: Record<string, string>;
  readonly authorization?: string;
}

/** Trades a refresh token for new tokens at an OIDC issuer, whose certificate `ca` vouches for. */
export async function redeem(refreshToken: string, settings: OidcSettings, ca: string | undefined, patience: Patience) {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret } = settings;
  const fail = (problem: string, cause?: unknown) => new Error(`the OIDC issuer ${issuer} ${problem}`, { cause });
  const ask = (url: URL, post?: Post) =>
    send(url, post, ca, patience).catch((cause) => {
      throw fail(`gave no answer: ${messageOf(cause)}`, cause);
    });

  let url = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  let found = await ask(url);
  for (let redirects = 0; found.location && redirects < MOST_REDIRECTS; redirects++) {
    const next = URL.parse(found.location, url.href);
    if (next?.protocol !== 'https:' && next?.protocol !== url.protocol) break;
    url = next;
    found = await ask(url);
  }
  const endpoint = issuerMetadata.safeParse(found.body).data?.token_endpoint;
  if (!endpoint) throw fail(`names no token endpoint (${found.status}). Check idp-issuer-url`);

  const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
  const form = { ...grant, client_id: id, ...(secret && { client_secret: secret }) };
  let answer = await ask(new URL(endpoint), { form });
  // An issuer takes the client's secret in the form or in a header, and kubectl tries both.
  if ([400, 401, 403].includes(answer.status) && codeOf(answer) !== 'invalid_grant') {
    const authorization = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? '')}`)}`;
    answer = await ask(new URL(endpoint), { form: grant, authorization });
  }
  const fresh = tokens.safeParse(answer.body).data;
  if (fresh) return fresh;
  throw fail(`gave no new id-token (${[answer.status, codeOf(answer)].join(' ').trim()}). ${fixFor(answer)}`);
}

function codeOf({ body }: Answer): string | undefined {
  return refusal.safeParse(body).data?.error;
}

function fixFor(answer: Answer): string {
  if (answer.status >= 500 || answer.status === 429) return 'Try again later';
  return codeOf(answer)?.endsWith('_client') ? 'Check client-id and client-secret' : 'Log in again';
}

async function send(url: URL, post: Post | undefined, ca: string | undefined, { timeout, signal }: Patience) {
  const route = { origin: url.origin, tls: { ca }, proxy: proxyFor(url), authority: 'idp-certificate-authority' };
  const dispatcher = dispatcherFor(route, 1, timeout);
  const request = {
    origin: url.origin,
    path: url.pathname + url.search,
    method: post ? 'POST' : 'GET',
    headers: {
      accept: 'application/json',
      ...(post && { 'content-type': 'application/x-www-form-urlencoded', authorization: post.authorization }),
    },
    body: post && String(new URLSearchParams(post.form)),
  };
  try {
    return await exchange(dispatcher, request, timeout, signal);
  } catch (error) {
    throw explainFailure(route, error);
  } finally {
    await dispatcher.destroy();
  }
}
