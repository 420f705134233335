// The steps that come before a plan. `sweep` does them in one process, and the workflow shares them among several.
import pMap from 'p-map';
import { chunk } from '../model/collections.ts';
import { needsWideLook } from './observe/look.ts';
import { preload } from './observe/selected.ts';
import type { PackedShard } from './observe/shards.ts';
import {
  type Inventory,
  isReviewed,
  observeLast,
  observePart,
  outlineSurvey,
  type Survey,
  sortSurvey,
} from './observe/survey.ts';
import { withConsequences } from './prove/consequences.ts';
import { judgingEnds, listTenants, openJudge } from './prove/judge.ts';
import { type Judgement, joinJudgements } from './prove/judgement.ts';
import { withoutMoved } from './prove/lone.ts';
import { withQuestions } from './questions.ts';
import type { Run } from './run.ts';
import { heldWhile, type Unit } from './unit.ts';

/** The most tenants and objects that are judged as one batch. */
const BATCH = { entries: 250, objects: 5000 };

/** Two, so that a slow tenant at the end of one batch does not keep the next batch waiting. */
export const BATCHES_AT_ONCE = 2;

/** Lists every cluster, and sorts what is in scope into one shard for each tenant. */
export async function survey(run: Run, mayNarrowPlan = true): Promise<Survey> {
  const outline = await outlineSurvey(run, mayNarrowPlan);
  const parts = await Promise.all(outline.parts.map((part) => observePart(part, outline, run)));
  return sortSurvey(outline, [...parts, await observeLast(outline, run)], run);
}

/** There is always a batch, since judging is also what notices an upstream that lists no tenant. */
export function batchesOf(shards: readonly PackedShard[], mostTenants = BATCH.entries): (readonly PackedShard[])[] {
  const size = { ...BATCH, entries: Math.min(BATCH.entries, mostTenants) };
  return shards.length > 0 ? chunk(shards, size, ({ objects }) => objects) : [[]];
}

/**
 * Asks for the source of every unit. It empties the survey's `shards`, so that each is freed once it is judged. If a plan
 * read only a few namespaces, and a stranded unit may reach beyond them, it surveys the whole hub and judges again.
 */
export async function proveAll(
  { inventory, shards }: Survey,
  run: Run,
  keepLive = false,
): Promise<{ inventory: Inventory; judgement: Judgement }> {
  const [total, until] = [shards.length, judgingEnds(run)];
  const batches = batchesOf(shards.splice(0));
  const tenantLists = await listTenants(total, until, run);
  const judge = openJudge({ coverage: inventory.coverage, total, until, tenantLists, keepLive }, run);
  const judgements = await pMap([...batches.keys()], () => judge(batches.shift() ?? []), {
    concurrency: BATCHES_AT_ONCE,
  });
  const verdicts = joinJudgements(judgements);
  if (inventory.coverage.isNarrow && isReviewed(run) && mayReachBeyond(verdicts, run))
    return proveAll(await survey(run, false), run, keepLive);
  // A run that keeps the live units only explains. Its scope says where to look, and answers no question.
  return { inventory, judgement: await completeJudgement(verdicts, inventory, run, keepLive ? [] : undefined) };
}

/** Whether the look before a delete would list more than the namespaces of the units that may go. */
function mayReachBeyond({ units }: Judgement, run: Run): boolean {
  const going = units.filter((unit) => unit.verdict === 'stranded' || unit.finishing);
  return needsWideLook(going, true) || going.some((unit) => heldWhile(unit, run).length > 0);
}

/** Adds what is read once for all batches: what each removal would take with it, and what holds a unit from elsewhere. */
export async function completeJudgement(
  verdicts: Judgement,
  inventory: Inventory,
  run: Run,
  named = run.request.projects,
): Promise<Judgement> {
  const described = await withConsequences(await withoutMoved(verdicts.units, run), run);
  const units = await withQuestions(described, inventory.coverage, named ?? [], run);
  const selectorsOf = (unit: Unit) =>
    [unit.sources?.usedBy ?? [], unit.sources?.goesAfter ?? [], heldWhile(unit, run)].flat();
  preload(inventory.selected, units.flatMap(selectorsOf));
  return { ...verdicts, units };
}
