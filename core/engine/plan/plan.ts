// Stores what the pure parts of planning decide: records.ts for each tenant's records, and orders.ts for the ledger.
import pMap from 'p-map';
import type { Problem } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import { actionEntry, recordAction } from '../../store/actions.ts';
import { type Ledger, updateLedger } from '../../store/ledger.ts';
import { type Observations, updateObservations } from '../../store/observations.ts';
import { recordsKeyOf, updateRecords } from '../../store/records.ts';
import { type Store, StoreError } from '../../store/types.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Judgement } from '../prove/judgement.ts';
import { rememberProjects } from '../questions.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { applyDependencies, type Decision } from './decide.ts';
import { isToRemove, type PlanInputs, readPlanInputs } from './inputs.ts';
import { chooseOrders, type Orders, totalsOf } from './orders.ts';
import { planTenant } from './records.ts';
import { applyReview } from './review.ts';
import { rememberRevisions, SELF } from './revisions.ts';
import { tenantsWithWitness } from './witness.ts';

export type { Order } from './orders.ts';

/** A tenant's document is deleted once it has held nothing for this long, so that no run is still writing to it. */
const KEPT_EMPTY = 24 * 60 * 60 * 1000;

const AT_ONCE = { concurrency: 16 };

export interface Plan extends Omit<Orders, 'ledger'> {
  readonly decisions: readonly Decision[];
  /** How many units are plainly live, and so have no decision. */
  readonly live: number;
  readonly paused: Ledger['paused'];
  readonly problems: readonly Problem[];
  /** Why it could not be stored. It then orders no removal, and only puts back what was wrongly deleted. */
  readonly failure?: Problem | undefined;
}

/** A store that reads as this one does, and drops every write. */
const withoutWrites = (store: Store): Store => ({ ...store, putIf: async () => true, delete: async () => {} });

/** Updates each tenant's records, and then the ledger. With `keepLive`, the decisions include the live units. */
async function decideAndReserve(inputs: PlanInputs, store: Store, keepLive = false): Promise<Plan> {
  const { units, inventory, holds, run, review, now } = inputs;
  const known = [...inventory.recorded, ...Object.keys(inventory.origins), ...holds.keys()];
  const tenants = new Map([
    ...known.map((tenant): [string, Unit[]] => [tenant, []]),
    ...Map.groupBy(units.filter(isToRemove), ({ tenant }) => tenant ?? ''),
  ]);
  const decideTenant = async ([tenant, own]: [string, Unit[]]) => {
    const damage = inventory.damaged[recordsKeyOf(tenant)];
    // Without their records, a tenant's units have no grace, approval or removal to go by, and so they stay.
    if (damage) return own.map((unit): Decision => ({ unit, action: 'waiting', notes: [damage] }));
    const { decisions, document } = await updateRecords(store, tenant, (stored) => {
      const planned = planTenant(stored, own, inputs);
      Object.assign(stored, planned.document);
      return planned;
    });
    if (now - (document.emptiedAt ?? now) > KEPT_EMPTY) await store.delete([recordsKeyOf(tenant)]);
    return decisions;
  };
  const recorded = (await pMap(tenants, decideTenant, AT_ONCE)).flat();
  if (review) applyReview(recorded, review);
  applyDependencies(recorded, inventory.selected, run);
  const others = [...units, ...inventory.unattributed].filter(
    (unit) => !isToRemove(unit) && (keepLive || unit.reason !== 'exists'),
  );
  const decisions = [...recorded, ...others.map((unit): Decision => ({ unit, action: 'none', notes: [] }))];
  const { ledger, ...orders } = await updateLedger(store, (stored) => {
    const chosen = chooseOrders(decisions, stored, inputs);
    Object.assign(stored, chosen.ledger);
    return chosen;
  });
  const live = inputs.live.difference(new Set(decisions.flatMap(({ unit }) => unit.roots))).size;
  const damages = Object.values(inventory.damaged).map((message): Problem => ({ cause: 'store', message }));
  return { ...orders, decisions, live, paused: ledger.paused, problems: [...inputs.problems, ...damages] };
}

function remember(observations: Observations, inputs: PlanInputs): void {
  const { run, inventory, judgement, revisions = {}, known, now } = inputs;
  const sawAll = isFull(run.request) && judgement.undecided.length === 0;
  for (const [name, kinds] of Object.entries(inventory.coverage.kinds)) {
    observations.kinds[name] = sawAll ? kinds : { ...observations.kinds[name], ...kinds };
  }
  if (sawAll && inputs.witnessed.size > 0) observations.totals = totalsOf(inputs);
  if (sawAll) observations.witnesses = tenantsWithWitness(judgement);
  rememberRevisions(observations, { revisions, known, now });
}

async function storePlan(inputs: PlanInputs): Promise<Plan> {
  const { run, now, wentBack } = inputs;
  const { store } = run;
  const planned = await decideAndReserve(inputs, store);
  const problems = [...planned.problems];
  if (wentBack) {
    const entry = actionEntry('pause', { by: SELF, reason: wentBack }, now, { details: { run: run.id } });
    await recordAction({ store, warn: (message) => problems.push({ cause: 'store', message }) }, entry);
  }
  // After the ledger, so that a revision that went back is forgotten only once it has paused the sweeper.
  await updateObservations(store, (observations) => remember(observations, inputs));
  await rememberProjects(inputs.judgement, run);
  return { ...planned, problems };
}

/** Decides once over all verdicts, records them and, if the run applies, reserves the units that may go. */
export async function plan(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  const inputs = await readPlanInputs(inventory, judgement, run);
  try {
    return await storePlan(inputs);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    // Putting back and paging must not wait for a store that takes no write.
    const failure: Problem = { cause: 'store', message: error.message };
    const problems = [...inputs.problems, failure];
    return { ...(await decideAndReserve({ ...inputs, problems }, withoutWrites(run.store))), failure };
  }
}

/** What `plan` would decide, with the live units too and with nothing written. */
export async function preview(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  return decideAndReserve(await readPlanInputs(inventory, judgement, run), withoutWrites(run.store), true);
}
