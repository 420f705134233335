import { marksOf } from '../../sandbox/marks.ts';
import { range } from '../measure.ts';
import { type Computed, onHub } from './fleet.ts';
import type { Fleet } from './server.ts';

const ORIGIN = { project: 'project-0', namespace: 'default', group: 'gateway.networking.k8s.io', kind: 'Gateway' };

/** One project with many more trees in its namespace, each one Gateway. Upstream has all of their sources, or none. */
export function manyTrees(trees: number, state: 'live' | 'stranded'): Fleet {
  const gatewaysOn = (server: string, namespace: string | undefined) =>
    range(0, trees).map((index) => {
      const name = `gateway-${index}`;
      const marks = server === 'hub' ? marksOf({ ...ORIGIN, name }) : {};
      return { metadata: { name, namespace, uid: `${server}-${index}`, resourceVersion: '1', ...marks } } as Computed;
    });
  const added: Record<string, Computed[]> = {
    hub: gatewaysOn('hub', onHub(0, 'Namespace')[0]?.metadata.name),
    milo: state === 'live' ? gatewaysOn('milo', 'default') : [],
  };
  return {
    projects: 1,
    edit: (objects, { server, kind }) => (kind === 'Gateway' ? objects.concat(added[server] ?? []) : objects),
  };
}
