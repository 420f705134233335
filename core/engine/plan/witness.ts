import { isEdgeNamespace } from '../../conventions/datum/marks.ts';
import { matcher } from '../../model/globs.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { Ledger } from '../../store/ledger.ts';
import { HUB, toItem } from '../item.ts';
import { Inquiry } from '../judge/inquiry.ts';
import { inquiryOptions, type Judgement } from '../judge/judge.ts';
import { ruleOnNamespace } from '../judge/rules.ts';
import { emptyPlace } from '../place.ts';
import type { About } from '../question.ts';
import { isFull } from '../request.ts';
import type { Run } from '../run.ts';
import { attribute } from '../survey/attribute.ts';

const MAX_TRIES = 20;

/** Most hubs show a witness among their first few namespaces. One with a backlog may need them all read. */
const SAMPLES = [100, undefined];

/** Edge namespaces not known to be stranded, one per project before a second of any. */
async function others(run: Run, ledger: Ledger, judged: Set<string>, sample?: number): Promise<About<'namespace'>[]> {
  const isIncluded = matcher(run.policy.projects.include);
  const questions = await run.clusters.hub.until(run.signal).list(NAMESPACES, { sample }, (object) => {
    const { name } = object.metadata;
    if (!isEdgeNamespace(name) || ledger.sightings[name] || judged.has(name)) return undefined;
    const question = attribute(
      { ...emptyPlace(name), shells: [toItem(HUB, NAMESPACES, object)] },
      ledger.origins[name],
    );
    return 'about' in question && isIncluded(question.project) ? question : undefined;
  });
  const groups = [...Map.groupBy(questions, ({ project }) => project).values()];
  return [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))];
}

/** Whether some edge namespace matches upstream by UID, which shows that hub and upstream belong together. */
export async function findWitness(judgement: Judgement, ledger: Ledger, run: Run): Promise<boolean> {
  if (judgement.projects.some(({ witness }) => witness)) return true;
  const options = inquiryOptions(run, run.signal);
  const tried = new Set<string>();
  const anyMatches = async (questions: readonly About<'namespace'>[]) => {
    for (const question of questions) {
      if (tried.size >= MAX_TRIES || tried.has(question.uid)) continue;
      tried.add(question.uid);
      if ((await ruleOnNamespace(new Inquiry(question.project, options), question, 'namespace')).matched) return true;
    }
    return false;
  };
  if (await anyMatches(judgement.projects.flatMap(({ untried }) => untried ?? []))) return true;
  if (isFull(run.request) && judgement.undecided.length === 0) return false;
  const judged = new Set(judgement.projects.flatMap(({ units }) => units.map(({ keys }) => keys[0])));
  for (const sample of SAMPLES) {
    if (tried.size < MAX_TRIES && (await anyMatches(await others(run, ledger, judged, sample)))) return true;
  }
  return false;
}
