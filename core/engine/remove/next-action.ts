import type { Action } from '../../model/report.ts';
import type { UnitRecord } from '../../store/records.ts';
import { isSelected } from '../plan/decide.ts';
import { isProven, type ProvenUnit } from '../prove/prove.ts';
import { lastDeleteOf } from '../record/record.ts';
import type { Unit } from '../unit.ts';

/** In the order that they are taken. Each follows a proof made after the one before, and so does the last word. */
const STEPS = ['delete-objects', 'delete-abandoned', 'delete-namespaces'] as const;

export type Step = (typeof STEPS)[number] | 'finish-namespace';

export type NextAction =
  | { readonly do: (typeof STEPS)[number]; readonly unit: ProvenUnit }
  /** Nothing can be created in a terminating namespace, so finishing it is what serves a tenant that is back. */
  | { readonly do: 'finish-namespace' }
  | { readonly do: 'recover' }
  /** With `action`, it stays for a reason of its own. Otherwise what is left of it tells how it stands. */
  | { readonly do: 'stop'; readonly action?: Action; readonly notes?: readonly string[] };

export interface Situation {
  /** The unit as it was judged, and as it was last read and proven. */
  readonly judged: Unit;
  readonly unit: Unit;
  readonly taken: ReadonlySet<Step>;
  readonly now: number;
}

/** What to do next about a removal. It reads and writes nothing. */
export function nextAction(record: UnitRecord, { judged, unit, taken, now }: Situation): NextAction {
  if (unit.finishing && !taken.has('finish-namespace')) return { do: 'finish-namespace' };
  if (unit.verdict === 'live')
    return lastDeleteOf(record) === undefined ? { do: 'stop', action: 'none' } : { do: 'recover' };
  if (unit.finishing) return { do: 'stop' };
  if (!isProven(unit)) {
    const note = 'Upstream gave no proof after the deletes. The next run asks again, and puts back what is wanted.';
    return taken.size > 0 ? { do: 'stop', action: 'failed', notes: [note] } : { do: 'stop', action: 'none' };
  }
  if (unit.holds.length > 0) return { do: 'stop', action: 'held', notes: unit.holds };
  if (unit.needsApproval !== undefined && !isSelected(record, now)) return { do: 'stop', action: 'waiting' };
  const step = STEPS.find((each) => !taken.has(each) && (each !== 'delete-namespaces' || unit.unit === 'namespace'));
  if (unit.unit === 'tree' && (unit.found?.length ?? 0) < (judged.found?.length ?? 0)) {
    const note = 'Its namespace is no longer live, and will be judged as a whole.';
    return taken.size > 0 ? { do: 'stop' } : { do: 'stop', action: 'waiting', notes: [note] };
  }
  return step ? { do: step, unit } : { do: 'stop' };
}
