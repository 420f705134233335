import { EKSClient } from '@aws-sdk/client-eks';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eksAccess } from '../../../core/config/aws/eks.ts';

const arnIn = (account) => `arn:aws:eks:us-east-1:${account}:cluster/hub`;

test("another account's cluster is not mistaken for our own of the same name", async () => {
  const cluster = { arn: arnIn('111111111111'), endpoint: 'https://127.0.0.1', certificateAuthority: { data: 'Y2E=' } };
  const send = vi.spyOn(EKSClient.prototype, 'send').mockResolvedValue({ cluster });
  onTestFinished(() => send.mockRestore());

  await expect(eksAccess(arnIn('222222222222'), new AbortController().signal)).rejects.toThrow(
    `these AWS credentials find ${cluster.arn}`,
  );
});
