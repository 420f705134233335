// What the steps of a removal share. They are in reconcile.ts.

import type { LimitFunction } from 'p-limit';
import type { Discovery } from '../../kube/types.ts';
import type { Verdict } from '../../model/convention.ts';
import { isCarrier, type ObjectMeta } from '../../model/object.ts';
import type { Action, Fate, Finding, Problem } from '../../model/report.ts';
import type { SavedUnit } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Coverage, Gap } from '../coverage.ts';
import type { Objection } from '../doubts/doubts.ts';
import type { Look } from '../observe/look.ts';
import type { ToMeta } from '../observe/meta.ts';
import type { Order } from '../plan/orders.ts';
import type { UpstreamReader } from '../prove/upstream-reader.ts';
import { transition } from '../record/transition.ts';
import type { Recovery } from '../recover/recover.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import type { Backend } from './backends.ts';
import { Backup, type BackupBuffer } from './backup.ts';
import { begunPart } from './proof.ts';
import type { Stop } from './stop.ts';
import { WriteLog } from './write-log.ts';

/** What all the removals of one process share. */
export interface RemovalContext extends Run {
  /** Gaps that are found after the survey are added to it. */
  readonly coverage: Coverage & { readonly gaps: Gap[] };
  readonly toMeta: ToMeta;
  /** Aborts when deleting must stop. */
  readonly stop: AbortSignal;
  readonly reader: UpstreamReader;
  readonly backends: readonly Backend[];
  readonly buffer: BackupBuffer;
  /** Tells this process's deletes from those of any other. */
  readonly attempt: string;
  readonly problems: Problem[];
  /** How many objects may be on their way to the backup, tenants be saved, and units be between proof and delete. */
  readonly limit: Readonly<Record<'objects' | 'saves' | 'deletes', LimitFunction>>;
  discover(cluster: string): Promise<Discovery>;
  checkPause(): Promise<void>;
  recheckDoubts(planned: Unit, fresh: Unit): Promise<Objection | undefined>;
}

/** What is known of one unit so far. */
export interface Removal {
  readonly order: Order;
  readonly context: RemovalContext;
  readonly backup: Backup;
  readonly log: WriteLog;
  /** As it was last read and proven. */
  unit: Unit;
  /** This process's copy, with what it has read and deleted. */
  record: UnitRecord;
  /** The look by which it was last read, and the Namespace objects around it then. */
  look?: Look;
  around?: readonly ObjectMeta[];
  /** Set once the stored record says that this process may be deleting it: the run whose backup that record names. */
  recorded?: { readonly savedBy: string | undefined };
  /** Its next proof may share only reads that began after this moment. */
  since?: number;
  /** True once a step that deletes has begun, whether or not it found anything to delete. */
  isDeleting?: boolean;
  /** What ended it before its last step. */
  stop?: Stop | undefined;
  /** True if the members were watched after the hub's deletes. */
  wasWatched?: boolean;
  recovery?: Recovery;
}

export function newRemoval(order: Order, context: RemovalContext): Removal {
  const { unit, peers } = order;
  const record = order.recover ? order.record : transition(order.record, { type: 'read', unit, peers });
  // A Work or a binding that was deleted is the hub's to finish, and keeps no Namespace waiting.
  const log = new WriteLog((object) => !isCarrier(object));
  const backup = new Backup(context.buffer, context, () => headerOf(removal));
  const removal: Removal = { order, context, unit, record, log, backup };
  return removal;
}

/** The part of the unit that this removal may delete. */
export const partToDelete = ({ unit, record }: Removal): Unit => (unit.finishing ? begunPart(unit, record) : unit);

/** What a backup says of the unit, besides its objects. */
export function headerOf({ order, record, context }: Removal): Omit<SavedUnit, 'objects'> {
  const { key, tenant, namespace, reason } = order.unit;
  const begunBy = record.removal?.runs.find((runId) => runId !== context.id);
  return { key, project: tenant, namespace, reason, begunBy };
}

/** What became of one order. */
export interface Outcome {
  /** The ID of its record. */
  readonly id: string;
  readonly action: Action;
  readonly notes: readonly string[];
  /** Whether any write was sent that may have taken effect. */
  readonly touched: boolean;
  /** The latest verdict, if it was asked again. */
  readonly verdict?: Verdict | undefined;
  /** Its objects as they were last seen, if they were read again. */
  readonly objects?: readonly ObjectMeta[] | undefined;
  /** By UID. An object that has none is as it was read. */
  readonly fates?: Readonly<Record<string, Fate>> | undefined;
  /** The members that were seen to hold it still. */
  readonly servedBy?: readonly string[] | undefined;
  readonly recovery?: Finding['recovery'];
  readonly unreviewed?: boolean | undefined;
  readonly lacksRole?: boolean | undefined;
}
