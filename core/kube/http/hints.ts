import type { Access, Route } from '../auth/access.ts';
import { certificatesIn } from './certificates.ts';
import { hopOf } from './connector.ts';
import type { Answer } from './exchange.ts';
import { codeOf, failedAt, HopError } from './hop-error.ts';

/** Names the hop of an error on an open connection. Over TLS 1.3, that is where a client certificate is refused. */
export function explainFailure(route: Route, error: unknown): unknown {
  if (error instanceof HopError || !/^(ERR_SSL_|HPE_|ECONNRESET|EPIPE|UND_ERR_SOCKET)/.test(codeOf(error)))
    return error;
  return failedAt(hopOf(new URL(route.origin), 'server', route), error);
}

/** What the way a request was sent says about its refusal. */
export function hintFor({ route, headers }: Access, { status, location }: Answer): string | undefined {
  if (location) {
    const target = URL.parse(location, route.origin);
    // Its query may hold a token.
    return `The server redirects to ${target ? target.origin + target.pathname : 'no URL'}. Check the server's URL.`;
  }
  if (status === 407) return "The proxy refused the credentials. Check the user and password in the proxy's URL.";
  if (status === 400 && route.origin.startsWith('http:')) return "Check whether the server's URL should be https.";
  if (status !== 401 || headers.authorization) return undefined;

  const chain = certificatesIn(route.tls.cert ?? '');
  if (chain.length === 0) return "No credentials were sent. Check the context's user.";
  const now = new Date();
  const expired = chain.find(({ validToDate }) => validToDate < now)?.validToDate;
  if (expired) return `The client certificate expired at ${expired.toISOString()}. Renew it.`;
  const early = chain.find(({ validFromDate }) => validFromDate > now)?.validFromDate;
  if (early) return `The client certificate is not valid before ${early.toISOString()}. Check the clocks.`;
  return 'The server refused the client certificate. Check its issuer, and that any intermediates follow it.';
}
