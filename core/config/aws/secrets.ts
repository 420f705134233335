import { awsSession } from '../../model/aws-session.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { decodeText } from '../../model/input/text.ts';

/** The text of a secret, given by name or ARN. Without a staging label, the current one. */
export async function readSecret(id: string, abortSignal: AbortSignal, stage?: 'AWSPREVIOUS'): Promise<string> {
  // The AWS SDK is slow to load, so only those who need it wait for it.
  const { GetSecretValueCommand, ResourceNotFoundException, SecretsManagerClient } = await import('./secrets-sdk.ts');
  const client = new SecretsManagerClient({
    ...awsSession,
    ...(id.startsWith('arn:') && { region: id.split(':')[3] }),
  });
  try {
    const secret = await client.send(new GetSecretValueCommand({ SecretId: id, VersionStage: stage }), { abortSignal });
    return decodeText(Buffer.from(secret.SecretString ?? secret.SecretBinary ?? ''));
  } catch (cause) {
    if (cause instanceof ResourceNotFoundException) {
      throw new UsageError(`secret ${id}: does not exist or has no value. Check its name and the AWS region.`);
    }
    throw new Error(`cannot read secret ${id}: ${messageOf(cause)}`, { cause });
  } finally {
    client.destroy();
  }
}
