import { messageOf, UsageError } from '../../model/errors.ts';
import { decodeText } from '../../model/input/text.ts';

/** The current text of a secret, given by name or ARN. */
export async function readSecret(id: string, abortSignal: AbortSignal): Promise<string> {
  // The AWS SDK is slow to load, so only those who need it wait for it.
  const { GetSecretValueCommand, ResourceNotFoundException, SecretsManagerClient } = await import('./secrets-sdk.ts');
  const client = new SecretsManagerClient(id.startsWith('arn:') ? { region: id.split(':')[3] } : {});
  try {
    const secret = await client.send(new GetSecretValueCommand({ SecretId: id }), { abortSignal });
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
