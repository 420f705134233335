import { randomUUID } from 'node:crypto';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  NoSuchKey,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import type { Store } from './types.ts';

const KEYS_PER_DELETE = 1000;
const LOST_RACE = ['PreconditionFailed', 'ConditionalRequestConflict', 'NoSuchKey'];

/** Covers the SDK's retries and the reply's body. */
const deadline = () => ({ abortSignal: AbortSignal.timeout(30_000) });

export function s3Store(location: string): Store {
  const [Bucket, ...folders] = location.slice('s3://'.length).split('/').filter(Boolean);
  const root = folders.map((folder) => `${folder}/`).join('');
  const at = (key: string) => ({ Bucket, Key: root + key });
  const upload = (key: string, Body: string) => ({ ...at(key), Body, ContentType: 'application/json' });
  const client = new S3Client({
    followRegionRedirects: true,
    forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
    requestHandler: { connectionTimeout: 5000, socketTimeout: 10_000 },
  });

  return {
    location,

    async get(key) {
      try {
        const { Body, ETag } = await client.send(new GetObjectCommand(at(key)), deadline());
        if (!Body || !ETag) throw new Error('the reply has no body or no ETag');
        return { body: await Body.transformToString(), version: ETag };
      } catch (error) {
        if (error instanceof NoSuchKey) return undefined;
        throw error;
      }
    },

    async put(key, body) {
      await client.send(new PutObjectCommand(upload(key, body)), deadline());
    },

    async putIf(key, body, version) {
      const write = randomUUID();
      const condition = version === undefined ? { IfNoneMatch: '*' } : { IfMatch: version };
      try {
        await client.send(
          new PutObjectCommand({ ...upload(key, body), ...condition, Metadata: { write } }),
          deadline(),
        );
        return true;
      } catch (error) {
        if (!(error instanceof S3ServiceException && LOST_RACE.includes(error.name))) throw error;
        if (error instanceof NoSuchKey || error.$metadata.attempts === 1) return false;
        // After a lost reply, the SDK's retry loses to its own first attempt.
        const { Metadata } = await client.send(new HeadObjectCommand(at(key)), deadline());
        return Metadata?.write === write;
      }
    },

    async list(prefix) {
      const keys: string[] = [];
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix: root + prefix }, deadline())) {
        for (const { Key } of page.Contents ?? []) {
          // The S3 console makes a folder as an empty object whose key ends in a slash.
          if (Key && !Key.endsWith('/')) keys.push(Key.slice(root.length));
        }
      }
      return keys.sort();
    },

    async delete(keys) {
      for (let start = 0; start < keys.length; start += KEYS_PER_DELETE) {
        const Objects = keys.slice(start, start + KEYS_PER_DELETE).map((key) => ({ Key: root + key }));
        const command = new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } });
        const [refused] = (await client.send(command, deadline())).Errors ?? [];
        if (refused) throw new Error(`${refused.Key}: ${refused.Message}`);
      }
    },
  };
}
