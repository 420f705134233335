import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isIP } from 'node:net';
import { delimiter, join } from 'node:path';
import {
  type ConnectionOptions,
  checkServerIdentity,
  createSecureContext,
  DEFAULT_CIPHERS,
  getCACertificates,
  type PeerCertificate,
  type SecureContext,
} from 'node:tls';
import type { Route } from '../auth/access.ts';
import { blocksIn, certificatesIn } from './certificates.ts';
import { withoutBrackets } from './proxy.ts';

/** Where Linux distributions keep their roots: Debian's way, Red Hat's, SUSE's and Alpine's. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** kubectl takes RSA keys of 1,024 bits, which Node's own level refuses. Both refuse SHA-1. */
const CIPHERS = `${DEFAULT_CIPHERS}:@SECLEVEL=1`;

/**
 * The ways to verify one hop, to be tried in turn while a signature fails. Of several authorities with one name OpenSSL
 * tries only the first, unless the certificate says which key signed it. kubectl tries each.
 */
export function trustOf(tls: Route['tls'], host: string, hop: 'server' | 'proxy'): ConnectionOptions[] {
  const known = built.get(tls) ?? new Map<string, ConnectionOptions[]>();
  const trust = known.get(`${hop} ${host}`) ?? build(tls, host, hop);
  built.set(tls, known.set(`${hop} ${host}`, trust));
  return trust;
}

/** Each member behind Karmada has a pool of its own, and each context would hold all of the system's roots again. */
const built = new WeakMap<Route['tls'], Map<string, ConnectionOptions[]>>();

function build(tls: Route['tls'], host: string, hop: 'server' | 'proxy'): ConnectionOptions[] {
  const { cert, key, rejectUnauthorized = true } = tls;
  const own = certificatesIn(tls.ca ?? '');
  const roots = rejectUnauthorized && (!tls.ca || hop === 'proxy') ? systemRoots() : [];
  const namesakes = own.filter((one) => own.some((other) => other !== one && other.subject === one.subject));
  // kubectl holds a proxy to the server's settings, tls-server-name included. Its own name and the roots do as well.
  const names = (hop === 'proxy' ? [host, tls.servername || host] : [tls.servername || host]).map(bareHost);
  const [name = host] = names;

  return [[...own, ...roots], ...namesakes.map((one) => [one])].map((ca) => ({
    secureContext: contextOf(ca, cert, key),
    rejectUnauthorized,
    ...(!isIP(name) && { servername: name }),
    ALPNProtocols: ['http/1.1'],
    checkServerIdentity: (_, peer) => (names.some((each) => !mismatch(each, peer)) ? undefined : mismatch(name, peer)),
  }));
}

function bareHost(host: string): string {
  return withoutBrackets(host).replace(/\.$/, '');
}

function mismatch(name: string, peer: PeerCertificate): Error | undefined {
  // Node's check of an IPv6 address fails in some releases.
  if (isIP(name) && new X509Certificate(peer.raw).checkIP(name)) return undefined;
  const error = checkServerIdentity(name, peer);
  const names = peer.subjectaltname ?? `CN=${peer.subject?.CN}`;
  return error && Object.assign(error, { message: `it is for ${names}, not for ${name}` });
}

function contextOf(ca: readonly X509Certificate[], cert?: string, key?: string): SecureContext {
  // As for kubectl, whatever is in `ca` is trusted, be it an intermediate or the server's own certificate.
  return createSecureContext({ ca: ca.map(String), allowPartialTrustChain: true, cert, key, ciphers: CIPHERS });
}

let system: { readonly from: string; readonly roots: X509Certificate[] } | undefined;

/** Node's roots, the system's, and those of SSL_CERT_FILE and SSL_CERT_DIR. */
function systemRoots(): X509Certificate[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: directories = '/etc/ssl/certs' } = process.env;
  const from = JSON.stringify([file, directories]);
  if (system?.from !== from) {
    const files = [...(file ? [file] : SYSTEM_BUNDLES), ...directories.split(delimiter).flatMap(filesIn)];
    // Elsewhere the roots are in a store of the operating system.
    const stored = process.platform === 'linux' ? [] : getCACertificates('system');
    const blocks = [...getCACertificates('default'), ...stored, ...files.map(readIfPossible)].flatMap(blocksIn);
    const distinct = new Map(blocks.map((block) => [block.replace(/\s/g, ''), block]));
    system = { from, roots: [...distinct.values()].flatMap(certificatesIn) };
  }
  return system.roots;
}

function filesIn(directory: string): string[] {
  try {
    return readdirSync(directory).map((name) => join(directory, name));
  } catch {
    return [];
  }
}

function readIfPossible(file: string): string {
  try {
    return statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}
