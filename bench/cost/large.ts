// Units that are large by their bytes or by their objects, swept by the CLI under a cap on its heap.
import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { jsonReply } from '../../sandbox/http.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import type { Stored } from '../../sandbox/objects.ts';
import { range } from '../measure.ts';
import { plantLive, plantStranded } from '../plant.ts';
import { configFor, sweepCapped } from '../sweeper.ts';
import { type Edit, startMeter } from './count.ts';

const MILLION_BYTES = 'x'.repeat(1e6);

export interface Large {
  readonly count: number;
  readonly kind?: 'ConfigMap' | 'Secret';
  /** What a front before the hub makes up, so that it need not be stored: the objects' data, or the objects. */
  readonly invent?: 'data' | 'objects';
}

function inventing({ count, invent }: Large, namespace: string): Edit {
  const pad = (object: Stored) =>
    object.metadata.name?.startsWith('large-') ? { ...object, data: { padding: MILLION_BYTES } } : object;
  return async ({ path, headers, method }, forward) => {
    const reply = await forward();
    if (method !== 'GET' || reply.status !== 200 || !/\/(configmaps|secrets)\b/.test(path)) return reply;
    const body = JSON.parse(reply.body);
    if (invent === 'data' && !headers.accept?.includes('PartialObjectMetadata'))
      return jsonReply(200, body.items ? { ...body, items: body.items.map(pad) } : pad(body));
    if (invent !== 'objects' || path !== '/api/v1/configmaps') return reply;
    const metadataOf = (index: number) => ({
      name: `large-${index}`,
      namespace,
      uid: randomUUID(),
      resourceVersion: '1',
    });
    return jsonReply(200, {
      ...body,
      items: [...body.items, ...range(0, count).map((index) => ({ metadata: metadataOf(index) }))],
    });
  };
}

/** A stranded namespace with so many more objects of 1 MB, beside an ordinary one. */
export async function sweepLarge(sandbox: Sandbox, large: Large) {
  const { count, kind = 'ConfigMap', invent } = large;
  const name = `${kind.toLowerCase()}s-${count}`;
  await plantLive(sandbox, [`${name}-witness`]);
  const [planted] = await plantStranded(sandbox, [`${name}-large`, `${name}-neighbour`]);
  const namespace = planted?.namespace.metadata.name ?? '';
  const create = async (index: number) => {
    const data = invent ? {} : { padding: MILLION_BYTES };
    await sandbox.hub.create({ kind, metadata: { name: `large-${index}`, namespace }, data });
  };
  await pMap(range(0, invent === 'objects' ? 0 : count), create, { concurrency: 8 });

  await using front = invent && (await startMeter(sandbox, sandbox.servers.hub, inventing(large, namespace)));
  const config = configFor(sandbox, { ...(front && { hub: front.config }), projects: { include: [`${name}-*`] } });
  const { report, ...cost } = await sweepCapped(config);
  const findingOf = (which: string) => report.findings.find(({ project }) => project === `${name}-${which}`);
  return { ...cost, large: findingOf('large'), neighbour: findingOf('neighbour') };
}
