import { tally, unique } from '../../model/collections.ts';
import type { Verdict } from '../../model/convention.ts';
import type { Problem } from '../../model/report.ts';
import type { SeenHold } from '../../store/records.ts';
import type { Unit } from '../unit.ts';
import type { Candidate } from '../units/attribution.ts';

/** The verdicts on some tenants. */
export interface Judgement {
  /** Every unit but the plainly live ones. */
  readonly units: Unit[];
  /** The roots of the live units. */
  readonly live: string[];
  /** The tenants whose own object, such as a Project, was found. */
  readonly liveTenants: string[];
  /** By share: how many roots were judged. */
  readonly totals: [share: string, roots: number][];
  /** The pools in which a source was found, and for each other one a copy that may show that. */
  readonly witnessed: string[];
  readonly candidates: Candidate[];
  /** By record: what upstream says now about an unfinished removal. */
  readonly rechecks: [id: string, { readonly verdict: Verdict; readonly version: string }][];
  /** The holds that were seen, on what is live too. */
  readonly holds: [tenant: string, SeenHold[]][];
  /** The tenants that there was no time for, in order. */
  readonly undecided: readonly string[];
  readonly problems: readonly Problem[];
}

/** Makes one judgement of those on several tenants or batches. */
export function joinJudgements(parts: readonly Partial<Judgement>[]): Judgement {
  return {
    units: parts.flatMap(({ units = [] }) => units),
    live: parts.flatMap(({ live = [] }) => live),
    liveTenants: unique(parts.flatMap(({ liveTenants = [] }) => liveTenants)),
    totals: tally(parts.flatMap(({ totals = [] }) => totals)),
    witnessed: unique(parts.flatMap(({ witnessed = [] }) => witnessed)),
    candidates: parts.flatMap(({ candidates = [] }) => candidates),
    rechecks: parts.flatMap(({ rechecks = [] }) => rechecks),
    holds: parts.flatMap(({ holds = [] }) => holds),
    undecided: parts.flatMap(({ undecided = [] }) => undecided),
    problems: parts.flatMap(({ problems = [] }) => problems),
  };
}
