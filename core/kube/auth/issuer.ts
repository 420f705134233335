import type { CustomFetchOptions } from 'openid-client';
import { messageOf } from '../../model/errors.ts';
import { textAt } from '../../model/json.ts';
import { dispatcherFor } from '../http/dispatcher.ts';
import { type Answer, exchange } from '../http/exchange.ts';
import { explainFailure } from '../http/hints.ts';
import { proxyFor } from '../http/proxy.ts';
import type { OidcSettings } from '../kubeconfig/schema.ts';
import type { Patience } from './exec.ts';

const MOST_REDIRECTS = 5;

/** Trades a refresh token for new tokens at an OIDC issuer, whose certificate `ca` vouches for. */
export async function redeem(refreshToken: string, settings: OidcSettings, ca: string | undefined, patience: Patience) {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret } = settings;
  const oidc = await import('openid-client');
  // The library's errors hold the replies, and so the tokens. Messages are made from these two instead.
  let last: Answer | undefined;
  let failure: unknown;
  const fetch = async (url: string, request: CustomFetchOptions) => {
    last = await send(new URL(url), request, ca, patience).catch((error: unknown) => {
      failure = error;
      throw error;
    });
    return Response.json(last.body ?? null, { status: last.status });
  };
  const fail = (problem: string) =>
    new Error(`the OIDC issuer ${issuer} ${failure ? `gave no answer: ${messageOf(failure)}` : problem}`);

  const metadata = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const options = {
    [oidc.customFetch]: fetch,
    execute: issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [],
  };
  // An issuer takes the client's secret in the form or in a header, and kubectl tries both.
  for (const login of secret ? [oidc.ClientSecretPost(secret), oidc.ClientSecretBasic(secret)] : [oidc.None()]) {
    const client = await oidc.discovery(metadata, id, undefined, login, options).catch(() => undefined);
    if (!client) throw fail(`names no token endpoint (${last?.status}). Check idp-issuer-url`);
    // The old refresh token is spent by now, so the new one is kept even if the library doubts the id-token's claims.
    // As with kubectl, the API server judges those.
    await oidc.refreshTokenGrant(client, refreshToken).catch(() => undefined);
    const idToken = textAt(last?.body, 'id_token');
    if (idToken) return { idToken, refreshToken: textAt(last?.body, 'refresh_token') };
    if (failure || ![400, 401, 403].includes(last?.status ?? 0) || codeOf(last) === 'invalid_grant') break;
  }
  throw fail(`gave no new id-token (${[last?.status, codeOf(last)].join(' ').trim()}). ${fixFor(last)}`);
}

/** Only the code of a refusal is shown, since its description may quote the token. */
const codeOf = (answer: Answer | undefined) => textAt(answer?.body, 'error')?.match(/^[a-z_]{1,40}$/)?.[0];

function fixFor(answer: Answer | undefined): string {
  if (!answer || answer.status >= 500 || answer.status === 429) return 'Try again later';
  return codeOf(answer)?.endsWith('_client') ? 'Check client-id and client-secret' : 'Log in again';
}

/** Over our own connections, so that an issuer is trusted and proxied on the same terms as a cluster. */
async function send(
  url: URL,
  request: CustomFetchOptions,
  ca: string | undefined,
  patience: Patience,
  redirects = 0,
): Promise<Answer> {
  const { origin, pathname, search, protocol } = url;
  const route = { origin, tls: { ca }, proxy: proxyFor(url), authority: 'idp-certificate-authority' };
  const dispatcher = dispatcherFor(route, 1, patience.timeout);
  const { method, headers, body } = request;
  const sent = { origin, path: pathname + search, method, headers, body: body?.toString() };
  const answer = await exchange(dispatcher, sent, patience.timeout, patience.signal)
    .catch((error: unknown) => Promise.reject(explainFailure(route, error)))
    .finally(() => dispatcher.destroy());
  const next =
    method === 'GET' && redirects < MOST_REDIRECTS && answer.location && URL.parse(answer.location, url.href);
  return next && ['https:', protocol].includes(next.protocol)
    ? send(next, request, ca, patience, redirects + 1)
    : answer;
}
