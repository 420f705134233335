// For the built-in conventions whose marks name a source by its namespace and name.
import type { Attribution, Convention, SourceRef, Unattributed } from '../model/convention.ts';
import { isNamespaceName, isProjectName } from '../model/kubernetes.ts';
import type { ObjectMeta } from '../model/object.ts';

export interface Named {
  readonly namespace: string;
  readonly name: string;
}

/** A server answers a well-formed 404 for a name that nothing can have, so such a mark is never asked about. */
export function invalidMark(what: string, { namespace, name }: Named): Unattributed | undefined {
  if (isNamespaceName(namespace) && isProjectName(name)) return undefined;
  const note = `Its marks name ${JSON.stringify(`${namespace}/${name}`)}, which no ${what} can be.`;
  return { unattributed: 'invalid-mark', note };
}

const describeSource = ({ called, kind, namespace, name, on, mustList }: SourceRef) =>
  `Its source is ${called ?? kind.kind} ${namespace}/${name} on the ${on}${mustList ? ', which no longer lists it' : ''}.`;

/** The members of a convention that follow from `attribute`. `lack` says why an object is not the convention's. */
export function byMarks(
  attribute: (object: ObjectMeta) => Attribution | Unattributed | undefined,
  holdOf: (object: ObjectMeta) => string | undefined,
  lack: string,
): Pick<Convention, 'attribute' | 'holdOf' | 'explain'> {
  return {
    attribute,
    holdOf,
    explain(object) {
      const [answer, hold] = [attribute(object), holdOf(object)];
      if (!answer || 'unattributed' in answer) return [answer?.note ?? lack];
      return [...answer.chains.flat().map(describeSource), ...(hold ? [`It is held by ${hold}.`] : [])];
    },
  };
}
