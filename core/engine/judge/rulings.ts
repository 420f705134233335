import type { Evidence, Reason } from '../../model/report.ts';
import type { Ruling } from '../question.ts';
import type { Fact } from './inquiry.ts';

const STUCK_AFTER = 60 * 60 * 1000;

export const LIVE: Ruling = { verdict: 'live', reason: 'exists', evidence: [], notes: [] };

export function stranded(reason: Reason, evidence: readonly Evidence[]): Ruling {
  return { verdict: 'stranded', reason, evidence, notes: [] };
}

export function unknown(evidence: Evidence, why = evidence.detail ?? 'upstream gave no proof.'): Ruling {
  return { verdict: 'unknown', reason: 'no-proof', evidence: [evidence], notes: [why] };
}

/** The ruling that one fact gives. Something that is terminating exists. */
export function ruleOn(fact: Fact, kind: string, reasonIfAbsent: Reason, now: number): Ruling {
  if (fact.state !== 'present') {
    return fact.state === 'absent' ? stranded(reasonIfAbsent, [fact.evidence]) : unknown(fact.evidence);
  }
  const { name, deletedAt, finalizers } = fact.found;
  if (deletedAt === undefined || now - deletedAt <= STUCK_AFTER) return { ...LIVE, evidence: [fact.evidence] };
  // A namespace's own finalizer is in its spec, which is not read.
  const holders = finalizers?.join(', ') || 'kubernetes';
  const note = `Upstream ${kind} ${name} has been terminating since ${new Date(deletedAt).toISOString()}, held by ${holders}.`;
  return { verdict: 'live', reason: 'upstream-stuck', evidence: [fact.evidence], notes: [note] };
}

/** The ruling of a rule that was reached because an earlier one found something live. */
export function after(earlier: Ruling, later: Ruling): Ruling {
  const evidence = [...earlier.evidence, ...later.evidence];
  const isStuck = earlier.reason === 'upstream-stuck' && later.verdict === 'live';
  if (!isStuck) return { ...later, evidence };
  return { ...earlier, evidence, notes: [...earlier.notes, ...later.notes] };
}

/** The ruling on something that stays if any one of several owners lives. */
export function unlessAnyLives(rulings: readonly Ruling[]): Ruling {
  const decisive =
    rulings.find(({ reason }) => reason === 'exists') ??
    rulings.find(({ verdict }) => verdict === 'live') ??
    rulings.find(({ verdict }) => verdict !== 'stranded') ??
    rulings[0];
  if (!decisive) throw new Error('There is no owner to rule on.');
  return { ...decisive, evidence: [...new Set(rulings.flatMap(({ evidence }) => evidence))] };
}
