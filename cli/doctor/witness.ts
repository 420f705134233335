import {
  attributeSnapshot,
  type Chain,
  type Config,
  type Convention,
  snapshotsOf,
  unique,
  type Verdict,
} from '../../core/index.ts';
import type { Visit } from '../rbac/tour.ts';
import { count, listed } from '../terminal/text.ts';
import { type Check, failed, note, ok } from './check.ts';

const TOPIC = 'witness';
const MOST_PROJECTS = 20;

/** Whether the hub and upstream belong together, as one edge namespace with the UID of an upstream one shows. */
export async function checkWitness(
  hub: Visit,
  live: ReadonlySet<string>,
  follow: (chains: readonly Chain[]) => Promise<Verdict>,
  conventions: readonly Convention[],
  { upstream }: Config,
): Promise<{ check: Check; project?: string }> {
  const unchecked = (why: string) => ({
    check: note(TOPIC, `Whether hub and upstream belong together is open: ${why}`),
  });
  const questions = [...snapshotsOf(hub.items).values()].flatMap((snapshot) => {
    const said = attributeSnapshot(conventions, snapshot);
    const chains = said && 'chains' in said ? (Array.isArray(said.witness) ? said.witness : said.chains) : [];
    return said?.tenant === undefined ? [] : { name: snapshot.name, project: said.tenant, chains };
  });
  if (questions.length === 0) {
    return unchecked(hub.gaps.length > 0 ? 'the hub could not be read.' : 'the hub has no marked edge namespace.');
  }

  const byProject = Map.groupBy(questions, ({ project }) => project);
  let answered = false;
  const candidates = [...byProject].filter(([project]) => live.has(project)).slice(0, MOST_PROJECTS);
  for (const [project, own] of candidates) {
    for (const question of own) {
      const { found, verdict } = await follow(question.chains);
      const matched = verdict === 'live' && found?.at(-1)?.name;
      const proof = `${question.name} is namespace ${matched} of ${project}`;
      if (matched) return { check: ok(TOPIC, `Hub and upstream belong together: ${proof}.`), project };
      answered ||= verdict !== 'unknown';
    }
  }
  if (candidates.length > 0 && !answered) return unchecked('upstream gave no answer about namespaces.');

  const marks = listed(unique(questions.map(({ project }) => project)));
  const fix =
    upstream?.kind === 'kubernetes' && candidates.length === 0
      ? `"upstream.clusterName" is ${upstream.clusterName}, and the hub's marks say ${marks}. Set it to this cluster's.`
      : 'Check that both are of one environment, and that upstream was not restored with new UIDs.';
  const message = `no match upstream was found among the hub's ${count(questions.length, 'edge namespace')}, so a sweep that would delete halts.`;
  return { check: failed(TOPIC, message, { fix }) };
}
