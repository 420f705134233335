import * as z from 'zod';
import { UsageError } from '../model/errors.ts';
import { parseExactly } from '../model/json.ts';
import type { KubeObject } from '../model/kubernetes.ts';

export const sealedSchema = z.object({
  recipients: z.array(z.string()),
  /** The whole object as JSON, in an armored age file. */
  age: z.string(),
});

export type Sealed = z.infer<typeof sealedSchema>;

/** Only those who seal wait for the library to load. */
const library = () => import('age-encryption');

export async function seal(object: KubeObject, recipients: readonly string[]): Promise<Sealed> {
  const { Encrypter, armor } = await library();
  const encrypter = new Encrypter();
  for (const recipient of recipients) encrypter.addRecipient(recipient);
  return { recipients: [...recipients], age: armor.encode(await encrypter.encrypt(JSON.stringify(object))) };
}

/** What `age-keygen` writes. `name` is what messages call it. */
export interface IdentityFile {
  readonly name: string;
  readonly text: string;
}

export interface Keyring {
  /** The public keys of its identities. */
  readonly recipients: readonly string[];
  /** Undefined if it is damaged, or sealed for someone else. */
  open(sealed: Sealed): Promise<KubeObject | undefined>;
}

/** No message quotes a file, which holds private keys. */
export async function keyringOf(files: readonly IdentityFile[]): Promise<Keyring> {
  const { Decrypter, armor, identityToRecipient } = await library();
  const decrypter = new Decrypter();
  const recipients: string[] = [];
  for (const { name, text } of files) {
    if (/^(age-encryption\.org\/|-----BEGIN AGE )/.test(text)) {
      throw new UsageError(`${name} is itself encrypted. Give --identity <(age -d ${name}).`);
    }
    const lines = text.split('\n').map((line) => line.trim());
    const keys = lines.filter((line) => line !== '' && !line.startsWith('#'));
    if (keys.length === 0) throw new UsageError(`${name} holds no key. Give the file that age-keygen wrote.`);
    for (const key of keys) {
      try {
        decrypter.addIdentity(key);
        recipients.push(await identityToRecipient(key));
      } catch {
        const what = key.startsWith('age1') ? 'a public key' : 'not an age private key (AGE-SECRET-KEY-…)';
        throw new UsageError(`${name}:${lines.indexOf(key) + 1} is ${what}. Give the file that age-keygen wrote.`);
      }
    }
  }
  return {
    recipients,
    async open({ age }) {
      try {
        return parseExactly(await decrypter.decrypt(armor.decode(age), 'text')) as KubeObject;
      } catch {
        return undefined;
      }
    },
  };
}
