import { matcher } from '../../model/globs.ts';
import type { Ledger, Sighting } from '../../store/ledger.ts';
import { blindSpots, type Gap, hides } from '../coverage.ts';
import { isWork, onHub, unique } from '../item.ts';
import type { Judgement } from '../judge/judge.ts';
import { inScope, isFull } from '../request.ts';
import type { Run } from '../run.ts';
import type { Inventory } from '../survey/survey.ts';
import type { Unit } from '../unit.ts';

/** A unit that an earlier run began to remove and that is now nowhere to be seen. */
export interface Vanished {
  readonly sighting: Sighting;
  /** Where it may still be. With none, it is gone. */
  readonly unseen: readonly Gap[];
}

/** Whether this is what the remembered removal left, and not something created since under the same key. */
function continues(unit: Unit, { removal }: Sighting): boolean {
  if (!removal) return true;
  const known = unit.items.filter((item) => onHub(item) && !isWork(item) && !item.scaffold);
  const isShellless = unit.unit === 'namespace' && known.every(({ resource }) => resource.namespaced);
  return known.length === 0 || isShellless || known.some(({ uid }) => removal.uids.includes(uid));
}

function sight(ledger: Ledger, unit: Unit, gaps: readonly Gap[], run: Run, now: number): void {
  const { question, namespace, networks } = unit;
  if (!question) return;
  if (question.about === 'namespace') ledger.origins[namespace] = { project: question.project, names: question.names };
  for (const key of unit.keys) {
    const known = ledger.sightings[key];
    const earlier = known?.project === question.project && continues(unit, known) ? known : undefined;
    const unseen = earlier?.clusters.filter((cluster) => gaps.some((gap) => hides(gap, cluster))) ?? [];
    ledger.sightings[key] = {
      unit: unit.unit,
      project: question.project,
      namespace,
      clusters: unique([...unit.items.map(({ cluster }) => cluster), ...unseen]).sort(),
      networks: networks && [...networks],
      firstSeen: earlier?.firstSeen ?? now,
      signalled: run.request.trigger === 'signal' || earlier?.signalled,
      approval: earlier?.approval,
      removal: earlier?.removal,
    };
  }
}

/** Drops the sightings in scope that are live or gone, and returns the removals among them. */
function forget(ledger: Ledger, judgement: Judgement, gaps: readonly Gap[], run: Run): Vanished[] {
  const units = judgement.projects.flatMap((project) => project.units);
  const live = new Set(judgement.projects.flatMap((project) => project.live));
  const isOpen = ({ verdict, finishing }: Unit) => verdict === 'stranded' || verdict === 'unknown' || finishing;
  const open = new Set(units.filter(isOpen).flatMap(({ keys }) => keys));
  const judged = new Set(units.flatMap(({ keys }) => keys));
  const unknown = new Set(units.filter(({ verdict }) => verdict === 'unknown').map(({ keys }) => keys[0]));
  const undecided = new Set(judgement.undecided);
  const isIncluded = matcher(run.policy.projects.include);

  const vanished: Vanished[] = [];
  for (const [key, sighting] of Object.entries(ledger.sightings)) {
    const { project, namespace, removal, clusters } = sighting;
    if (!inScope(run.request, sighting) || !isIncluded(project) || undecided.has(project)) continue;
    if (!live.has(key) && (open.has(key) || unknown.has(namespace))) continue;
    // A tree whose namespace turned out stranded is now part of that unit.
    const isMissing = !live.has(key) && !judged.has(key) && !open.has(namespace);
    if (isMissing && removal?.state === 'started') {
      const unseen = blindSpots(gaps, sighting.unit, removal.ids);
      if (key === removal.keys[0]) vanished.push({ sighting, unseen });
      if (unseen.length > 0) continue;
    } else if (isMissing && clusters.every((cluster) => gaps.some((gap) => hides(gap, cluster)))) continue;
    delete ledger.sightings[key];
  }
  return vanished;
}

function rememberOrigins(ledger: Ledger, { origins, coverage }: Inventory, run: Run): void {
  const isIncluded = matcher(run.policy.projects.include);
  const sawHub = isFull(run.request) && !coverage.gaps.some(onHub);
  for (const [name, { project }] of Object.entries(ledger.origins)) {
    if (sawHub && isIncluded(project) && !origins[name] && !ledger.sightings[name]) delete ledger.origins[name];
  }
  Object.assign(ledger.origins, origins);
}

/** Writes a run's verdicts into the ledger. */
export function recordSightings(ledger: Ledger, inventory: Inventory, judgement: Judgement, run: Run, now: number) {
  const { gaps } = inventory.coverage;
  const vanished = forget(ledger, judgement, gaps, run);
  for (const unit of judgement.projects.flatMap(({ units }) => units)) {
    if (unit.verdict === 'stranded') sight(ledger, unit, gaps, run, now);
  }
  rememberOrigins(ledger, inventory, run);
  if (isFull(run.request)) ledger.cursor = judgement.undecided[0];
  return vanished;
}
