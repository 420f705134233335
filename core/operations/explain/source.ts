// Finds the copies of an object that a customer names as project/namespace/name, and asks upstream for that object.

import { find } from '../../engine/prove/find.ts';
import { followAll } from '../../engine/prove/prove.ts';
import { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { attribute, attributeSnapshot, provenancesOf } from '../../engine/units/attribution.ts';
import type { Chain, Convention, Found } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { isNamespace, type ObjectMeta, type Snapshot, snapshotsOf } from '../../model/object.ts';
import type { Evidence } from '../../model/report.ts';
import { namesKind, type SourceQuery } from './query.ts';
import type { Looking } from './search.ts';

type Names = Pick<SourceQuery, 'project' | 'kind' | 'name'> & { readonly namespace?: string | undefined };

/** What upstream says now of a customer's names. */
export interface ExplainedSource {
  readonly project: string;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly state: 'present' | 'absent' | 'unknown';
  /** The kinds that upstream has by these names or, if it is absent, those that were asked for. */
  readonly kinds: readonly string[];
  /** The kinds that upstream has by these names, and of which the cluster has no copy. */
  readonly unmirrored?: readonly string[] | undefined;
  /** The project or namespace, if it is that which upstream lacks. */
  readonly missing?: 'project' | 'namespace' | undefined;
  readonly evidence: readonly Evidence[];
  readonly notes: readonly string[];
}

function leadsTo({ namespace, kind, name }: SourceQuery, chain: Chain): boolean {
  const last = chain.at(-1);
  const within = last?.namespace ?? chain.findLast((link) => isKind(link.kind, NAMESPACES))?.name;
  if (!last || within !== namespace) return false;
  const isObject = !isKind(last.kind, NAMESPACES);
  return name === undefined || (isObject && last.name === name && (kind === undefined || namesKind(kind, last.kind)));
}

export interface ExplainedCopy {
  readonly meta: ObjectMeta;
  /** True for the copy itself. False for an anchor or a hostname claim, which only refers to the source. */
  readonly isMirror: boolean;
}

/** The copies of a source among some objects. `home` is the namespace that mirrors its own, if that is known. */
export function copiesOf(
  query: SourceQuery,
  objects: Iterable<ObjectMeta>,
  conventions: readonly Convention[],
  home?: string,
): ExplainedCopy[] {
  const { project, namespace, kind, name } = query;
  const isHome = (snapshot: Snapshot) =>
    snapshot.name === home ||
    provenancesOf(attributeSnapshot(conventions, snapshot)).some(
      ({ tenant, names, chains }) =>
        tenant === project &&
        (names?.includes(namespace) || chains.some((chain) => leadsTo({ ...query, name: undefined }, chain))),
    );
  return [...snapshotsOf(objects).values()].flatMap((snapshot) => {
    const isAtHome = isHome(snapshot);
    const all = [...snapshot.namespaces, ...snapshot.objects];
    if (isAtHome && name === undefined) return all.map((meta) => ({ meta, isMirror: isNamespace(meta) }));
    return snapshot.objects.flatMap((meta) => {
      const provenances = provenancesOf(attribute(conventions, meta, snapshot));
      const isMarked = provenances.some(
        ({ tenant, chains }) => tenant === project && chains.some((c) => leadsTo(query, c)),
      );
      const isNamed = isAtHome && meta.name === name && (kind === undefined || namesKind(kind, meta.resource));
      const isMirror = isAtHome && !provenances.some(({ role }) => role === 'placeholder');
      return isMarked || isNamed ? [{ meta, isMirror }] : [];
    });
  });
}

/** Reads upstream for the first convention that knows a customer's names. Each read is sent once. */
export class SourceFinder {
  readonly #context: Looking;
  readonly #reader: UpstreamReader;
  readonly #naming: Convention['naming'];

  constructor(context: Looking) {
    this.#context = context;
    this.#reader = UpstreamReader.open(context, context.signal);
    this.#naming = context.conventions.find(({ naming }) => naming)?.naming;
  }

  follow(chains: readonly Chain[]) {
    return followAll(chains, this.#reader);
  }

  /** The name of the namespace that mirrors a customer's, if that one exists. */
  async homeOf({ project, namespace }: SourceQuery): Promise<string | undefined> {
    const chain = this.#naming?.chainTo(project, namespace) ?? [];
    const { verdict, found } = chain.length > 0 ? await this.follow([chain]) : {};
    const last: Found | undefined = verdict === 'live' ? found?.at(-1) : undefined;
    return last && this.#naming?.mirrorOf(last);
  }

  /** Undefined if no convention can ask for such names. `known` are chains that may tell the kind of a bare name. */
  async lookUp(
    { project, namespace, kind, name }: Names,
    known: readonly Chain[] = [],
  ): Promise<ExplainedSource | undefined> {
    const chain = this.#naming?.chainTo(project, namespace) ?? [];
    const outer = chain.at(-1);
    if (!outer) return undefined;
    const { verdict, reason, evidence, notes } = await this.follow([chain]);
    const asked = { project, namespace, name, kinds: [], evidence, notes };
    if (verdict === 'stranded')
      return { ...asked, state: 'absent', missing: reason === 'project-gone' ? 'project' : 'namespace' };
    if (verdict !== 'live') return { ...asked, state: 'unknown' };
    if (name === undefined) return { ...asked, state: 'present', kinds: [outer.kind.kind] };

    const { on, path } = outer;
    const marked = known.filter((each) => namespace && leadsTo({ about: 'source', project, namespace, name }, each));
    const likely = [...(this.#naming?.kinds ?? []), ...marked.flatMap((each) => each.at(-1)?.kind ?? [])];
    const root = this.#context.upstream?.until(this.#context.signal);
    try {
      const { resources = [] } = (await (path ? root?.at(path) : root)?.discover()) ?? {};
      const kinds = resources.filter((each) =>
        kind ? each.namespaced && namesKind(kind, each) : likely.some((guess) => isKind(guess, each)),
      );
      if (kinds.length === 0)
        return { ...asked, state: 'unknown', notes: [`Upstream serves no ${kind ?? 'such kind'}.`] };
      const all = await Promise.all(
        kinds.map(async (each) => ({ ...(await find({ on, path, kind: each, name }, namespace, this.#reader)), each })),
      );
      // Our role need not cover a kind that was only a guess. It is then not among those that were asked for.
      const answers = all.filter((answer) => kind || answer.state !== 'unknown' || answer.status !== 403);
      const present = answers.filter(({ state }) => state === 'present');
      const doubts = (answers.length > 0 ? answers : all).flatMap((each) => (each.state === 'unknown' ? each.why : []));
      const telling = present.length > 0 ? present : answers;
      return {
        ...asked,
        state: present.length > 0 ? 'present' : doubts.length > 0 ? 'unknown' : 'absent',
        kinds: telling.map(({ each }) => each.kind).sort(),
        evidence: [...evidence, ...telling.flatMap((answer) => answer.evidence)],
        notes: [...notes, ...doubts],
      };
    } catch (error) {
      return { ...asked, state: 'unknown', notes: [messageOf(error)] };
    }
  }
}
