// A witness is one copy whose source exists. Without one, the config may name the wrong upstream, where every source
// would be absent. A pool is a set of copies that need a witness of their own, mostly those of one convention.
import type { ListOptions } from '../../kube/types.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { emptySnapshot, HUB } from '../../model/object.ts';
import type { Halt } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import type { Observations } from '../../store/observations.ts';
import { listRecordKeys, recordsKeyOf } from '../../store/records.ts';
import { type Context, conventionNamed } from '../context.ts';
import { metaReader } from '../observe/meta.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Judgement } from '../prove/judgement.ts';
import { followAll } from '../prove/prove.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import type { Run } from '../run.ts';
import { attributeSnapshot, type Candidate, candidatesOf } from '../units/attribution.ts';

const MAX_TRIES = 20;

/** Most hubs show a witness among their first few namespaces. */
const SAMPLE = 100;

/** Some live tenants, for scoped runs to look among before they list every namespace. */
export const tenantsWithWitness = ({ liveTenants, candidates }: Judgement): string[] =>
  unique([...candidates.map(({ tenant }) => tenant), ...liveTenants]).slice(0, MAX_TRIES);

export const conventionOfPool = (pool: string): string => pool.split(/[/ ]/)[0] ?? pool;

export function noWitness(pool: string, context: Pick<Context, 'conventions'>): Halt {
  const said = conventionNamed(context, conventionOfPool(pool))?.noWitness;
  const [name, part] = pool.split('/');
  const lack = `${part ? `${part}: ` : ''}${said ?? `No copy under the convention ${name} has its source`}`;
  const message = `${lack}, so this may be the wrong upstream, or one restored with new UIDs. Run "edge-sweeper doctor".`;
  return { limit: 'witness', message, convention: conventionOfPool(pool) };
}

/** Possible witnesses among the hub's namespaces. A scoped survey has read only the namespaces in its scope. */
async function listCandidates(
  { clusters, conventions, signal, policy }: Run,
  options: ListOptions,
): Promise<Candidate[]> {
  const toMeta = metaReader(conventions, clusters.propagation);
  const isIncluded = matcher(policy.projects.include);
  const found = await clusters.hub.until(signal).list(NAMESPACES, options, (object) => {
    const namespace = toMeta(HUB, NAMESPACES, object);
    return candidatesOf(
      attributeSnapshot(conventions, { ...emptySnapshot(namespace.name), namespaces: [namespace] }),
      namespace,
    );
  });
  return found.flat().filter(({ tenant }) => isIncluded(tenant));
}

interface WitnessSearch {
  readonly inventory: Inventory;
  readonly judgement: Judgement;
  readonly known: Observations;
  readonly run: Run;
}

/** The pools that have a witness. If judging showed none for a `wanted` pool, more copies are tried. */
export async function findWitnesses(wanted: readonly string[], { inventory, judgement, known, run }: WitnessSearch) {
  const witnessed = new Set(judgement.witnessed);
  const lacking = () => wanted.filter((pool) => !witnessed.has(pool));
  if (lacking().length === 0) return witnessed;

  const reader = UpstreamReader.open(run, run.signal);
  const recorded = new Set(await listRecordKeys(run.store));
  const doubted = new Set(
    judgement.units.flatMap(({ verdict, sources }) => (verdict === 'live' ? [] : JSON.stringify(sources?.chains))),
  );
  const tried = new Map(wanted.map((pool) => [pool, new Set<string>()]));
  const search = async (candidates: readonly Candidate[]) => {
    // One for each tenant comes before a second of any, and tenants with something stranded come last.
    const firsts = new Set(uniqueBy(candidates, ({ pool, tenant }) => `${pool} ${tenant}`));
    const rank = (each: Candidate) => Number(!firsts.has(each)) + 2 * Number(recorded.has(recordsKeyOf(each.tenant)));
    for (const { pool, chains } of Object.values(Object.groupBy(candidates, rank)).flatMap((each) => each ?? [])) {
      const [asked, id] = [tried.get(pool), JSON.stringify(chains)];
      if (!asked || witnessed.has(pool) || asked.size >= MAX_TRIES || asked.has(id) || doubted.has(id)) continue;
      asked.add(id);
      if ((await followAll(chains, reader)).verdict === 'live') witnessed.add(pool);
    }
  };
  await search([...judgement.candidates, ...inventory.candidates]);
  if (isFull(run.request) && judgement.undecided.length === 0) return witnessed;
  // The store only says where to look. The copy and its source are both read now.
  const selectors = run.conventions.flatMap(({ locate }) => locate?.selector(known.witnesses ?? []) ?? []);
  const remembered = selectors.map((labelSelector) => ({ labelSelector, cached: true }));
  for (const options of [{ sample: SAMPLE }, ...remembered, {}]) {
    if (lacking().some((pool) => (tried.get(pool)?.size ?? 0) < MAX_TRIES))
      await search(await listCandidates(run, options));
  }
  return witnessed;
}
