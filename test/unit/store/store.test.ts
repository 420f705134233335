import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkStore } from '../../../core/operations/doctor/store.ts';
import { pauseReader, updateLedger } from '../../../core/store/ledger.ts';
import { openStore } from '../../../core/store/open.ts';
import { lacks, startMoto } from '../../support/moto.ts';

const parent = mkdtempSync(join(tmpdir(), 'store-'));
afterAll(() => rmSync(parent, { recursive: true }));

/** Runs `code` in a process of its own, with `store` open. */
function inProcess(location: string, code: string) {
  const module = new URL('../../../core/store/open.ts', import.meta.url);
  const script = `const store = (await import('${module}')).openStore(${JSON.stringify(location)}); ${code}`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

function behavesAsAStore(newLocation: () => string) {
  test('what was put is read back, under a version that follows the body', async () => {
    const store = openStore(newLocation());
    expect(await store.get('runs/a.json')).toBeUndefined();

    await store.put('runs/a.json', 'één');
    const first = await store.get('runs/a.json');
    await store.put('runs/a.json', 'two');

    expect(first?.body).toBe('één');
    expect(await store.get('runs/a.json')).toEqual({
      body: 'two',
      version: expect.not.stringContaining(first.version),
    });
  });

  test('the pause check fetches the ledger only once it has changed', async () => {
    const store = openStore(newLocation());
    const reservation = (id) => ({ id: `${id}`, runId: 'run', at: 0, namespaces: 1, objects: 9 });
    await updateLedger(store, (ledger) =>
      ledger.reservations.push(...Array.from({ length: 1000 }, (_, id) => reservation(id))),
    );
    const fetched = new Set();
    const get = (...args) => store.get(...args).then((stored) => fetched.add(stored) && stored);
    const read = pauseReader({ ...store, get });

    expect([await read(), await read(), await read(), fetched.size]).toEqual([undefined, undefined, undefined, 1]);
    const paused = { reason: 'why', by: 'me', at: 1 };
    await updateLedger(store, (ledger) => Object.assign(ledger, { paused }));
    expect([await read(), await read(), fetched.size]).toEqual([paused, paused, 2]);
    await store.put('ledger.json', 'damaged');
    for (const _ of ['once', 'again']) await expect(read()).rejects.toThrow('ledger.json is not valid JSON');
  });

  test('a conditional write needs the version that is there', async () => {
    const store = openStore(newLocation());
    expect(await store.putIf('ledger.json', 'a', '"0"')).toBe(false);
    expect(await store.putIf('ledger.json', 'a', undefined)).toBe(true);
    expect(await store.putIf('ledger.json', 'b', undefined)).toBe(false);

    const { version } = await store.get('ledger.json');
    expect(await store.putIf('ledger.json', 'c', version)).toBe(true);
    expect(await store.putIf('ledger.json', 'd', version)).toBe(false);
    expect((await store.get('ledger.json'))?.body).toBe('c');
  });

  test("doctor's check passes and leaves nothing, and would notice conditions being ignored", async () => {
    const store = openStore(newLocation());
    const careless = { ...store, putIf: (key, body) => store.put(key, body).then(() => true) };

    expect(await checkStore(store)).toMatchObject([{ status: 'ok' }]);
    expect(await checkStore(careless)).toMatchObject([{ message: expect.stringContaining('conditional') }]);
    expect(await store.list('')).toEqual([]);
  });

  test('of writers that race for one version, one wins', async () => {
    const store = openStore(newLocation());
    for (const round of ['creating', 'replacing']) {
      const version = (await store.get('ledger.json'))?.version;
      const bodies = Array.from({ length: 12 }, (_, writer) => `${round} ${writer}`);
      const won = await Promise.all(bodies.map((body) => store.putIf('ledger.json', body, version)));

      expect(bodies.filter((_, writer) => won[writer])).toEqual([(await store.get('ledger.json'))?.body]);
    }
  });

  test('processes that count together lose no step', async () => {
    const location = newLocation();
    const count = `for (let done = 0; done < 15; ) {
      const old = await store.get('count');
      if (await store.putIf('count', String(Number(old?.body ?? 0) + 1), old?.version)) done++;
    }`;

    await Promise.all([1, 2, 3].map(() => once(inProcess(location, count), 'exit')));

    expect((await openStore(location).get('count'))?.body).toBe('45');
  });

  test('a list is sorted, deep and bound to its prefix, and deleting minds no absent key', async () => {
    const store = openStore(newLocation());
    expect(await store.list('backups/')).toEqual([]);
    for (const key of ['backups/b/1', 'backups/a/2', 'backups/a/10', 'backups-old/1']) await store.put(key, key);
    expect(await store.list('backups/')).toEqual(['backups/a/10', 'backups/a/2', 'backups/b/1']);

    await store.delete([]);
    await store.delete(['backups/a/2', 'backups/b/1', 'backups/absent/1']);

    expect(await store.list('')).toEqual(['backups-old/1', 'backups/a/10']);
  });

  test('a key cannot lead out of the store', async () => {
    const store = openStore(newLocation());

    await expect(store.get('runs/../../a')).rejects.toThrow(`store ${store.location}: cannot read runs/../../a`);
    await expect(store.put('/a', '')).rejects.toThrow('cannot write /a');
  });
}

describe('the store in a directory', () => {
  const newLocation = () => join(parent, randomUUID(), 'state');
  behavesAsAStore(newLocation);

  test('reading creates nothing, and writing creates only what its owner can read', async () => {
    const store = openStore(newLocation());
    await Promise.all([store.get('a'), store.list('runs/'), store.delete(['a'])]);
    expect(existsSync(store.location)).toBe(false);

    await store.put('runs/a', '');

    const modes = ['', 'runs', 'runs/a'].map((path) => statSync(join(store.location, path)).mode & 0o777);
    expect(modes).toEqual([0o700, 0o700, 0o600]);
  });

  test.each(['SIGKILL', 'SIGSTOP'])(
    'a writer that gets %s just before its commit blocks and undoes no other',
    async (signal) => {
      const store = openStore(newLocation());
      await store.put('ledger.json', 'old');
      const { version } = await store.get('ledger.json');
      const writer = inProcess(
        store.location,
        `const fs = await import('node:fs');
      const { rename } = fs.promises;
      fs.promises.rename = (from, to) => {
        if (to.endsWith('ledger.json')) fs.writeSync(1, 'holding'), process.kill(process.pid, '${signal}');
        return rename(from, to);
      };
      (await import('node:module')).syncBuiltinESMExports();
      process.exitCode = (await store.putIf('ledger.json', 'late', '${version}')) ? 0 : 7;`,
      );
      const exit = once(writer, 'exit');
      await once(writer.stdout, 'data');

      expect(await store.list('')).toEqual(['ledger.json']);
      expect(await store.putIf('ledger.json', 'new', version)).toBe(true);
      writer.kill('SIGCONT');

      expect(await exit).toEqual(signal === 'SIGKILL' ? [null, 'SIGKILL'] : [7, null]);
      expect((await store.get('ledger.json'))?.body).toBe('new');
    },
  );

  test('the draft of a writer that died long ago is removed', async () => {
    const store = openStore(newLocation());
    const draft = join(store.location, '.drafts/old');
    mkdirSync(draft, { recursive: true });
    utimesSync(draft, 0, 0);

    await store.put('a', '');

    expect(readdirSync(join(store.location, '.drafts'))).toEqual([]);
  });

  test('a store that is a file is an error, and not an empty store', async () => {
    const store = openStore(join(parent, 'file'));
    writeFileSync(store.location, '');

    await expect(store.get('ledger.json')).rejects.toThrow(`store ${store.location}: cannot read ledger.json`);
    await expect(store.put('ledger.json', '')).rejects.toThrow('cannot write ledger.json');
  });
});

describe.skipIf(lacks('moto_server'))('the store in S3', () => {
  const newLocation = () => `s3://sweeper/${randomUUID()}/state/`;
  beforeAll(async () => {
    const moto = await startMoto();
    await new S3Client().send(new CreateBucketCommand({ Bucket: 'sweeper' }));
    return moto.stop;
  });
  behavesAsAStore(newLocation);

  test('an absent bucket is an error, and not an empty store', async () => {
    const store = openStore('s3://absent');

    await expect(store.get('ledger.json')).rejects.toThrow('store s3://absent: cannot read ledger.json');
    await expect(store.putIf('ledger.json', '', '"0"')).rejects.toThrow('cannot write ledger.json');
  });

  /** Stands before moto. `faults` says what becomes of each call in turn: `lose` its reply, or answer `conflict`. */
  async function front(...faults: string[]) {
    const moto = process.env.AWS_ENDPOINT_URL;
    const seen = { calls: 0, connections: 0 };
    const server = createServer(async (incoming, outgoing) => {
      const fault = faults[seen.calls++];
      const body = await buffer(incoming);
      if (fault === 'conflict')
        return outgoing.writeHead(409).end('<Error><Code>ConditionalRequestConflict</Code></Error>');
      const { method, headers } = incoming;
      request(moto + incoming.url, { method, headers }, (reply) => {
        if (fault === 'lose') outgoing.destroy();
        else reply.pipe(outgoing.writeHead(reply.statusCode, { ...reply.headers, connection: 'keep-alive' }));
      }).end(body);
    });
    await once(server.on('connection', () => seen.connections++).listen(0, '127.0.0.1'), 'listening');
    vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      server.close().closeAllConnections();
    });
    return seen;
  }

  test.each([
    ['whose reply is lost still knows that it won', ['lose'], 3],
    ['is sent again after a 409', ['conflict', 'conflict'], 3],
    ['whose retry meets a 409 still knows that it won', ['lose', 'conflict'], 4],
  ])('a conditional write %s', async (_, faults, calls) => {
    const seen = await front(...faults);
    const store = openStore(newLocation());

    expect(await store.putIf('ledger.json', 'a', undefined)).toBe(true);
    expect(seen.calls).toBe(calls);
    expect((await store.get('ledger.json'))?.body).toBe('a');
  });

  test('a conditional write that is sent again can still lose', async () => {
    await front('pass', 'conflict');
    const store = openStore(newLocation());
    await store.put('ledger.json', 'theirs');

    expect(await store.putIf('ledger.json', 'ours', undefined)).toBe(false);
  });

  test('a store that is opened again and again, as by a warm function, keeps to one socket', async () => {
    const seen = await front();
    for (let invocation = 0; invocation < 10; invocation++) await openStore(newLocation()).get('ledger.json');

    expect(seen).toEqual({ calls: 10, connections: 1 });
  });
});
