import { checkClock, whyClockIsWrong } from '../../engine/clock-check.ts';
import { isEvent, isSweptKind } from '../../engine/observe/cluster.ts';
import { hasStoredData } from '../../engine/questions.ts';
import { PauseSignal } from '../../engine/remove/pause-signal.ts';
import { holdsOf } from '../../engine/unit.ts';
import { unique } from '../../model/collections.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import { isNamespaceName } from '../../model/kubernetes.ts';
import { isTerminating } from '../../model/object.ts';
import type { SecretsPolicy } from '../../model/policy.ts';
import type { Report } from '../../model/report.ts';
import { hasSecretData } from '../../model/secrets.ts';
import { listed } from '../../model/words.ts';
import { type Requester, saveAction } from '../../store/actions.ts';
import { readPause } from '../../store/ledger.ts';
import { newRunId } from '../../store/run-id.ts';
import type { Store } from '../../store/types.ts';
import { type RescueContext, rescuedIn, saveRescued } from './backups.ts';
import { type Causes, findCauses, NO_CAUSES } from './causes.ts';
import { Clearing } from './clear.ts';
import { explainFinalizers, type FinalizerFinding, labelOf } from './finalizers.ts';
import { describeNode, findNodes, type NodeFinding } from './nodes.ts';
import { type ReadObject, ServerReader } from './read.ts';
import { identify, type NamedServer } from './server.ts';

export interface RescueRequest extends Requester {
  readonly namespace: string;
  readonly apply: boolean;
  /** Globs. By default none in a stuck namespace, and all in a vanished one. */
  readonly strip?: readonly string[] | undefined;
  /** Accepts that the data behind volume claims and snapshots is lost. */
  readonly deleteVolumes?: boolean | undefined;
}

export interface RescueResult extends Causes {
  readonly mode: 'plan' | 'apply';
  readonly outcome: 'complete' | 'incomplete' | 'paused';
  /** Its ID in the history. A plan has none. */
  readonly runId?: string | undefined;
  readonly server: string;
  readonly namespace: string;
  readonly state: 'stuck' | 'vanished';
  readonly terminatingSince?: string | undefined;
  /** What was found stored under the namespace's name. */
  readonly objects: readonly { readonly kind: string; readonly name: string; readonly finalizers: readonly string[] }[];
  /** What the Namespace owns elsewhere, each as `Kind/name`. It is saved, and left to the garbage collector. */
  readonly dependents: readonly string[];
  readonly finalizers: readonly FinalizerFinding[];
  readonly nodes: readonly NodeFinding[];
  /** The Secrets that have data, and what becomes of it. With `unanswered`, nothing is deleted. */
  readonly secrets: {
    readonly names: readonly string[];
    readonly data: 'saved' | 'sealed' | 'discarded' | 'unanswered';
  };
  /** The claims and snapshots whose data would be lost, each as `Kind/name`. Nothing is deleted unless that is accepted. */
  readonly volumes: { readonly names: readonly string[]; readonly isAccepted: boolean };
  readonly paused?: Report['paused'];
  /** Where all of it was saved. */
  readonly backup?: string | undefined;
  readonly notes: readonly string[];
  /** What could not be seen or cleared. */
  readonly errors: readonly string[];
}

interface Examined {
  readonly server: ServerReader;
  /** The Namespace, unless it has vanished. */
  readonly stuck: ReadObject | undefined;
  readonly contents: readonly ReadObject[];
  readonly dependents: readonly ReadObject[];
  readonly strip: readonly string[];
  readonly isSeenWhole: boolean;
  readonly isHeld: boolean;
  readonly plan: RescueResult;
}

const iso = (time: number) => new Date(time).toISOString();

/** A namespace that is terminating, or that an interrupted rescue left. One that is in use is refused. */
async function rescuable(server: ServerReader, name: string): Promise<ReadObject | undefined> {
  const found = await server.namespace(name);
  if (!found || found.meta.temporary || isTerminating(found.meta)) return found;
  throw new UsageError(
    `Namespace ${name} exists and is not terminating. rescue only clears one that is stuck or gone.`,
  );
}

function secretDataUnder(policy: SecretsPolicy): RescueResult['secrets']['data'] {
  if (policy === undefined) return 'unanswered';
  return policy === true ? 'saved' : policy ? 'sealed' : 'discarded';
}

function questionsIn({ secrets, volumes }: RescueResult): string[] {
  const ask = (what: string, option: string) =>
    `Nothing was deleted, since no backup would have the data of its ${what}. Answer with ${option}.`;
  return [
    ...(secrets.names.length > 0 && secrets.data === 'unanswered' ? [ask('Secrets', '--secrets')] : []),
    ...(volumes.names.length > 0 && !volumes.isAccepted ? [ask('volumes', '--delete-volumes')] : []),
  ];
}

async function pauseIn(store: Store): Promise<Report['paused']> {
  const paused = await readPause(store);
  return paused && { ...paused, at: iso(paused.at) };
}

async function examine(
  { writer, url }: NamedServer,
  request: RescueRequest,
  context: RescueContext,
): Promise<Examined> {
  const { namespace } = request;
  const { propagation, signal } = context;
  const reader = signal ? writer.until(signal) : writer;
  const server = await ServerReader.open(reader, propagation);
  const around = await rescuable(server, namespace);
  const stuck = around?.meta.temporary ? undefined : around;
  const kinds = server.kinds.filter((resource) => resource.namespaced && (stuck || isSweptKind(resource, propagation)));
  const contents = await server.list(kinds, { namespace, whole: true }, (found) =>
    isEvent(found.meta.resource) && !found.object.metadata.finalizers?.length ? undefined : found,
  );
  const dependents = stuck ? await server.dependentsOf(stuck.meta) : [];
  const causes = stuck ? await findCauses(server, stuck, contents) : NO_CAUSES;
  const strip = request.strip ?? (stuck ? [] : ['*']);
  const finalizers = explainFinalizers([...contents, ...(stuck ? [stuck] : [])], strip, propagation);
  const idle = request.strip?.filter((glob) => !finalizers.some(({ name }) => matcher([glob])(name))) ?? [];
  const holds = holdsOf([...(around ? [around] : []), ...contents, ...dependents].map(({ meta }) => meta));
  const errors = [...server.errors, ...holds];
  const plan: RescueResult = {
    mode: 'plan',
    outcome: errors.length > 0 ? 'incomplete' : 'complete',
    server: url,
    namespace,
    state: stuck ? 'stuck' : 'vanished',
    terminatingSince: stuck && iso(stuck.meta.deletedAt ?? 0),
    objects: contents.map(({ meta, object }) => ({
      kind: meta.resource.kind,
      name: meta.name,
      finalizers: object.metadata.finalizers ?? [],
    })),
    dependents: dependents.map(labelOf),
    finalizers,
    ...causes,
    nodes: await findNodes(reader, contents),
    secrets: {
      names: [...contents, ...dependents]
        .filter(({ meta, object }) => hasSecretData(meta.resource, object))
        .map(({ meta }) => meta.name),
      data: secretDataUnder(context.secrets),
    },
    volumes: {
      names: [...contents, ...dependents].filter(({ meta }) => hasStoredData(meta)).map(labelOf),
      isAccepted: request.deleteVolumes === true,
    },
    notes: idle.map((glob) => `--strip ${glob} matches no finalizer here.`),
    errors,
  };
  const isSeenWhole = server.errors.length + causes.apiServices.length === 0;
  return { server, stuck, contents, dependents, strip, isSeenWhole, isHeld: holds.length > 0, plan };
}

/** Saves, then deletes. A failure to do either is among the errors, so that the history gets it too. */
async function carryOut(target: NamedServer, examined: Examined, runId: string, context: RescueContext) {
  const { server, stuck, contents, dependents, strip, plan } = examined;
  const { namespace } = plan;
  const pause = new PauseSignal(context.store, context.signal ?? new AbortController().signal);
  const clearing = new Clearing({ ...context, writer: target.writer, server, pause, contents, strip });
  let backup: string | undefined;
  let refusal: UsageError | undefined;
  try {
    const saved = [...(stuck ? [stuck] : []), ...contents, ...dependents];
    if (saved.length > 0) {
      await saveRescued({ runId, namespace, server: await identify(target.writer, target.url) }, saved, context);
      backup = `${rescuedIn(context.store).location}/backups/${runId}`;
    }
    // Someone may have created the namespace meanwhile, and what is in it would then be theirs.
    const now = (await rescuable(server, namespace))?.meta;
    if (now?.hold) clearing.errors.push(...holdsOf([now]));
    else if (now && (stuck ? now.uid !== stuck.meta.uid : !now.temporary)) {
      clearing.errors.push(`Namespace ${namespace} was created again while it was being read. Nothing was deleted.`);
    } else await (stuck ? clearing.stuck(stuck.meta, examined.isSeenWhole) : clearing.vanished(namespace, now));
  } catch (error) {
    if (error instanceof UsageError) refusal = error;
    clearing.errors.push(messageOf(error));
  } finally {
    pause.close();
  }
  const isStopped = pause.signal.aborted;
  const waiting = contents.flatMap(({ meta: { uid }, object }) => {
    const meta = clearing.left.get(uid);
    return meta ? { meta, object } : [];
  });
  const nodes = isStopped ? plan.nodes : await findNodes(target.writer, waiting);
  if (!isStopped)
    clearing.errors.unshift(...nodes.map((node) => `Pod ${listed(node.pods, 3)} waits for ${describeNode(node)}.`));
  const isPaused = isStopped && !pause.problem && !context.signal?.aborted;
  const stop = isStopped && !isPaused ? [pause.problem?.message ?? 'It was stopped before it had finished.'] : [];
  return {
    backup,
    refusal,
    isPaused,
    nodes,
    notes: clearing.notes,
    errors: [...server.errors, ...clearing.errors, ...stop],
  };
}

/** Explains a namespace that is stuck terminating, or gone with its objects still stored, and on request clears it. */
export async function rescue(
  target: NamedServer,
  request: RescueRequest,
  context: RescueContext,
): Promise<RescueResult> {
  const { namespace, apply, by, reason } = request;
  const { store, clock } = context;
  if (!isNamespaceName(namespace)) throw new UsageError(`${JSON.stringify(namespace)} is not a namespace name.`);
  const startedAt = clock.now();
  if (apply) await checkClock(target.writer);
  const skew = apply ? undefined : await whyClockIsWrong(target.writer);
  if (skew) context.warn?.(skew);
  const examined = await examine(target, request, context);
  const { plan, strip } = examined;
  // A plan is of use even while the store is not.
  if (!apply) return { ...plan, paused: await pauseIn(store).catch(() => undefined) };

  const runId = newRunId(startedAt);
  const record = async (result: RescueResult) => {
    const { outcome, server, state, objects, backup, notes, errors } = result;
    await saveAction(store, {
      schemaVersion: 1,
      runId,
      action: 'rescue',
      outcome,
      startedBy: by,
      reason,
      startedAt: iso(startedAt),
      finishedAt: iso(clock.now()),
      target: { namespace, server },
      details: { state, strip, objects: objects.length, backup, notes, errors },
    });
    return result;
  };
  const begun: RescueResult = { ...plan, mode: 'apply', outcome: 'incomplete', runId, paused: await pauseIn(store) };
  if (begun.paused) return record({ ...begun, outcome: 'paused' });
  if (examined.isHeld) return record(begun);
  const questions = questionsIn(plan);
  if (questions.length > 0) return record({ ...begun, errors: [...begun.errors, ...questions] });

  await record({ ...begun, errors: ['It has not ended, or was killed.'] });
  const done = await carryOut(target, examined, runId, context);
  const errors = unique(done.errors);
  const result: RescueResult = {
    ...begun,
    outcome: done.isPaused ? 'paused' : errors.length > 0 ? 'incomplete' : 'complete',
    paused: done.isPaused ? await pauseIn(store).catch(() => undefined) : undefined,
    backup: done.backup,
    nodes: done.nodes,
    notes: [...plan.notes, ...done.notes],
    errors,
  };
  const recorded = await record(result).catch(
    (error: unknown): RescueResult => ({
      ...result,
      outcome: done.isPaused ? 'paused' : 'incomplete',
      errors: [...errors, messageOf(error)],
    }),
  );
  if (done.refusal) throw done.refusal;
  return recorded;
}
