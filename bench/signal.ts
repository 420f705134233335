import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import pMap from 'p-map';
import { reportSchema } from '../core/model/report.ts';
import { Link } from '../sandbox/http.ts';
import { type Sandbox, startSandbox } from '../sandbox/index.ts';
import { groupOf, type Stored } from '../sandbox/objects.ts';
import { callEtcd } from '../sandbox/servers/etcd.ts';
import { waitFor } from '../sandbox/wait.ts';
import { type Figure, figure, median, range, rounds } from './measure.ts';
import { plantLive, plantStranded } from './plant.ts';
import { configFor, heapOf, peakIn, startCli } from './sweeper.ts';

const NAMESPACES = 10_000;
const DELETED = range(0, 5).map((index) => `project-${index}`);

/** etcd takes 128 writes at once. */
const NAMESPACES_A_WRITE = 10;

const UID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

function keyOf({ apiVersion, kind, metadata: { namespace, name } }: Stored): string {
  return ['/hub', groupOf(apiVersion), `${kind.toLowerCase()}s`, namespace, name].filter(Boolean).join('/');
}

/** Writes copies of one real project straight into etcd, which takes seconds where the API server takes minutes. */
async function fill(sandbox: Sandbox): Promise<void> {
  const { hub, servers } = sandbox;
  const [planted] = await plantStranded(sandbox, ['filler']);
  assert.ok(planted);
  const secret = await hub.create({
    kind: 'Secret',
    metadata: { name: 'tls', namespace: planted.namespace.metadata.name },
  });
  const original = JSON.stringify([...planted.objects, secret, planted.namespace]).replace(
    /"resourceVersion":"\d+"/g,
    '"resourceVersion":""',
  );
  const copy = (index: number): Stored[] => {
    const prefix = randomUUID().slice(0, 18);
    return JSON.parse(original.replace(UID, (uid) => prefix + uid.slice(18)).replaceAll('filler', `filler-${index}`));
  };
  const write = async (start: number) => {
    const objects = range(start, start + NAMESPACES_A_WRITE).flatMap(copy);
    const success = objects.map((object) => ({
      requestPut: { key: btoa(keyOf(object)), value: btoa(JSON.stringify(object)) },
    }));
    await callEtcd(servers.etcd, 'txn', { success });
  };
  const starts = range(0, NAMESPACES / NAMESPACES_A_WRITE).map((index) => index * NAMESPACES_A_WRITE);
  await pMap(starts, write, { concurrency: 2 });
  // A list with a selector is served from the server's cache, once that has caught up.
  for (const kind of ['Namespace', 'ConfigMap', 'Secret', 'Gateway', 'DNSEndpoint'])
    await waitFor(`the cache of ${kind}s`, () =>
      hub.list(kind, { labelSelector: 'none' }).then(
        () => true,
        () => false,
      ),
    );
}

/** Starts to watch a namespace's anchors, which go after all that they own. `gone` tells when the last went. */
async function watchAnchors({ hub, servers }: Sandbox, namespace: string) {
  const link = new Link(servers.hub);
  let left = (await hub.list('ConfigMap', { namespace })).length;
  const { body } = await link.stream({
    method: 'GET',
    path: `/api/v1/namespaces/${namespace}/configmaps`,
    query: new URLSearchParams({ watch: 'true', resourceVersion: '0' }),
    headers: { authorization: `Bearer ${servers.hub.token}` },
  });
  // Closing the link aborts the body.
  const lines = createInterface({ input: body }).on('error', () => {});
  const gone = async () => {
    for await (const line of lines) if (JSON.parse(line).type === 'DELETED' && --left === 0) break;
    assert.equal(left, 0, 'the watch ended before the anchors were gone');
    return performance.now();
  };
  return { gone: gone().finally(() => link.close()) };
}

/** From a Project's deletion until `watch` has taken its objects off a hub of 100,000, and until its run has ended. */
export async function* signal(): AsyncGenerator<Figure> {
  await using cleanup = new AsyncDisposableStack();
  const sandbox = await startSandbox({ controllers: false });
  cleanup.defer(sandbox.close);
  const namespaces = await plantLive(sandbox, [...DELETED, 'project-witness']);
  await fill(sandbox);

  const config = configFor(sandbox, { grace: '30m', graceAfterSignal: '0s', projects: { include: ['project-*'] } });
  const child = startCli(['watch', '--apply', '--resync', '1h', '--config', config], heapOf(512));
  const closed = once(child, 'close');
  cleanup.defer(async () => void (child.kill() && (await closed)));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextReport = async () => reportSchema.parse(JSON.parse((await lines.next()).value ?? ''));
  assert.equal((await nextReport()).trigger, 'resync');

  const times = await rounds(DELETED.length, async (round) => {
    const { gone } = await watchAnchors(sandbox, namespaces[round] ?? '');
    const start = performance.now();
    await sandbox.upstream.delete({ kind: 'Project', name: DELETED[round] ?? '' });
    const { errors, totals } = await nextReport();
    const ended = performance.now();
    assert.deepEqual([errors, totals.removed], [[], 1]);
    return { gone: ((await gone) - start) / 1000, ended: (ended - start) / 1000 };
  });
  const anchors = await sandbox.hub.request<{ metadata: { remainingItemCount: number } }>(
    'GET',
    '/api/v1/configmaps?limit=1',
  );
  assert.ok(anchors.metadata.remainingItemCount >= NAMESPACES * 3, 'the hub does not serve what was written into etcd');
  yield figure("A Project's deletion to its objects gone", median(times.map(({ gone }) => gone)), 's', { most: 0.5 });
  yield figure('To the end of the run, with its namespace deleted', median(times.map(({ ended }) => ended)), 's');
  yield figure("The watcher's peak memory", peakIn(readFileSync(`/proc/${child.pid}/status`, 'utf8')), 'MB');
}
