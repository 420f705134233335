// Finds the roots whose content was written by someone other than their convention's system.
import pMap from 'p-map';
import { hasContent, isBuiltInManager } from '../../model/built-in.ts';
import { unique } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { fieldsOf, valueAt } from '../../model/json.ts';
import type { Metadata } from '../../model/kubernetes.ts';
import { isNamespace, type ObjectMeta } from '../../model/object.ts';
import type { Doubt } from '../../model/report.ts';
import type { ListKind } from '../../model/sharing.ts';
import { type Context, conventionNamed } from '../context.ts';
import { listsCovering, type ObjectList } from '../observe/lists.ts';
import type { Unit } from '../unit.ts';
import { doubtOf, rootsOf, subjectOf, unreadable } from './doubt.ts';

function otherWriters({ managedFields = [] }: Metadata, root: ObjectMeta, { sharing, reads }: Convention): string[] {
  const marks = sharing?.marksOf?.(root) ?? reads.keys;
  const ownsMark = (fields: unknown) =>
    ['f:metadata.f:labels', 'f:metadata.f:annotations'].some((path) =>
      marks.some((key) => `f:${key}` in fieldsOf(valueAt(fields, path))),
    );
  const markers = managedFields.filter(({ fieldsV1 }) => ownsMark(fieldsV1)).map(({ manager }) => manager);
  if (markers.length === 0) return [];
  const own = [...markers, ...(sharing?.managers ?? [])];
  const writers = managedFields.flatMap(({ manager = '', subresource, fieldsV1 }) =>
    !subresource && hasContent(fieldsV1) ? manager : [],
  );
  return unique(writers).filter((manager) => !own.includes(manager) && !isBuiltInManager(manager));
}

/** A survey keeps only the names of an object's managers. Their fields are read for the roots that have several. */
export async function findOtherWriters(
  units: readonly Unit[],
  listOn: (cluster: string) => ListKind,
  context: Pick<Context, 'conventions'>,
): Promise<{ unit: Unit; doubt: Doubt }[]> {
  const hasSeveral = ({ managers = [] }: ObjectMeta) => managers.filter((each) => !isBuiltInManager(each)).length > 1;
  // A Namespace has no content, though "helm install --create-namespace" is recorded as a writer of its empty spec.
  const suspects = units.flatMap((unit) =>
    rootsOf(unit)
      .filter((root) => !isNamespace(root) && hasSeveral(root))
      .map((root) => ({ unit, root })),
  );

  async function read({ cluster, resource, namespace, items: group }: ObjectList<(typeof suspects)[number]>) {
    const byUid = new Map(group.map((suspect) => [suspect.root.uid, suspect]));
    const pick = ({ metadata }: { metadata: Metadata }) => {
      const { unit, root } = byUid.get(metadata.uid) ?? {};
      const convention = unit && conventionNamed(context, unit.convention);
      if (!unit || !root || !convention) return undefined;
      const said = (manager: string) => `The field manager ${manager} also wrote ${subjectOf(root, unit)}.`;
      return otherWriters(metadata, root, convention).map((each) => ({
        unit,
        doubt: doubtOf('shared', root, said(each)),
      }));
    };
    try {
      return (await listOn(cluster)({ kind: resource, namespace, managedFields: true }, pick)).flat();
    } catch (error) {
      return group.map(({ unit }) => ({ unit, doubt: unreadable('Who else wrote it', error) }));
    }
  }

  const lists = listsCovering(suspects, ({ root }) => root);
  return (await pMap(lists, read, { concurrency: 8 })).flat();
}
