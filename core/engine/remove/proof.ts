import { describeObject, isNamespace, isTerminating, isWork, type ObjectMeta } from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import { isProven } from '../prove/prove.ts';
import type { Unit } from '../unit.ts';

/**
 * The right to delete certain objects. Every function that writes to a cluster takes one, and refuses any other object.
 * Its field is private, so no copy of a proof is a proof.
 */
export class Proof {
  readonly #uids: ReadonlySet<string>;

  private constructor(objects: readonly ObjectMeta[]) {
    this.#uids = new Set(objects.map(({ uid }) => uid));
  }

  /** Undefined unless this is the very unit that `prove` found stranded. */
  static stranded(unit: Unit): Proof | undefined {
    return isProven(unit) ? new Proof(unit.objects) : undefined;
  }

  /** Nothing can be created in a terminating namespace, so finishing it serves even a tenant that has come back. */
  static deletionBegun(unit: Unit, record: UnitRecord): Proof {
    return new Proof(begunPart(unit, record).objects);
  }

  /** For `rescue`, where a person has named the namespace. */
  static rescued(objects: readonly ObjectMeta[]): Proof {
    return new Proof(objects);
  }

  /** A temporary namespace is the sweeper's own, and needs no proof. */
  require(object: ObjectMeta): void {
    if (!this.#uids.has(object.uid) && !object.temporary) throw new Error(`${describeObject(object)} has no proof.`);
  }
}

/** The unit with only the Namespaces that its removal has already deleted, and what is still in them. */
export function begunPart(unit: Unit, { removal }: UnitRecord): Unit {
  const begun = unit.objects.filter(
    (object) => isNamespace(object) && isTerminating(object) && removal?.uids.includes(object.uid),
  );
  const isBegun = (object: ObjectMeta) => !isWork(object) && begun.some(({ cluster }) => cluster === object.cluster);
  return { ...unit, objects: unit.objects.filter(isBegun) };
}
