// Finds the roots whose content was written by someone other than their convention's system.
import { hasContent, isBuiltInManager } from '../../model/built-in.ts';
import { unique } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { fieldsOf, valueAt } from '../../model/json.ts';
import type { Metadata } from '../../model/kubernetes.ts';
import { isNamespace, type ObjectMeta } from '../../model/object.ts';
import type { Doubt } from '../../model/report.ts';
import { rereader } from '../observe/reread.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { doubtOf, rootsOf, subjectOf, unreadable } from './doubt.ts';

function otherWriters(
  { managedFields = [] }: Pick<Metadata, 'managedFields'>,
  root: ObjectMeta,
  { sharing, reads }: Convention,
): string[] {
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

/** A Namespace has no content, though "helm install --create-namespace" is recorded as a writer of its empty spec. */
const mayBeShared = (root: ObjectMeta) =>
  !isNamespace(root) && (root.managers ?? []).filter((manager) => !isBuiltInManager(manager)).length > 1;

/** A survey keeps only the names of an object's managers. Their fields are read for the roots that have several. */
export function otherWritersFinder(units: readonly Unit[], run: Run) {
  const suspectsOf = (unit: Unit) => rootsOf(unit).filter(mayBeShared);
  const read = rereader(units.flatMap(suspectsOf), { managedFields: true }, run, ({ metadata }, _, known) =>
    known?.uid === metadata.uid ? { managedFields: metadata.managedFields } : undefined,
  );
  return async (unit: Unit, convention: Convention): Promise<Doubt[]> => {
    const doubtsOn = async (root: ObjectMeta) =>
      otherWriters((await read(root)) ?? {}, root, convention).map((manager) =>
        doubtOf('shared', root, `The field manager ${manager} also wrote ${subjectOf(root, unit)}.`),
      );
    const doubts = suspectsOf(unit).map((root) =>
      doubtsOn(root).catch((error) => unreadable('Who else wrote it', error)),
    );
    return (await Promise.all(doubts)).flat();
  };
}
