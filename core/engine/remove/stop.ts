import type { Action } from '../../model/report.ts';

/** Thrown by any step of a removal to end that removal, on every cluster. It is not a failure of the run. */
export class Stop extends Error {
  override name = 'Stop';
  /** What the finding says of the unit. Undefined if what is left of the unit decides that. */
  readonly action: Action | undefined;
  readonly notes: readonly string[];
  readonly flags: { readonly unreviewed?: boolean; readonly lacksRole?: boolean };

  constructor(action: Action | undefined, notes: readonly string[] = [], flags: Stop['flags'] = {}) {
    super(notes.join(' '));
    this.action = action;
    this.notes = notes;
    this.flags = flags;
  }

  /** The unit is no longer the one that was judged. */
  static changed(): Stop {
    return new Stop('waiting', ['It changed after it was judged; the next run judges it again.']);
  }
}
