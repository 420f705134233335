import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { PROJECTS as PROJECT_KIND } from '../core/conventions/datum/kinds.ts';
import { pathOf as pathOfRef } from '../core/kube/paths.ts';
import { startSandbox } from '../sandbox/index.ts';
import type { Stored } from '../sandbox/objects.ts';
import { floorOf } from './floor.ts';
import { type Figure, figure, median, range, rounds, secondsOf } from './measure.ts';
import { type Planted, plantLive, plantStranded } from './plant.ts';
import { configFor, sweep } from './sweeper.ts';

const PROJECTS = range(0, 300).map((index) => `purged-${index}`);
const KINDS = ['ConfigMap', 'Gateway', 'DNSEndpoint'];

/** The controller manager's own default. Its namespace controller multiplies it by 20. */
const CONTROLLER_QPS = 20;

/** Each project is asked for when it is judged, before its objects go, and before its namespace goes. */
const PROOFS = range(0, 3).flatMap(() => PROJECTS.map((name) => pathOfRef({ resource: PROJECT_KIND, name })));

function collectionOf({ apiVersion, kind, metadata: { namespace } }: Stored): string {
  const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${base}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s`;
}

const pathOf = (object: Stored) => `${collectionOf(object)}/${object.metadata.name}`;

/** 300 stranded namespaces of 9 objects, until the objects are gone and each namespace's deletion is accepted. */
export async function* removal(): AsyncGenerator<Figure> {
  const sandbox = await startSandbox({ controllers: false });
  const { hub, servers } = sandbox;
  const [witness] = await plantLive(sandbox, ['alive']);
  const isLeft = ({ metadata: { namespace } }: Stored) => namespace?.startsWith('ns-') && namespace !== witness;
  const isClean = async () => !(await Promise.all(KINDS.map((kind) => hub.list(kind)))).flat().some(isLeft);
  const shellPaths = (planted: readonly Planted[]) => planted.map(({ namespace }) => pathOf(namespace));

  async function time<Seconds>(remove: (planted: readonly Planted[]) => Promise<Seconds>): Promise<Seconds> {
    const planted = await plantStranded(sandbox, PROJECTS);
    const seconds = await remove(planted);
    assert.ok(await isClean(), 'objects were left');
    await pMap(planted, ({ namespace }) => hub.forceFinalize(namespace.metadata.name), { concurrency: 16 });
    return seconds;
  }

  /** The floor, and the reads that safe removal adds to it. */
  async function byBareRequests(planted: readonly Planted[]) {
    const [objects, shells] = [planted.flatMap((each) => each.objects), shellPaths(planted)];
    return {
      backups: await floorOf(servers.hub, 'GET', [...new Set(objects.map(collectionOf)), ...shells]),
      proofs: await floorOf(sandbox.milo, 'GET', PROOFS, 404),
      floor: await floorOf(servers.hub, 'DELETE', [...objects.map(pathOf), ...shells]),
    };
  }

  async function bySweeper(): Promise<number> {
    const { seconds, report } = await sweep(configFor(sandbox));
    assert.equal(report.totals.removed, PROJECTS.length);
    return seconds;
  }

  async function byController(planted: readonly Planted[]): Promise<number> {
    await sandbox.startControllers({ qps: CONTROLLER_QPS });
    return secondsOf(async () => {
      await floorOf(servers.hub, 'DELETE', shellPaths(planted));
      // Watching the last namespace costs the server far less than listing them all.
      for (const object of planted.at(-1)?.objects ?? []) while (await hub.exists(object)) await sleep(100);
      while (!(await isClean())) await sleep(100);
    });
  }

  try {
    const times = await rounds(5, async () => ({ ...(await time(byBareRequests)), sweeper: await time(bySweeper) }));
    const medianOf = (part: keyof (typeof times)[number]) => median(times.map((round) => round[part]));
    const [floor, sweeper] = [medianOf('floor'), medianOf('sweeper')];
    yield figure('The floor: 3,000 bare DELETEs', floor, 's');
    yield figure('The sweeper, with proofs and backups', sweeper, 's');
    yield figure('Sweeper / floor', sweeper / floor, 'x', { most: 2 });
    const [backups, proofs] = [medianOf('backups'), medianOf('proofs')];
    yield figure('1,200 bare reads, as for the backups', backups, 's');
    yield figure('900 bare upstream GETs, as for the proofs', proofs, 's');
    yield figure('All 5,100 bare requests / floor', (floor + backups + proofs) / floor, 'x');
    const controller = await time(byController);
    yield figure('The namespace controller', controller, 's');
    yield figure('Namespace controller / sweeper', controller / sweeper, 'x', { least: 10 });
  } finally {
    await sandbox.close();
  }
}
