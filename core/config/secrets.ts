import { bech32 } from '@scure/base';
import * as z from 'zod';
import { fields, text } from './shapes.ts';

/** The bytes of an X25519 key, and of a post-quantum one. */
const KEY_SIZES: Readonly<Record<string, number>> = { age: 32, age1pq: 1216 };

function isRecipient(written: string): boolean {
  const decoded = written.startsWith('age1') ? bech32.decodeUnsafe(written, false) : undefined;
  return !!decoded && (bech32.fromWordsUnsafe(decoded.words) || []).length === KEY_SIZES[decoded.prefix];
}

const recipient = text.refine(isRecipient, {
  error: ({ input }) =>
    /^AGE-SECRET-KEY-/i.test(String(input))
      ? 'is a private key. Replace that key, and give the public one that "age-keygen -y" prints.'
      : 'is not an age public key, or is mistyped. Give the age1… that "age-keygen -y" prints.',
});

const sealed = fields({ recipients: z.array(recipient).min(1).describe('age public keys. Each can open it alone.') });

export const secrets = z.union(
  [z.boolean(), sealed],
  'must be true or false, without quotes, or { recipients: [age1…] }.',
);
