// Whether one source exists. Only a direct GET proves that it does not.
import { cached } from '../../model/collections.ts';
import type { Found, SourceRef } from '../../model/convention.ts';
import { NAMESPACES, type Ref, type Resource } from '../../model/kubernetes.ts';
import type { Evidence } from '../../model/report.ts';
import type { Got, Listed, SourceAnswer, UpstreamReader } from './upstream-reader.ts';

export type SourceState = { readonly evidence: readonly Evidence[]; readonly expected?: Found | undefined } & (
  | { readonly state: 'present'; readonly found: Found }
  | { readonly state: 'absent'; readonly isReplaced: boolean; readonly isDropped?: boolean }
  | { readonly state: 'unknown'; readonly why: string; readonly status: number | undefined }
  /** No list has it, and it has no name to ask for. */
  | { readonly state: 'nameless' }
);

const indexes = new WeakMap<Listed, Map<string, Found>>();

/** By UID or by `namespace/name`. It is indexed on first use, since one list may be asked about every copy. */
function inList(listed: Listed, key: string): Found | undefined {
  const entriesOf = (found: Found) =>
    [found.uid, `${found.namespace ?? ''}/${found.name}`].map((each) => [each, found] as const);
  return cached(indexes, listed, () => new Map(listed.found?.flatMap(entriesOf))).get(key);
}

function gotFrom(listed: Listed | undefined, key: string | undefined): Got | undefined {
  const found = listed && key !== undefined ? inList(listed, key) : undefined;
  return listed && found && { found, evidence: { ...listed.evidence, detail: `has ${found.name}, UID ${found.uid}` } };
}

function unknown(
  { evidence, status }: SourceAnswer,
  why = evidence.detail ?? `${evidence.server} gave no proof.`,
): SourceState {
  return { state: 'unknown', why, status, evidence: [{ ...evidence, answer: 'unknown' }] };
}

/** Why a list cannot be relied on, if it cannot. */
export function doubtAbout(listed: Listed, { on, expects }: SourceRef): SourceState | undefined {
  if (!listed.found) return unknown(listed);
  const isMet = !expects || (expects.name === '*' ? listed.found.length > 0 : inList(listed, `/${expects.name}`));
  return isMet ? undefined : unknown(listed, `${on}: ${expects.otherwise}`);
}

function conclude(source: SourceRef, answers: readonly Got[], before: readonly Evidence[]): SourceState {
  const isSource = ({ uid }: Found) => source.uid === undefined || uid === source.uid;
  const isGoing = ({ deletedAt }: Found) => source.unlessTerminating && deletedAt !== undefined;
  for (const { found, evidence } of answers) {
    if (found && isSource(found) && !isGoing(found)) return { state: 'present', found, evidence: [evidence] };
  }
  const failed = answers.find(({ evidence }) => evidence.answer === 'unknown');
  if (failed) return unknown(failed);
  const explained = answers.map(({ found, evidence }) => {
    const why =
      found && source.unlessTerminating && (isSource(found) ? 'being deleted' : `another ${source.kind.kind}`);
    return why ? { ...evidence, detail: `${evidence.detail}, ${why}` } : evidence;
  });
  const evidence = [...before, ...explained];
  if (source.name === undefined && answers.length === 0) return { state: 'nameless', evidence };
  return { state: 'absent', isReplaced: answers.some(({ found }) => found && !isSource(found)), evidence };
}

/** `byName` is the answer for its name, in the namespace where it should be. */
async function findByUid(source: SourceRef, resource: Resource, byName: readonly Got[], reader: UpstreamReader) {
  const { uid, name, anyNamespace } = source;
  const listed = await reader.list(source, resource);
  if (!listed.found) return unknown(listed);
  const byUid = gotFrom(listed, uid);
  if (byUid) return conclude(source, [byUid], []);
  const others = anyNamespace ? await reader.list(source, NAMESPACES) : undefined;
  if (others && !others.found) return unknown(others);
  const places = others?.found?.map((each) => each.name);
  const elsewhere = places && name !== undefined ? await reader.search(source, resource, name, places) : [];
  // The namesakes in other namespaces may be thousands, and one stands for them all.
  const namesakes = elsewhere.filter(({ found }) => found && found.uid !== uid && found.uid !== byName[0]?.found?.uid);
  const rest = elsewhere.filter(({ found }) => !found || found.uid === uid);
  const answers = [...byName, ...namesakes.slice(0, 1), ...rest];
  return conclude(source, answers, [{ ...listed.evidence, detail: `none has UID ${uid}` }]);
}

/** No GET can name such a source. It is absent if a list of each kind, by its own labels, ends and is empty. */
async function findByLabels(source: SourceRef, labelled: NonNullable<SourceRef['labelled']>, reader: UpstreamReader) {
  const { namespace, name } = source;
  const { selector, nameLabel, otherKinds } = labelled;
  const own = { namespace, labelSelector: `${selector},${nameLabel}=${name}` };
  const evidence: Evidence[] = [];
  // One list over the whole server shows all the sources that are present.
  for (const options of reader.usesLists ? [{ labelSelector: selector }, own] : [own]) {
    for (const kind of [source.kind, ...otherKinds]) {
      const resource = await reader.resolve({ ...source, kind });
      if ('evidence' in resource) return unknown(resource);
      const listed = await reader.list(source, resource, { ...options, nameLabel });
      const got = gotFrom(listed, `${namespace}/${name}`);
      if (got) return conclude(source, [got], []);
      if (options !== own) continue;
      if (!listed.found) return unknown(listed);
      evidence.push({ ...listed.evidence, answer: 'absent' });
    }
  }
  return conclude(source, [], evidence);
}

/** A source counts as absent if it no longer lists the copy, or if its label shows it to be another. No list tells. */
async function findAndCheck(source: SourceRef, ref: Ref, reader: UpstreamReader): Promise<SourceState> {
  const { mustList, label } = source;
  const got = await reader.get(source, ref, mustList !== undefined);
  const absent = (why: string, isDropped: boolean): SourceState => {
    const evidence = [{ ...got.evidence, detail: `${got.evidence.detail}, ${why}` }];
    return { state: 'absent', isReplaced: !isDropped, isDropped, evidence };
  };
  if (mustList && got.inventory?.has(mustList) === false) return absent('which no longer lists it', true);
  const actual = label && got.labels?.[label.key];
  if (!label || actual === undefined || actual === label.value) return conclude(source, [got], []);
  return absent(`another ${source.kind.kind}: its ${label.key} is ${actual}, not ${label.value}`, false);
}

/** Asks whether one source exists. `within` is the Namespace that the link before it in the chain found. */
export async function find(
  source: SourceRef,
  within: string | undefined,
  reader: UpstreamReader,
): Promise<SourceState> {
  if (source.labelled) return findByLabels(source, source.labelled, reader);
  const resource = await reader.resolve(source);
  if ('evidence' in resource) return unknown(resource);
  const { name, uid, expects } = source;
  const namespace = resource.namespaced ? (source.namespace ?? within) : undefined;
  if ((source.mustList || source.label) && name) return findAndCheck(source, { resource, namespace, name }, reader);
  // That a server has any tenant at all is checked when they are judged.
  const listed =
    reader.usesLists || (expects && expects.name !== '*') ? await reader.list(source, resource) : undefined;
  const doubt = listed && doubtAbout(listed, source);
  if (doubt) return doubt;
  const expected = gotFrom(listed, expects && `/${expects.name}`)?.found;

  // During a removal a list may be shared, and so is older than a GET. Only that shows a name to be another's.
  const named = reader.usesLists ? gotFrom(listed, `${namespace ?? ''}/${name}`) : undefined;
  const got =
    gotFrom(listed, uid) ??
    (name === undefined ? undefined : (named ?? (await reader.get(source, { resource, namespace, name }))));
  const answers = got ? [got] : [];
  const byName = conclude(source, answers, []);
  const isSettled = uid === undefined || byName.state === 'present';
  return { ...(isSettled ? byName : await findByUid(source, resource, answers, reader)), expected };
}
