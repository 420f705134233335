import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';

const CERTIFICATE = /-----BEGIN ((?:TRUSTED |X509 )?CERTIFICATE)-----[^-]*-----END \1-----/g;

export function blocksIn(pem: string): string[] {
  return pem.match(CERTIFICATE) ?? [];
}

/** Skips a damaged certificate as kubectl does. Node would drop all that follow it. */
export function certificatesIn(pem: string): X509Certificate[] {
  return blocksIn(pem).flatMap((block) => {
    try {
      return new X509Certificate(block);
    } catch {
      return [];
    }
  });
}

export interface Fault {
  readonly part: 'certificate' | 'key';
  /** Completes a sentence that starts with the part. */
  readonly problem: string;
}

/** Why a client certificate and its key cannot be used. */
export function faultOfPair(cert: string, key: string): Fault | undefined {
  const chain = certificatesIn(cert);
  if (!chain[0] || chain.length < blocksIn(cert).length) {
    return { part: 'certificate', problem: 'is damaged, or is no certificate. Copy it again, whole' };
  }
  if (/^(-----BEGIN |Proc-Type: 4,)ENCRYPTED/m.test(key)) {
    return { part: 'key', problem: 'is encrypted. Decrypt it with "openssl pkey"' };
  }
  let parsed: KeyObject;
  try {
    parsed = createPrivateKey(key);
  } catch {
    return { part: 'key', problem: 'is damaged, or is no private key. Copy it again, whole' };
  }
  if (chain[0].checkPrivateKey(parsed)) return undefined;
  return chain.some((each) => each.checkPrivateKey(parsed))
    ? { part: 'certificate', problem: "starts with an issuer. Put the client's own certificate first" }
    : { part: 'key', problem: 'is not the key of the certificate. Copy both again' };
}
