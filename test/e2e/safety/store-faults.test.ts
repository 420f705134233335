import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { beforeAll, describe, expect, onTestFinished } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { awsEnvironment, lacks, type Moto, startMoto } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';
import { plantScene } from './scene.ts';

test('a disk with no room for the records, or for the backup, deletes nothing until there is', async ({ world }) => {
  const { live, stranded } = await plantScene(world);
  const data = { padding: 'x'.repeat(100_000) };
  const large = await world.hub.create({
    kind: 'ConfigMap',
    metadata: { name: 'large', namespace: stranded[0]?.metadata.name },
    data,
  });
  // Each project has a backup file of its own, so the other project's must be too large as well.
  await world.hub.patch(stranded.at(-1), { metadata: { annotations: data } });
  const config = world.writeConfig();
  await sweeperOf(world).plan({ projects: ['nobody'] });

  for (const [fileBlocks, document] of [
    [0, 'units/'],
    [64, 'backups/'],
  ] as const) {
    const { status, stdout } = await runCli(['sweep', '--apply', '--config', config, '-o', 'json'], { fileBlocks });
    expect(status).toBe(1);
    expect(JSON.parse(stdout).errors).toContainEqual({
      cause: 'store',
      message: expect.stringContaining(`cannot write ${document}`),
    });
    expect(writesTo(world.karmada)).toEqual([]);
  }

  expect((await sweeperOf(world).apply()).outcome).toBe('complete');
  expect(await standing(world.hub, [...live, ...stranded, large])).toEqual(namesOf(live));
});

describe.skipIf(lacks('moto_server'))('a failing S3', () => {
  let moto: Moto;
  beforeAll(async () => {
    moto = await startMoto();
    await new S3Client({ forcePathStyle: true }).send(new CreateBucketCommand({ Bucket: 'sweeper' }));
    return moto.stop;
  });

  /** moto, but the requests that `fails` picks get a 503. */
  async function flakyS3(fails: (request: string) => boolean): Promise<string> {
    const server = createServer((request, response) => {
      const { method, url, headers } = request;
      if (fails(`${method} ${url}`)) {
        request.resume().on('end', () => response.writeHead(503).end('<Error><Code>ServiceUnavailable</Code></Error>'));
        return;
      }
      const onward = forward(moto.url + url, { method, headers }, (reply) => {
        reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
      });
      request.pipe(onward.on('error', () => response.destroy()));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  test('deletes nothing, whichever of its requests fail, until it works again', async ({ world }) => {
    const { live, stranded } = await plantScene(world);
    const config = world.writeConfig({ store: 's3://sweeper/state' });
    const sweepAgainst = async (fails: (request: string) => boolean) =>
      runCli(['sweep', '--apply', '--config', config, '-o', 'json'], { env: awsEnvironment(await flakyS3(fails)) });
    let isSaved = false;
    const onceTheBackupIsSaved = (request: string) => {
      const fails = isSaved;
      isSaved ||= request.includes('/backups/');
      return fails;
    };
    const outages = {
      'every request': () => true,
      'every write': (request: string) => request.startsWith('PUT'),
      'the backup': (request: string) => /^PUT .*\/backups\//.test(request),
      'all after the backup': onceTheBackupIsSaved,
    };

    for (const [outage, fails] of Object.entries(outages)) {
      const { status, json } = await sweepAgainst(fails);
      expect(status, outage).toBe(1);
      expect(json.errors, outage).toContainEqual(expect.objectContaining({ cause: 'store' }));
      expect(writesTo(world.karmada), outage).toEqual([]);
    }

    expect((await sweepAgainst(() => false)).status).toBe(0);
    expect(await standing(world.hub, [...live, ...stranded])).toEqual(namesOf(live));
  }, 120_000);
});
