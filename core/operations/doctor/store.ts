import { randomUUID } from 'node:crypto';
import { messageOf } from '../../model/errors.ts';
import { readLedger } from '../../store/ledger.ts';
import type { Store } from '../../store/types.ts';
import { type Check, failed, note, ok } from './check.ts';

const TOPIC = 'store';

/** Does to a document of its own all that a sweep does, and removes it. Tells whether conditional writes hold. */
async function honoursConditions(store: Store): Promise<boolean> {
  const key = `doctor/${randomUUID()}.json`;
  const created = await store.putIf(key, '1', undefined);
  try {
    const version = (await store.get(key))?.version;
    await store.list('doctor/');
    const [taken, replaced] = [await store.putIf(key, '2', undefined), await store.putIf(key, '3', version)];
    return created && !taken && replaced && !(await store.putIf(key, '4', version));
  } finally {
    await store.delete([key]);
  }
}

export async function checkStore(store: Store): Promise<Check[]> {
  const fail = (error: unknown, fix: string) =>
    failed(TOPIC, messageOf(error).replace(`store ${store.location}: `, ''), { fix });
  const access = store.location.startsWith('s3://')
    ? `Check the bucket and the AWS region, and allow s3:GetObject, PutObject, DeleteObject and ListBucket on ${store.location}.`
    : `Make ${store.location} a directory that this user can write to, with free space.`;
  try {
    if (!(await honoursConditions(store))) {
      const fix = 'Use a directory, or an S3 that honours If-Match and If-None-Match.';
      return [fail('it ignores conditional writes, so two runs could pass the limits together.', fix)];
    }
  } catch (error) {
    return [fail(error, access)];
  }
  const works = ok(TOPIC, `Can read, write and delete in ${store.location}.`);
  try {
    const { paused } = await readLedger(store);
    if (!paused) return [works];
    const fix = { fix: 'Nothing is deleted until:', command: ['resume'] };
    return [works, note(TOPIC, `Paused by ${paused.by}: ${paused.reason}`, fix)];
  } catch (error) {
    return [works, fail(`the ledger is unusable. ${messageOf(error)}`, 'Nothing is deleted until it can be read.')];
  }
}
