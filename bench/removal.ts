import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import pMap from 'p-map';
import { PROJECTS as PROJECT_KIND } from '../core/conventions/datum/kinds.ts';
import { pathOf as pathOfRef } from '../core/kube/paths.ts';
import { startSandbox } from '../sandbox/index.ts';
import type { Stored } from '../sandbox/objects.ts';
import { floorOf } from './floor.ts';
import { type Figure, figure, median, range, rounds } from './measure.ts';
import { type Planted, plantLive, plantStranded } from './plant.ts';
import { configFor, sweepTimed } from './sweeper.ts';

const PROJECTS = range(0, 300).map((index) => `purged-${index}`);
const KINDS = ['ConfigMap', 'Gateway', 'DNSEndpoint'];

/** Each project is asked for when it is judged, and before and after the deletes of its objects and of its namespace. */
const PROOFS = range(0, 5).flatMap(() => PROJECTS.map((name) => pathOfRef({ resource: PROJECT_KIND, name })));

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

  /** The floor, and the proofs that safe removal adds to it. */
  async function byBareRequests(planted: readonly Planted[]) {
    const [objects, shells] = [planted.flatMap((each) => each.objects), shellPaths(planted)];
    return {
      proofs: await floorOf(sandbox.milo, 'GET', PROOFS, 404),
      floor: await floorOf(servers.hub, 'DELETE', [...objects.map(pathOf), ...shells]),
    };
  }

  async function bySweeper() {
    const { seconds, cpuSeconds, report } = await sweepTimed(configFor(sandbox), '--apply');
    assert.equal(report.totals.removed, PROJECTS.length);
    return { sweeper: seconds, cpu: cpuSeconds };
  }

  try {
    const times = await rounds(3, async () => ({ ...(await time(byBareRequests)), ...(await time(bySweeper)) }));
    const medianOf = (part: keyof (typeof times)[number]) => median(times.map((round) => round[part]));
    const [floor, proofs, sweeper] = [medianOf('floor'), medianOf('proofs'), medianOf('sweeper')];
    yield figure('The floor: 3,000 bare DELETEs', floor, 's');
    yield figure('The sweeper, with its looks, proofs and backups', sweeper, 's');
    yield figure('Sweeper / floor', sweeper / floor, 'x', { most: 2 });
    yield figure('1,500 bare upstream GETs, as for the proofs / floor', proofs / floor, 'x');
    yield figure(
      "The sweeper's own CPU, over all cores / floor",
      medianOf('cpu') / availableParallelism() / floor,
      'x',
    );
  } finally {
    await sandbox.close();
  }
}
