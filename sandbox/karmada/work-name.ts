const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

/** The name that Karmada gives the Work of an object: its name, and the FNV-32a hash of its namespace, name and kind. */
export function workNameOf(kind: string, namespace: string | undefined, name: string): string {
  const plain = name.toLowerCase().replaceAll(':', '.');
  let hash = 2166136261n;
  for (const byte of Buffer.from(`${namespace ? `${namespace}-` : ''}${plain}-${kind.toLowerCase()}`)) {
    hash = BigInt.asUintN(32, (hash ^ BigInt(byte)) * 16777619n);
  }
  return `${plain}-${[...Buffer.from(String(hash))].map((code) => ALPHABET[code % ALPHABET.length]).join('')}`;
}
