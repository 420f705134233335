// Gives a unit its verdict, by asking for each of its sources. A sweep does this to plan, and remove/reconcile.ts does
// it again before and after each delete. A chain is a path of sources, such as a tenant, its namespace and an object in
// that. It keeps a copy only if all of them exist. find.ts sends the GET for each.
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, Found, SourceRef, Verdict } from '../../model/convention.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import type { Evidence } from '../../model/report.ts';
import { type Context, conventionNamed } from '../context.ts';
import { type Unit, verdictOf } from '../unit.ts';
import { find } from './find.ts';
import type { UpstreamReader } from './upstream-reader.ts';

const STUCK_AFTER = 60 * 60 * 1000;

const proven = new WeakSet<Unit>();

/** True only of the very unit that `prove` found stranded. No copy of it is proven, and no store can keep a proof. */
export const isProven = (unit: Unit): boolean => proven.has(unit);

function noteIfStuck({ kind }: SourceRef, { name, deletedAt, finalizers }: Found, now: number): string[] {
  if (deletedAt === undefined || now - deletedAt <= STUCK_AFTER) return [];
  // A namespace's own finalizer is in its spec, which is not read.
  const holders = finalizers?.join(', ') || 'kubernetes';
  return [
    `Upstream ${kind.kind} ${name} has been terminating since ${new Date(deletedAt).toISOString()}, kept by ${holders}.`,
  ];
}

/** Follows a chain to the first link that is not there. Something that is terminating exists. */
async function follow(chain: Chain, reader: UpstreamReader): Promise<Verdict & { readonly isReplaced?: boolean }> {
  const evidence: Evidence[] = [];
  const found: Found[] = [];
  const notes: string[] = [];
  let within: string | undefined;
  let expected: Found | undefined;
  for (const source of chain) {
    const link = await find(source, within, reader);
    evidence.push(...link.evidence);
    expected = link.expected ?? expected;
    if (link.state === 'unknown') {
      return { verdict: 'unknown', reason: 'no-proof', evidence, notes: [link.why], forbidden: link.status === 403 };
    }
    if (link.state === 'nameless') {
      const note = `No mark names an upstream ${source.kind.kind.toLowerCase()} whose absence could be proven.`;
      return { verdict: 'unattributed', reason: 'no-marks', evidence, notes: [note] };
    }
    if (link.state === 'absent') {
      const reason = link.isDropped ? 'dropped' : (link.isReplaced && source.replaced) || source.gone || 'source-gone';
      return {
        verdict: 'stranded',
        reason,
        evidence,
        notes: [],
        found,
        expected,
        isReplaced: reason === source.replaced,
      };
    }
    found.push(link.found);
    notes.push(...noteIfStuck(source, link.found, reader.now));
    if (isKind(source.kind, NAMESPACES)) within = link.found.name;
  }
  return { verdict: 'live', reason: notes.length > 0 ? 'upstream-stuck' : 'exists', evidence, notes, found };
}

/** When the newest link of a live chain was created. */
const newestCreatedAt = ({ found = [] }: Verdict) => Math.max(0, ...found.map(({ createdAt }) => createdAt));

/** Gives `live` if every source of at least one chain exists, and `stranded` only if every chain is proven broken. */
export async function followAll(chains: readonly Chain[], reader: UpstreamReader): Promise<Verdict> {
  const [only] = chains;
  if (only && chains.length === 1) return follow(only, reader);
  const verdicts = await Promise.all(chains.map((chain) => follow(chain, reader)));
  const decisive =
    verdicts.find(({ reason }) => reason === 'exists') ??
    verdicts.find(({ verdict }) => verdict === 'live') ??
    verdicts.find(({ verdict }) => verdict === 'unknown') ??
    verdicts.find(({ verdict }) => verdict === 'unattributed') ??
    verdicts.find(({ isReplaced, reason }) => isReplaced || reason === 'dropped') ??
    verdicts[0];
  if (!decisive) return { verdict: 'unattributed', reason: 'no-marks', evidence: [], notes: ['It names no source.'] };
  const evidence = verdicts.flatMap((verdict) => verdict.evidence);
  // The oldest live chain is reported. If it existed before our delete, that delete was wrong.
  const [oldest = decisive] = verdicts
    .filter(({ verdict }) => verdict === 'live')
    .sort((a, b) => newestCreatedAt(a) - newestCreatedAt(b));
  return {
    ...decisive,
    found: oldest.found,
    evidence: uniqueBy(evidence, ({ request, detail }) => `${request} ${detail}`),
  };
}

/** A stranded unit stays if it would take along an object whose own source exists. `chains` lead to those sources. */
async function withKeepers(verdict: Verdict, chains: readonly Chain[], reader: UpstreamReader): Promise<Verdict> {
  const others = await Promise.all(chains.map((chain) => follow(chain, reader)));
  const index = others.findIndex((other) => other.verdict === 'live');
  const other = others[index] ?? others.find((each) => each.verdict === 'unknown');
  if (!other) return verdict;
  const evidence = [...verdict.evidence, ...other.evidence];
  return other.verdict === 'live' ? { ...verdict, evidence, keeper: chains[index]?.at(-1) } : { ...other, evidence };
}

/**
 * Judges a unit by its sources. It is stranded when every chain breaks. One with no chain but `usedBy` has the verdict
 * that `byUsers` gives, from a look at the clusters.
 */
export async function prove(
  unit: Unit,
  reader: UpstreamReader,
  context: Pick<Context, 'conventions'>,
  byUsers?: Verdict,
): Promise<Unit> {
  const { sources, objects } = unit;
  if (!sources) return unit;
  let verdict = byUsers ?? (await followAll(sources.chains, reader));
  if (verdict.verdict === 'stranded') verdict = await withKeepers(verdict, sources.keptBy ?? [], reader);
  if (verdict.verdict === 'stranded') {
    verdict = { ...verdict, needsApproval: sources.needsApproval };
    verdict = conventionNamed(context, unit.convention)?.review?.(verdict, { sources, objects }) ?? verdict;
  }
  const { keeper } = verdict;
  const kept = keeper
    ? [`Deleting it would also delete an object of ${keeper.called ?? keeper.kind.kind} ${keeper.name}, which exists.`]
    : [];
  // A reason that the convention's review gave is the unit's own.
  const isApprovalBlanket = unit.isApprovalBlanket && verdict.needsApproval === sources.needsApproval;
  const judged = { ...unit, ...verdictOf(verdict), isApprovalBlanket, holds: unique([...unit.holds, ...kept]) };
  if (verdict.verdict === 'stranded') proven.add(judged);
  return judged;
}
