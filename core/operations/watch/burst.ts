import { MASS_STRANDING } from '../../model/policy.ts';
import { awaitsApproval, type Report } from '../../model/report.ts';
import type { Scope } from '../../model/request.ts';

/** Tells when many units wait out `graceAfterSignal` at once. That is too short for a person to hear of it and pause. */
export class Burst {
  /** By key: when each waiting unit's grace ends, and the scope of the run that found it. */
  readonly #waiting = new Map<string, { readonly dueAt: number; readonly scope: Scope }>();
  readonly #grace: number;
  #endsAt = 0;

  constructor(grace: number) {
    this.#grace = grace;
  }

  /** True for one `grace` after a mass stranding was noticed. */
  isOn(now: number): boolean {
    return now < this.#endsAt;
  }

  /** Takes a signal's run. If that makes a mass stranding, it gives the scopes of all the waiting units. */
  add({ findings }: Report, scope: Scope, now: number): Scope[] {
    for (const finding of findings.filter((each) => each.action === 'waiting' && !awaitsApproval(each)))
      this.#waiting.set(finding.key, { dueAt: Date.parse(finding.dueAt ?? '') || 0, scope });
    for (const [key, { dueAt }] of this.#waiting) if (dueAt <= now) this.#waiting.delete(key);
    if (this.#waiting.size < MASS_STRANDING) return [];
    const scopes = new Set(this.#waiting.values().map((each) => each.scope));
    this.#waiting.clear();
    this.#endsAt = now + this.#grace;
    return [...scopes];
  }
}
