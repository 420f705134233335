import type { LimitFunction } from 'p-limit';
import { type Item, isShell, isTerminating, isWork } from '../item.ts';
import { findCluster } from '../members.ts';
import type { Order } from '../plan/plan.ts';
import { toSaved } from '../redact.ts';
import { recreate } from '../restore/recreate.ts';
import type { Run } from '../run.ts';
import type { Subject } from '../unit.ts';
import { type Condemned, Demolition, type Site } from './demolition.ts';
import type { Outcome } from './outcome.ts';
import type { Proof, Prover } from './prove.ts';
import type { Rereader } from './reread.ts';

export interface Crew {
  readonly run: Run;
  readonly site: Site;
  readonly prover: Prover;
  /** Aborts when deleting must stop. */
  readonly stop: AbortSignal;
  /** Bounds how many units are between their proof and their deletes, so that no proof waits long in a queue. */
  readonly slot: LimitFunction;
}

type Result = Omit<Outcome, 'key'>;

export const NOT_STARTED: Result = { action: 'due', notes: ['The run stopped before it.'], touched: false };

const condemns = (proof: Proof): proof is Proof & { verdict: 'stranded' } =>
  proof.verdict === 'stranded' && proof.waitsFor === undefined;

function spared({ waitsFor, ...ruling }: Proof): Result {
  if (waitsFor !== undefined && ruling.verdict !== 'live')
    return { action: 'waiting', notes: [waitsFor], touched: false };
  return { action: 'none', notes: [], ruling, touched: false };
}

/** The part of a namespace that is on the clusters where we began to delete it. */
function begunPart({ memory }: Order, subject: Subject): Subject {
  const begun = subject.items.filter((item) => isShell(item) && isTerminating(item) && memory.uids.includes(item.uid));
  const items = subject.items.filter((item) => !isWork(item) && begun.some(({ cluster }) => cluster === item.cluster));
  return { ...subject, items };
}

/** Re-creates what was just deleted, from what was read, so that Secrets keep their data. */
async function putBack(demolition: Demolition, reader: Rereader, proof: Proof, { run }: Crew): Promise<Result> {
  const saved = demolition.deleted.map((item) => toSaved(item.cluster, item.resource, reader.whole(item), true));
  const cluster = (name: string) => findCluster(run.clusters, name)?.until(run.lastCall);
  const lost = (await recreate(saved, { cluster, clock: run.clock, apply: true, keep: false })).filter(
    ({ lost }) => lost,
  );
  const { waitsFor: _waitsFor, ...ruling } = proof;
  const notes =
    lost.length === 0
      ? ['It was no longer proven stranded after its deletion began, so what was deleted was put back.']
      : [
          `It was no longer proven stranded after its deletion began. Run "edge-sweeper restore ${run.id}".`,
          ...lost.map(({ kind, name, why }) => `${kind} ${name} could not be put back: ${why}`),
        ];
  return { action: lost.length === 0 ? 'none' : 'failed', notes, ruling, touched: true };
}

async function finish(condemned: Condemned, crew: Crew): Promise<Result> {
  const demolition = new Demolition(condemned, crew.site);
  await crew.slot(() => demolition.deleteObjects());
  await demolition.releaseObjects();
  await demolition.deleteNamespaces();
  return demolition.outcome(crew.stop.aborted);
}

/** Steps 2 to 5 for a unit that has been read whole and saved. */
export async function removeUnit(order: Order, subject: Subject, reader: Rereader, crew: Crew): Promise<Result> {
  if (crew.stop.aborted) return NOT_STARTED;
  const whole = (item: Item) => reader.whole(item);
  if (order.unit.finishing) return finish({ subject: begunPart(order, subject), proof: 'deletion-begun', whole }, crew);
  const question = subject.question ?? order.memory.question;
  const prove = () => crew.prover.prove(question, order.unit);

  const begun = await crew.slot(async () => {
    const proof = crew.stop.aborted ? undefined : await prove();
    if (!proof || crew.stop.aborted) return NOT_STARTED;
    if (!condemns(proof)) return spared(proof);
    const condemned: Condemned = { subject, proof, whole };
    const demolition = new Demolition(condemned, crew.site);
    await demolition.deleteObjects();
    return demolition;
  });
  if (!(begun instanceof Demolition)) return begun;
  await begun.releaseObjects();

  let proof = await prove();
  if (condemns(proof) && (await begun.deleteAbandoned())) proof = await prove();
  // No upstream object stands behind a shared object's last deletion, so any doubt puts it back.
  const isWanted = question.about === 'last-edge-namespace' ? !condemns(proof) : proof.verdict === 'live';
  if (isWanted) return begun.deleted.length > 0 ? putBack(begun, reader, proof, crew) : spared(proof);
  const { waitsFor: _waitsFor, ...ruling } = proof;
  if (proof.verdict !== 'stranded') {
    const outcome = begun.outcome(crew.stop.aborted);
    const note = `Upstream gave no proof after the deletes. If it is live, run "edge-sweeper restore ${crew.run.id}".`;
    return { ...outcome, action: outcome.touched ? 'failed' : 'none', notes: [note, ...outcome.notes], ruling };
  }
  if (subject.unit === 'namespace') await begun.deleteNamespaces();
  await begun.watchMembers();
  return { ...begun.outcome(crew.stop.aborted), ruling };
}
