import { messageOf } from '../../model/errors.ts';

/** One end that a connection must reach. */
export interface Hop {
  readonly role: 'server' | 'proxy';
  /** Without a proxy's user and password. */
  readonly address: string;
  /** The kubeconfig key that says whom to trust there. */
  readonly authority: string;
}

/** Says on which hop a connection failed, and why. It has no `code`, on some of which undici connects for ever. */
export class HopError extends Error {
  override name = 'HopError';
  readonly hop: Hop;

  constructor(hop: Hop, problem: string, options?: ErrorOptions) {
    super(`the ${hop.role} ${hop.address} ${problem}`, options);
    this.hop = hop;
  }
}

/** The code of the system's or the library's error, also from inside a `HopError`. */
export function codeOf(error: unknown): string {
  if (error instanceof HopError) return codeOf(error.cause);
  return String((error as NodeJS.ErrnoException | undefined)?.code ?? '');
}

/** Keeps the cause's own words, and adds a fix only where its code tells of one. */
export function failedAt(hop: Hop, cause: unknown): HopError {
  if (cause instanceof HopError) return cause;
  const code = codeOf(cause);
  const why = reasonOf(cause);
  const [, what = 'failed', fix] = explanations(hop).find(([codes]) => codes.test(code)) ?? [];
  return new HopError(hop, `${what} (${why})${fix ? `. ${fix}` : ''}`, { cause });
}

function explanations({ role, authority }: Hop): [codes: RegExp, what: string, fix?: string][] {
  const [url, trusted] = role === 'proxy' ? ['proxy-url or HTTPS_PROXY', 'SSL_CERT_FILE'] : ['its URL', authority];
  const canRename = role === 'server' && authority === 'certificate-authority';
  return [
    [/^(ENOTFOUND|EAI_)/, 'has a name that cannot be resolved', `Check ${url}`],
    [/^E(CONNREFUSED|\w+UNREACH|TIMEDOUT|ADDRNOTAVAIL)$/, 'cannot be reached', `Check that the ${role} is up`],
    [/^(ECONNRESET|EPIPE|UND_ERR_SOCKET)$/, 'closed the connection'],
    [/ALERT_(CERTIFICATE_REQUIRED)/, 'requires a client certificate'],
    [/ALERT_\w*(CERTIFICATE|UNKNOWN_CA)/, 'refused the client certificate'],
    [/ALERT_PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL/, 'offers neither TLS 1.2 nor 1.3'],
    [/NO_APPLICATION_PROTOCOL/, 'does not offer HTTP/1.1'],
    [/ALERT_/, 'refused the TLS handshake'],
    [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'does not speak TLS', `Check the scheme and port of ${url}`],
    [/^HPE_/, 'does not speak HTTP', `Check the scheme and port of ${url}`],
    [/ALTNAME/, 'has a certificate for another name', `Check ${url}${canRename ? ', or set tls-server-name' : ''}`],
    [
      /^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/,
      'has a certificate or an authority that is out of date',
      'Check this clock, or renew it',
    ],
    [
      /^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|SELF_SIGNED|^CERT_SIGNATURE/,
      'has a certificate that is not trusted',
      `Put its issuer in ${trusted}`,
    ],
    [/CERT|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH|^UNSPECIFIED$/, 'has a certificate that cannot be accepted'],
  ];
}

function reasonOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join(', ');
  const { library, reason } = (error ?? {}) as { library?: string; reason?: string };
  // OpenSSL's message is a line of its source, and Node's may end in advice on flags that are not ours.
  return (
    (library && reason) ||
    messageOf(error)
      .replace(/; if the root CA .*/s, '')
      .trim()
  );
}
