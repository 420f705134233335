import { upstreamUidOf } from '../../conventions/datum/marks.ts';
import { isNamespaceName, isProjectName } from '../../model/kubernetes.ts';
import type { Origin } from '../../store/ledger.ts';
import { type Item, onHub, unique } from '../item.ts';
import type { Place } from '../place.ts';
import { type About, type Ruling, unattributed } from '../question.ts';
import { holdsOf, type Subject } from '../unit.ts';

export function invalidProject(mark: string): Ruling {
  return unattributed('invalid-mark', `Its project mark reads ${JSON.stringify(mark)}, which is no project's name.`);
}

const projectsOf = (items: readonly Item[]) => unique(items.flatMap(({ marks }) => marks.project ?? []));

/** Whose an edge namespace is: by its own mark, else by its contents, else by what the ledger remembers. */
export function attribute(place: Place, origin: Origin | undefined): About<'namespace'> | Ruling {
  const all = [...place.shells, ...place.items];
  const sources = [place.shells.filter(onHub), place.shells, place.items].map(projectsOf);
  const [project, ...others] = sources.find((named) => named.length > 0) ?? (origin ? [origin.project] : []);
  if (project === undefined) return unattributed('no-marks', 'Neither it nor its contents name a project.');
  if (others.length > 0) {
    return unattributed('marks-disagree', `Its contents name several projects: ${[project, ...others].join(', ')}.`);
  }
  if (!isProjectName(project)) return invalidProject(project);
  const remembered = origin?.project === project ? origin.names : [];
  return {
    about: 'namespace',
    project,
    uid: upstreamUidOf(place.name),
    names: unique([...all.flatMap(({ marks }) => marks.namespace ?? []), ...remembered])
      .filter(isNamespaceName)
      .sort(),
    rivals: projectsOf(all).filter((rival) => rival !== project && isProjectName(rival)),
  };
}

export function namespaceSubject(place: Place, question: About<'namespace'> | undefined): Subject {
  const items = [...place.shells, ...place.items, ...place.works];
  const project = question?.project ?? null;
  return {
    keys: [place.name],
    unit: 'namespace',
    project,
    namespace: place.name,
    question,
    items,
    holds: holdsOf(items),
  };
}
