import { createInterface } from 'node:readline';
import { getProfileName, parseKnownFiles } from '@smithy/core/config';
import { awsSession, messageOf, UsageError } from '../../core/index.ts';
import { AWS_DEADLINES } from '../../lambda/function/aws.ts';
import { printable } from '../terminal/text.ts';

/** If the AWS profile needs an MFA code, asks for it now, before any request's deadline runs, and for all clients. */
export async function signInWithMfa(): Promise<void> {
  const profile = getProfileName({});
  if (awsSession.credentials || hasKeysInEnvironment() || !(await needsMfa(profile))) return;
  const { fromIni } = await import('@aws-sdk/credential-provider-ini');
  const credentials = fromIni({ profile, mfaCodeProvider: askForCode, clientConfig: AWS_DEADLINES });
  try {
    await credentials();
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    const message = `Cannot sign in to AWS with profile ${profile}: ${messageOf(cause).trim().replace(/\.$/, '')}.`;
    if (!(cause instanceof Error && cause.name === 'AccessDenied')) throw new Error(message, { cause });
    throw new UsageError(`${message} A code works once, so wait for the next and run this again.`);
  }
  awsSession.credentials = credentials;
}

/** As for the SDK, they come before the default profile, and after one that is named. */
function hasKeysInEnvironment(): boolean {
  const { AWS_PROFILE, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = process.env;
  return !AWS_PROFILE && !!AWS_ACCESS_KEY_ID && !!AWS_SECRET_ACCESS_KEY;
}

/** Whether any role on the way to this profile's does. */
async function needsMfa(profile: string): Promise<boolean> {
  const profiles = await parseKnownFiles({});
  const chain = new Set([profile]);
  for (const name of chain) {
    const { role_arn: role, mfa_serial: device, source_profile: source } = profiles[name] ?? {};
    if (role && device) return true;
    if (role && source) chain.add(source);
  }
  return false;
}

async function askForCode(device: string): Promise<string> {
  const { stdin, stderr } = process;
  stderr.write(`MFA code for ${printable(device)}: `);
  const lines = createInterface({ input: stdin, terminal: false });
  const { value: line } = stdin.readableEnded ? { value: undefined } : await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!stdin.isTTY) stderr.write('\n');
  if (line === undefined) {
    throw new UsageError('This AWS profile needs an MFA code. Run this at a terminal, or pipe the code in.');
  }
  // Authenticators show it in two groups.
  const code = line.replace(/\s/g, '');
  if (!/^\d{6}$/.test(code)) throw new UsageError('An MFA code is six digits. Run this again.');
  return code;
}
