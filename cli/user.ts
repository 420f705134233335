import { hostname, userInfo } from 'node:os';
import { messageOf, type Store } from '../core/index.ts';
import { warnOnce } from './terminal/output.ts';

/** Who the history says did it. */
export function currentUser(): string {
  return `${userName()}@${hostname()}`;
}

/** The same, with the caller's IAM identity if the store is on AWS. Never rejects. */
export async function identifiedUser({ location }: Pick<Store, 'location'>): Promise<string> {
  if (!location.startsWith('s3://')) return currentUser();
  try {
    const { callerArn } = await import('./deployed/identity.ts');
    return `${currentUser()} as ${await callerArn()}`;
  } catch (error) {
    warnOnce(`The history will lack your IAM identity, since AWS STS did not give it: ${messageOf(error)}`);
    return currentUser();
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an ID that has no name.
    return process.env.USER || `uid ${process.getuid?.()}`;
  }
}
