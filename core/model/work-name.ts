// Karmada names a Work after the object that it carries. That tells its own copy from a clone that has the same marks.

const FNV = { offset: 0x811c9dc5, prime: 0x01000193 };

/** What each decimal digit of the hash is written as. */
const DIGITS = '456789bcdf';

const HASH_SUFFIX = new RegExp(`-[${DIGITS}]{7,10}$`);

/** The name of the Work that carries this object, on any member. */
export function workNameOf(kind: string, namespace: string | undefined, name: string): string {
  const stem = name.replaceAll(':', '.').toLowerCase();
  const hashed = Buffer.from([namespace || [], stem, kind].flat().join('-').toLowerCase());
  const hash = hashed.reduce((sum, byte) => Math.imul(sum ^ byte, FNV.prime) >>> 0, FNV.offset);
  return `${stem}-${String(hash).replace(/\d/g, (digit) => DIGITS.charAt(Number(digit)))}`;
}

/** True if Karmada derived this Work's name from some other object. A name in another form says nothing either way. */
export const isWorkOfAnother = (work: string, kind: string, namespace: string | undefined, name: string): boolean =>
  HASH_SUFFIX.test(work) && work !== workNameOf(kind, namespace, name);
