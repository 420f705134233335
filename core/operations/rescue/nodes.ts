import type { Reader } from '../../kube/types.ts';
import { listOf, textAt, valueAt } from '../../model/json.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { isTerminating, kindIdOf } from '../../model/object.ts';
import { POD } from '../../recreate/kinds.ts';
import type { ReadObject } from './read.ts';

/** A Pod needs no finalizer to be stuck: it stays until the kubelet of its node says that it has stopped. */
export interface NodeFinding {
  readonly name: string;
  readonly state: 'gone' | 'not-ready' | 'ready' | 'unknown';
  readonly pods: readonly string[];
}

const NODES = { ...NAMESPACES, plural: 'nodes', kind: 'Node' };

const STATES: Record<NodeFinding['state'], string> = {
  gone: 'no longer exists',
  'not-ready': 'is not ready',
  ready: 'is ready',
  unknown: 'could not be read',
};

export const describeNode = ({ name, state }: NodeFinding): string => `the node ${name}, which ${STATES[state]}`;

function nodeOf({ meta, object }: ReadObject): string | undefined {
  const hasEnded = ['Succeeded', 'Failed'].includes(textAt(object, 'status.phase') ?? '');
  return kindIdOf(meta.resource) === POD && !hasEnded ? textAt(object, 'spec.nodeName') : undefined;
}

async function stateOf(reader: Reader, name: string): Promise<NodeFinding['state']> {
  const found = await reader.get({ resource: NODES, name }, { whole: true });
  if (found.state !== 'present') return found.state === 'absent' ? 'gone' : 'unknown';
  const conditions = listOf(valueAt(found.object, 'status.conditions'));
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True') ? 'ready' : 'not-ready';
}

/** The nodes that these objects wait for, or will once they are deleted. */
export async function findNodes(reader: Reader, contents: readonly ReadObject[]): Promise<NodeFinding[]> {
  const findings = [...Map.groupBy(contents, nodeOf)].map(async ([name, all]) => {
    if (!name) return [];
    const state = await stateOf(reader, name);
    const pods = all.filter(({ meta }) => state !== 'ready' || isTerminating(meta)).map(({ meta }) => meta.name);
    return pods.length > 0 ? [{ name, state, pods }] : [];
  });
  return (await Promise.all(findings)).flat();
}
