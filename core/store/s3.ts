import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { awsSession } from '../model/aws-session.ts';
import { cached } from '../model/collections.ts';
import type { Store } from './types.ts';

const KEYS_PER_DELETE = 1000;

/** The pauses before a conditional write is sent again after a 409, which says nothing about who won. */
const CONFLICT_PAUSES = [50, 100, 200, 400, 800, 1600];

/** Covers the SDK's retries and the reply's body. */
const deadline = () => ({ abortSignal: AbortSignal.timeout(30_000) });

/** A warm function opens its store for each invocation, and a client keeps its sockets. */
const clients = new Map<string, S3Client>();

/** A client follows its bucket to its region and stays there, so each bucket has its own. */
function clientFor(bucket: string | undefined): S3Client {
  const endpoint = process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL;
  const requestHandler = { connectionTimeout: 5000, socketTimeout: 10_000 };
  const open = () =>
    new S3Client({ ...awsSession, followRegionRedirects: true, forcePathStyle: Boolean(endpoint), requestHandler });
  return cached(clients, `${endpoint} ${bucket}`, open);
}

const hasStatus = (error: unknown, status: number) =>
  error instanceof S3ServiceException && error.$metadata.httpStatusCode === status;

export function s3Store(location: string): Store {
  const [Bucket, ...folders] = location.slice('s3://'.length).split('/').filter(Boolean);
  const root = folders.map((folder) => `${folder}/`).join('');
  const at = (key: string) => ({ Bucket, Key: root + key });
  const upload = (key: string, Body: string) => ({ ...at(key), Body, ContentType: 'application/json' });
  const client = clientFor(Bucket);

  return {
    location,

    async get(key, known) {
      try {
        const command = new GetObjectCommand({ ...at(key), IfNoneMatch: known?.version });
        const { Body, ETag } = await client.send(command, deadline());
        if (!Body || !ETag) throw new Error('the reply has no body or no ETag');
        return { body: await Body.transformToString(), version: ETag };
      } catch (error) {
        if (error instanceof NoSuchKey) return undefined;
        if (known && hasStatus(error, 304)) return known;
        throw error;
      }
    },

    async put(key, body) {
      await client.send(new PutObjectCommand(upload(key, body)), deadline());
    },

    async putIf(key, body, version) {
      const write = randomUUID();
      const condition = version === undefined ? { IfNoneMatch: '*' } : { IfMatch: version };
      const input = { ...upload(key, body), ...condition, Metadata: { write } };
      let mayHaveWon = false;
      for (const pause of [...CONFLICT_PAUSES, undefined]) {
        try {
          await client.send(new PutObjectCommand(input), deadline());
          return true;
        } catch (error) {
          if (!(error instanceof S3ServiceException)) throw error;
          if (error instanceof NoSuchKey) return false;
          // After a lost reply, the SDK's retry loses to its own first attempt.
          mayHaveWon ||= error.$metadata.attempts !== 1;
          if (hasStatus(error, 412)) break;
          if (!hasStatus(error, 409) || pause === undefined) throw error;
          await sleep(pause * (0.5 + Math.random()));
        }
      }
      return mayHaveWon && (await client.send(new HeadObjectCommand(at(key)), deadline())).Metadata?.write === write;
    },

    async list(prefix) {
      const keys: string[] = [];
      let ContinuationToken: string | undefined;
      // The SDK's paginator would give all pages one deadline, which a large store passes.
      do {
        const command = new ListObjectsV2Command({ Bucket, Prefix: root + prefix, ContinuationToken });
        const page = await client.send(command, deadline());
        for (const { Key } of page.Contents ?? []) {
          // The S3 console makes a folder as an empty object whose key ends in a slash.
          if (Key && !Key.endsWith('/')) keys.push(Key.slice(root.length));
        }
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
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
