import type { Halt } from '../../model/report.ts';
import { type Ledger, readLedger, updateLedger } from '../../store/ledger.ts';
import { isOffLimits } from '../coverage.ts';
import { HUB } from '../item.ts';
import type { Judgement } from '../judge/judge.ts';
import { isFull } from '../request.ts';
import type { Run } from '../run.ts';
import type { Inventory } from '../survey/survey.ts';
import { type Memory, memoryOf, type Unit } from '../unit.ts';
import { type Decision, decide } from './decide.ts';
import { chargeOf, passedCaps, passedShares } from './limits.ts';
import { recordSightings, type Vanished } from './sightings.ts';
import { findWitness } from './witness.ts';

/** A unit that the plan has reserved, which is the only kind that removal accepts. */
export interface Order {
  readonly unit: Unit;
  readonly memory: Memory;
}

export interface Plan {
  readonly decisions: readonly Decision[];
  /** Empty unless the run applies. */
  readonly orders: readonly Order[];
  readonly vanished: readonly Vanished[];
  readonly halts: readonly Halt[];
  readonly paused: Ledger['paused'];
}

const NO_WITNESS: Halt = {
  limit: 'witness',
  message:
    'No edge namespace matches upstream by UID, so this may be the wrong upstream, or one restored with new UIDs. Run "edge-sweeper doctor".',
};

function reserve(ledger: Ledger, decision: Decision, run: Run, now: number): Order[] {
  const { unit, started, counts } = decision;
  if (!unit.question) return [];
  const memory = memoryOf(unit, unit.question, run.id, decision.memory);
  if (counts) ledger.charges.push(chargeOf(decision, run.id, now));
  for (const sighting of unit.keys.flatMap((key) => ledger.sightings[key] ?? [])) {
    const earlier = started ? sighting.removal : undefined;
    sighting.removal = { state: 'reserved', reason: unit.reason, ...earlier, ...memory };
  }
  return [{ unit, memory }];
}

function checkLimits(decisions: readonly Decision[], ledger: Ledger, draft: Draft): Halt[] {
  const { run, inventory, judgement, now } = draft;
  const { limits } = run.policy;
  const wanted = decisions.filter(({ action, counts }) => action === 'due' && counts);
  if (wanted.length === 0) return [];
  const caps = passedCaps(
    wanted.map((decision) => chargeOf(decision, run.id, now)),
    ledger.charges,
    limits,
  );
  if (!isFull(run.request)) return caps;
  const anchors = judgement.projects.reduce((total, project) => total + project.anchors, 0);
  const namespaces = judgement.projects.reduce((total, project) => total + project.namespaces, 0);
  const unattributed = inventory.unattributed.filter(({ unit }) => unit === 'namespace').length;
  return [...caps, ...passedShares(decisions, { namespaces: namespaces + unattributed, anchors }, limits)];
}

interface Draft {
  readonly inventory: Inventory;
  readonly judgement: Judgement;
  readonly run: Run;
  readonly now: number;
  readonly witness: boolean;
}

/** Decides on every unit and writes that into `ledger`. It reads nothing else, so it can run again on a newer ledger. */
function planOn(ledger: Ledger, draft: Draft): Plan {
  const { inventory, judgement, run, now, witness } = draft;
  const before = { ...ledger.sightings };
  const vanished = recordSightings(ledger, inventory, judgement, run, now);
  ledger.charges = ledger.charges.filter(({ at }) => now - at < run.policy.limits.window);

  const units = [...judgement.projects.flatMap((project) => project.units), ...inventory.unattributed];
  const decisions = decide(units, ledger, before, run, now);
  const due = decisions.filter(({ action }) => action === 'due');
  const lacksWitness = !witness && due.some(({ unit }) => !unit.finishing);
  const halts = lacksWitness ? [NO_WITNESS] : checkLimits(decisions, ledger, draft);

  const charges = Map.groupBy(ledger.charges, ({ id }) => id);
  // A unit that has grown since it was reserved needs more than its share.
  const isPaidFor = (decision: Decision) => {
    const { id, objects } = chargeOf(decision, run.id, now);
    return charges.get(id)?.some((charge) => charge.objects >= objects);
  };
  const mayGo = (decision: Decision) =>
    lacksWitness
      ? decision.unit.finishing
      : halts.length === 0 || decision.approved || decision.started || isPaidFor(decision);
  const applies = run.request.apply && !ledger.paused && !isOffLimits(inventory.coverage.gaps, HUB);
  // What is new goes first, so that units which stay blocked cannot use up every run's time.
  const going = (applies ? due.filter(mayGo) : []).sort((a, b) => Number(a.started) - Number(b.started));
  const orders = going.flatMap((decision) => reserve(ledger, decision, run, now));
  return { decisions, orders, vanished, halts, paused: ledger.paused };
}

async function draftOf(inventory: Inventory, judgement: Judgement, run: Run): Promise<Draft> {
  run.onProgress?.({ step: 'plan' });
  const anyStranded = judgement.projects.some(({ units }) => units.some(({ verdict }) => verdict === 'stranded'));
  // A search that is cut short says nothing about upstream, and a stopped run deletes nothing either way.
  const witness =
    !anyStranded || run.signal.aborted || (await findWitness(judgement, await readLedger(run.store), run));
  return { inventory, judgement, run, now: run.clock.now(), witness };
}

/** Decides once over all verdicts, records the sightings and, if the run applies, reserves the units that may go. */
export async function plan(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  const draft = await draftOf(inventory, judgement, run);
  const stopped = { ...draft, witness: true, run: { ...run, request: { ...run.request, apply: false } } };
  return updateLedger(run.store, (ledger) => planOn(ledger, run.signal.aborted ? stopped : draft));
}

/** What `plan` would decide, with nothing written. */
export async function preview(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  return planOn(await readLedger(run.store), await draftOf(inventory, judgement, run));
}
