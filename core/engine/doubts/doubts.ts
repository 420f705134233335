// Asks of each stranded unit whether someone may still want it: once for the plan, and again before its deletes.

import { batched, cached, inLayers, reach, unique } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { addressOf } from '../../model/object.ts';
import { type Doubt, idOfDoubt } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import { loadRecords } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import type { Coverage } from '../coverage.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { doubtsIn } from './contents.ts';
import { mayHaveDoubts } from './doubt.ts';
import { inventoryChecker } from './inventories.ts';
import { listersOf } from './lists.ts';
import { doubtsOfUsers, findUsers, partsOf, type User } from './users.ts';
import { otherWritersFinder } from './writers.ts';

/** A PriorityClass may have thousands of users, and a report names this many for each cause. */
const MOST_NAMED = 20;

const noWitness = ({ within }: Run): Doubt => ({
  cause: 'no-witness',
  message: within
    ? `Nothing else in ${within} with such marks has its source on this cluster. The sources may be elsewhere, which a scan of the whole cluster shows.`
    : 'Nothing else with such marks has its source on this cluster. The sources may be elsewhere, or the convention may be wrong.',
});

interface Suspect {
  readonly unit: Unit;
  /** All but those of being in use, which depend on what else stays. */
  readonly doubts: Doubt[];
  readonly users: readonly User[];
}

/** `run.signal` ends its reads. */
async function examine(units: readonly Unit[], coverage: Coverage, run: Run): Promise<Suspect[]> {
  const [finding, findOtherWriters] = [findUsers(units, listersOf(run, run.signal)), otherWritersFinder(units, run)];
  const examineOne = async (unit: Unit): Promise<Suspect> => {
    const convention = conventionNamed(run, unit.convention);
    const own = convention
      ? [...(await findOtherWriters(unit, convention)), ...doubtsIn(unit, convention, coverage)]
      : [];
    const { users = [], unread = [] } = (await finding).get(unit) ?? {};
    return { unit, users, doubts: [...own, ...(unit.doubts ?? []), ...unread] };
  };
  const suspects = await Promise.all(units.map(examineOne));
  // Reads that were given up must not pass for kinds that cannot be read, since that would void approvals.
  if (units.length > 0) run.signal.throwIfAborted();
  return suspects;
}

function shortened(doubts: readonly Doubt[]): Doubt[] {
  return [...Map.groupBy(doubts, ({ cause }) => cause)].flatMap(([cause, all]) => {
    const rest = all.length - MOST_NAMED;
    const named = all.sort((a, b) => (a.message < b.message ? -1 : 1)).slice(0, MOST_NAMED);
    return rest > 0 ? [...named, { cause, message: `The same holds for ${count(rest, 'more object')}.` }] : named;
  });
}

/** Those of these units that stay whatever their doubts: the held ones, and those left out of an approval. */
async function keptAmong(units: readonly Unit[], { store, policy }: Run): Promise<Unit[]> {
  const isExcluded = matcher(policy.projects.exclude);
  const { documents } = await loadRecords(store, unique(units.map(({ tenant }) => tenant ?? '')));
  const excepted = new Set(
    documents.flatMap(({ tenant, records }) =>
      records.flatMap(({ key, exceptedBy, approval }) => (exceptedBy && !approval ? `${tenant} ${key}` : [])),
    ),
  );
  return units.filter(
    ({ tenant, key, holds }) => holds.length > 0 || isExcluded(tenant ?? '') || excepted.has(`${tenant ?? ''} ${key}`),
  );
}

/** Each unit's turn comes after those of its users. Units that use each other, and all behind them, share the last. */
function turnsOf(usersOf: ReadonlyMap<Unit, readonly Unit[]>): Map<Unit, number> {
  const used = [...usersOf.keys()].filter((unit) => usersOf.get(unit)?.length);
  const layers = inLayers(used, (unit) => usersOf.get(unit) ?? []);
  return new Map(layers.flatMap((layer, index) => layer.map((unit) => [unit, index + 1])));
}

/** The same units, with the doubts of the stranded ones and the order in which those may go. */
export async function withDoubts(
  units: readonly Unit[],
  lacksWitness: (unit: Unit) => boolean,
  coverage: Coverage,
  run: Run,
): Promise<readonly Unit[]> {
  const candidates = units.filter((unit) => mayHaveDoubts(unit, run));
  if (candidates.length === 0) return units;
  const suspects = await examine(candidates, coverage, run);
  const stranded = units.filter(({ verdict }) => verdict === 'stranded');
  const unitWith = new Map(stranded.flatMap((unit) => partsOf(unit).map(({ uid }) => [uid, unit] as const)));
  const unitOf = ({ uid, ownerUids }: User) => unitWith.get(uid) ?? unitWith.get(ownerUids[0] ?? '');
  const usersOf = new Map(
    suspects.map(({ unit, users }) => [unit, unique(users.flatMap((user) => unitOf(user) ?? []))]),
  );
  const usedBy = new Map<Unit, Unit[]>();
  for (const [unit, users] of usersOf) for (const user of users) cached(usedBy, user, () => []).push(unit);

  // A lack of witnesses is common to all of a convention's units, and one approval answers it for them all.
  const isInDoubt = ({ doubts, users }: Suspect) => doubts.length > 0 || users.some((user) => !unitOf(user));
  const kept = [...(await keptAmong([...usedBy.keys()], run)), ...suspects.filter(isInDoubt).map(({ unit }) => unit)];
  const staying = reach(kept, (unit) => usedBy.get(unit) ?? []);
  const stays = (user: User) => {
    const unit = unitOf(user);
    return !unit || staying.has(unit);
  };

  const turns = turnsOf(usersOf);
  const doubted = new Map(
    suspects.map(({ unit, doubts, users }): [Unit, Unit] => {
      const inUse = doubtsOfUsers(users.filter(stays), unit);
      const all = shortened([...inUse, ...doubts, ...(lacksWitness(unit) ? [noWitness(run)] : [])]);
      const turn = turns.get(unit);
      const usedUntil = users.map((user) => ({
        uid: user.uid,
        address: addressOf(unitOf(user)?.objects[0] ?? user),
        stays: stays(user),
        goesFirst: !stays(user) && turns.get(unitOf(user) ?? unit) !== turn,
      }));
      return [unit, { ...unit, doubts: all, needsApproval: whyApproval(unit, all), turn, users: usedUntil }];
    }),
  );
  return units.map((unit) => doubted.get(unit) ?? unit);
}

/** One approval answers every reason, so a doubt must not hide the others from the reviewer. */
function whyApproval({ reason, needsApproval, isApprovalBlanket }: Unit, doubts: readonly Doubt[]): string | undefined {
  const reasons = [
    doubts.length > 0 && 'Someone may still want it.',
    reason === 'dropped' && 'Its source dropped it and did not prune it, which may be on purpose.',
    !isApprovalBlanket && needsApproval,
  ];
  return reasons.filter(Boolean).join(' ') || needsApproval;
}

/** Why a unit must stay after all. */
export interface Objection {
  readonly action: 'held' | 'waiting';
  readonly notes: readonly string[];
  /** Those that the plan did not know of. */
  readonly doubts: readonly Doubt[];
}

/** Gives the check of a unit as a look before its deletes shows it. Units that ask at the same time share their lists. */
export function doubtRechecker(coverage: Coverage, run: Run) {
  const examineAll = batched(async (units: Unit[]) => {
    const checkInventories = inventoryChecker(run);
    const checked = await Promise.all(units.map((unit) => checkInventories({ ...unit, holds: [], doubts: [] })));
    const suspects = await examine(checked, coverage, run);
    return new Map(units.map((unit, index) => [unit, suspects[index]]));
  });
  return async (planned: Unit, fresh: Unit): Promise<Objection | undefined> => {
    const suspect = mayHaveDoubts(fresh, run) ? (await examineAll(fresh)).get(fresh) : undefined;
    return suspect && objectionTo(planned, suspect);
  };
}

function objectionTo(planned: Unit, { unit, doubts, users }: Suspect): Objection | undefined {
  if (unit.verdict === 'live') return { action: 'waiting', notes: unit.notes, doubts: [] };
  if (unit.holds.length > 0) return { action: 'held', notes: unit.holds, doubts: [] };
  const known = new Map(planned.users?.map((user) => [user.uid, user]));
  const knownAs = ({ uid, ownerUids }: User) => known.get(uid) ?? known.get(ownerUids[0] ?? '');
  const staying = users.filter((user) => knownAs(user)?.stays ?? true);
  const answered = new Set(planned.doubts?.map(idOfDoubt));
  const added = shortened([...doubtsOfUsers(staying, unit), ...doubts]).filter(
    (each) => !answered.has(idOfDoubt(each)),
  );
  if (added.length > 0)
    return { action: 'waiting', notes: ['A doubt has appeared since it was judged.'], doubts: added };
  const late = doubtsOfUsers(
    users.filter((user) => knownAs(user)?.goesFirst),
    unit,
  );
  return late[0] && { action: 'waiting', notes: [`${late[0].message} It stays until that is gone.`], doubts: [] };
}
