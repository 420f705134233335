import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { awsSession } from '../../core/index.ts';

/** Whoever waits for this is in a hurry, and goes on without it. */
const TIMEOUT = 3_000;

/** The ARN of the credentials that this process uses. Asking needs no IAM permission. */
export async function callerArn(): Promise<string> {
  const client = new STSClient({ ...awsSession, maxAttempts: 2 });
  try {
    const { Arn } = await client.send(new GetCallerIdentityCommand(), { abortSignal: AbortSignal.timeout(TIMEOUT) });
    if (!Arn) throw new Error('its reply has no ARN');
    return Arn;
  } finally {
    client.destroy();
  }
}
