// A witness is one copy whose source is there. It shows that the copies and the sources belong together.

import { followAll } from '../../engine/prove/prove.ts';
import type { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { isRefused, needsWitness, type Provenance, poolOf, provenancesOf } from '../../engine/units/attribution.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Convention, SourceRef } from '../../model/convention.ts';
import { describeObject, isNamespace, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { count, listed } from '../../model/words.ts';
import { asksOn } from '../setup.ts';
import { isOf, type Visits } from '../visit.ts';
import { type Check, failed, note, ok } from './check.ts';

const TOPIC = 'witness';
const MOST_TRIES = 200;
const SEE_SOURCE = '"edge-sweeper explain" shows the source that a copy is taken to have.';

type AttributedObject = Provenance & { readonly object: ObjectMeta };

const serversOf = (pool?: string) => `hub and ${pool || 'upstream'}`;

/** Tries one copy of each tenant before a second of any. Gives 'unknown' if no source could be asked for. */
async function findWitness(provenances: readonly AttributedObject[], reader: UpstreamReader) {
  let isAnswered = provenances.length === 0;
  const inOrder = unique([...uniqueBy(provenances, ({ tenant }) => tenant), ...provenances]);
  for (const provenance of inOrder.slice(0, MOST_TRIES)) {
    const { witness, chains } = provenance;
    const { found, verdict } = await followAll(Array.isArray(witness) ? witness : chains, reader);
    if (verdict === 'live') return { ...provenance, source: found?.at(-1)?.name };
    isAnswered ||= verdict !== 'unknown';
  }
  return isAnswered ? 'none' : 'unknown';
}

const open = (name: string, servers: string, why: string) =>
  note(TOPIC, `${name}: whether ${servers} belong together is open: ${why}`);

function missing({ name, advice }: Convention, servers: string, among: number, foreign: readonly string[]): Check {
  const fix = advice?.noWitness(foreign) ?? `Check that ${servers} are of one environment. ${SEE_SOURCE}`;
  const message = `${name}: no source was found for ${count(among, 'object')} that could show that ${servers} belong together, so a sweep that would delete halts.`;
  return { ...failed(TOPIC, message, { fix }), message };
}

async function checkPool(
  convention: Convention,
  provenances: readonly AttributedObject[],
  isAsked: (provenance: Provenance) => boolean,
  reader: UpstreamReader,
): Promise<Check> {
  const [{ name }, servers] = [convention, serversOf(provenances[0]?.pool)];
  const candidates = provenances.filter(({ witness }) => witness);
  if (candidates.length === 0) return open(name, servers, 'none of its copies can show it.');
  const witness = await findWitness(candidates.filter(isAsked), reader);
  if (witness === 'none') return missing(convention, servers, candidates.length, []);
  if (witness === 'unknown') return open(name, servers, 'there was no answer about its sources.');
  const { object, tenant, chains, source } = witness;
  const proof =
    isNamespace(object) && chains.some((chain) => chain.length > 1 || chain[0]?.uid)
      ? `${object.name} is namespace ${source} of ${tenant}`
      : `${describeObject(object)} of ${tenant} has its source, ${source}`;
  return ok(TOPIC, `${name}: ${servers} belong together: ${proof}.`);
}

/** For sources on the hub. Without a witness there, a sweep does not halt, but doubts every unit. */
async function checkHubWitness(
  name: string,
  provenances: readonly AttributedObject[],
  reader: UpstreamReader,
): Promise<Check[]> {
  if (provenances.length === 0 || (await findWitness(provenances, reader)) !== 'none') return [];
  const message = `${name}: no source was found for any of its ${count(provenances.length, 'object')}, so it has no witness.`;
  const fix = `The sources may be on another cluster, or the convention may be wrong. ${SEE_SOURCE}`;
  return [note(TOPIC, message, { fix })];
}

/** A misspelt namespace makes every copy look stranded, and each GET there proves an absence. */
async function checkSourceNamespaces(
  name: string,
  provenances: readonly AttributedObject[],
  reader: UpstreamReader,
): Promise<Check[]> {
  const sources = provenances
    .flatMap(({ chains }) => chains.flatMap((chain) => chain.at(-1) ?? []))
    .filter(({ namespace, path, labelled }) => namespace && !path && !labelled);
  const checkKind = async (same: readonly SourceRef[]) => {
    const [source] = same;
    const resource = source && (await reader.resolve(source));
    if (!source || !resource || 'evidence' in resource || !resource.namespaced) return [];
    const { found } = await reader.list(source, resource);
    const occupied = new Set(found?.map(({ namespace }) => namespace));
    const empty = unique(same.flatMap(({ namespace }) => (namespace && !occupied.has(namespace) ? namespace : [])));
    const message = `${name}: its copies name sources in ${listed(empty)}, where the ${source.on} has no ${resource.kind} at all.`;
    const fix = `If the sources are in another namespace, correct the convention. ${SEE_SOURCE}`;
    return found && empty.length > 0 ? [note('conventions', message, { fix })] : [];
  };
  const byKind = Map.groupBy(sources, ({ on, kind }) => `${on} ${kindIdOf(kind)}`).values();
  return (await Promise.all(byKind.map(checkKind))).flat();
}

/** One check for each pool that needs a witness, but one for all those that have it. */
async function checkPools(
  convention: Convention,
  provenances: readonly AttributedObject[],
  isAsked: (provenance: Provenance) => boolean,
  reader: UpstreamReader,
): Promise<Check[]> {
  const checked = await Promise.all(
    Map.groupBy(provenances, poolOf)
      .values()
      .map(async (same) => ({ pool: same[0]?.pool ?? '', check: await checkPool(convention, same, isAsked, reader) })),
  );
  const [first, ...others] = checked.filter(({ check }) => check.status === 'ok');
  const also = others.length > 0 ? ` So it is with ${listed(others.map(({ pool }) => pool))}.` : '';
  return [
    ...(first ? [{ ...first.check, message: first.check.message + also }] : []),
    ...checked.flatMap(({ check }) => (check.status === 'ok' ? [] : check)),
  ];
}

/** Whether a convention's copies and the servers that it asks belong together. */
export async function checkWitnesses(
  convention: Convention,
  { hub, copies }: Visits,
  isAsked: (provenance: Provenance) => boolean,
  reader: UpstreamReader,
): Promise<Check[]> {
  const { name, sharing, isFallback } = convention;
  const own = copies.filter((copy) => isOf(copy, convention));
  const provenances = own
    .flatMap(({ object, attributed }) => provenancesOf(attributed).map((provenance) => ({ ...provenance, object })))
    .filter((provenance) => provenance.convention === name);
  const asked = provenances.filter(isAsked);
  // Only a system whose sources are in few namespaces, or a convention that a user wrote, can have the wrong one.
  const namespaces = sharing && !isFallback ? await checkSourceNamespaces(name, asked, reader) : [];
  const remote = provenances.filter(needsWitness);
  if (remote.length > 0) return [...(await checkPools(convention, remote, isAsked, reader)), ...namespaces];
  if (asksOn('upstream', [convention]).length === 0)
    return [...(await checkHubWitness(name, asked, reader)), ...namespaces];

  const foreign = own.flatMap(({ attributed }) =>
    isRefused(attributed) && attributed.unattributed === 'other-upstream' ? (attributed.tenant ?? []) : [],
  );
  if (foreign.length > 0) return [missing(convention, serversOf(), foreign.length, unique(foreign))];
  return [open(name, serversOf(), hub.gaps.length > 0 ? 'the hub could not be read.' : 'the hub has no copy.')];
}
