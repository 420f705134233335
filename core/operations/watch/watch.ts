import type { Context } from '../../engine/context.ts';
import { sweep } from '../../engine/sweep.ts';
import type { Client } from '../../kube/client.ts';
import type { Reader } from '../../kube/types.ts';
import type { Signal } from '../../model/convention.ts';
import { matcher } from '../../model/globs.ts';
import { isKind, isProjectName } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import type { Report } from '../../model/report.ts';
import { Agenda } from './agenda.ts';
import { Burst } from './burst.ts';
import { Resync } from './resync.ts';
import { listen } from './signals.ts';

export interface WatchRequest {
  readonly apply: boolean;
  /** Asked before each sweep that would apply. If it gives false, that sweep only plans. */
  mayApply?(): Promise<boolean>;
  /** Milliseconds from the end of one full sweep to the start of the next. */
  readonly resync: number;
  /** Milliseconds between checks that the hub answers, and before a full sweep follows a failed one. */
  readonly check?: number | undefined;
  readonly startedBy: string;
  onReport(report: Report): void;
  onNote(text: string): void;
}

type Watchable = Reader & Pick<Client, 'watch'>;

type Watching = Context & {
  readonly clusters: { readonly hub: Watchable };
  readonly upstream?: Watchable | undefined;
  readonly signal: AbortSignal;
};

/** A timer may fire a little before the clock has reached its time. */
const TIMER_SLACK = 20;
const CHECK = 60_000;

/** The kind of a signal, or undefined while it is not served. */
async function resourceOf({ kind }: Signal, server: Reader) {
  const { version, plural, namespaced } = kind;
  if (version && plural && namespaced !== undefined) return { ...kind, version, plural, namespaced };
  return (await server.discover()).resources.find((served) => isKind(served, kind));
}

/** When the last grace that was still running as a sweep began ends, or 0. What waits for more is the resync's. */
function graceEndOf(
  { findings, startedAt }: Report,
  hasWholeGrace: boolean,
  { grace, graceAfterSignal }: Policy,
): number {
  const length = hasWholeGrace ? grace : Math.min(grace, graceAfterSignal);
  return findings
    .map(({ action, firstSeen }) => (action === 'waiting' && firstSeen ? Date.parse(firstSeen) + length : 0))
    .reduce((latest, end) => (end > Math.max(latest, Date.parse(startedAt)) ? end : latest), 0);
}

const appliesNow = async ({ apply, mayApply }: WatchRequest) => apply && ((await mayApply?.()) ?? true);

/** Sweeps what signals name, and comes back to a unit when its grace ends. `isRelisted` is true if none was heard. */
async function answerSignals(
  agenda: Agenda,
  isRelisted: boolean,
  resync: Resync,
  request: WatchRequest,
  context: Watching,
): Promise<void> {
  const { startedBy, onReport } = request;
  const { clock, policy, signal } = context;
  const burst = new Burst(policy.grace);
  for (let scope = await agenda.take(signal); scope; scope = await agenda.take(signal)) {
    const [apply, hasWholeGrace] = [await appliesNow(request), isRelisted || burst.isOn(clock.now())];
    const report = await sweep({ ...scope, apply, startedBy, trigger: 'signal', hasWholeGrace }, context);
    onReport(report);
    const graceEnd = graceEndOf(report, hasWholeGrace, policy);
    if (graceEnd > 0) agenda.addIn(graceEnd - clock.now() + TIMER_SLACK, scope);
    // The next run gives a mass stranding the whole grace, and only a full sweep raises its alarm.
    const many = hasWholeGrace ? [] : burst.add(report, scope, clock.now());
    for (const each of many) agenda.add(each);
    if (many.length > 0) resync.hasten();
  }
}

async function resyncForever(resync: Resync, request: WatchRequest, context: Watching): Promise<void> {
  const { signal } = context;
  const { startedBy, onReport } = request;
  while (!signal.aborted) {
    onReport(await sweep({ apply: await appliesNow(request), startedBy, trigger: 'resync' }, context));
    await resync.wait(signal);
  }
}

/**
 * Sweeps on deletion signals until `signal` aborts. Full sweeps run beside them, so that no signal waits for one. The
 * first starts once the watches stand, and so covers whatever was deleted before.
 */
export async function watch(asked: WatchRequest, context: Watching): Promise<void> {
  const resync = new Resync(asked.resync, asked.check ?? CHECK, context.clusters.hub);
  const request = {
    ...asked,
    onReport(report: Report) {
      if (report.outcome === 'failed') resync.hasten();
      asked.onReport(report);
    },
  };
  const [heard, relisted] = [new Agenda(), new Agenda()];
  const isIncluded = matcher(context.policy.projects.include);
  for (const { name } of context.conventions.filter(({ signals = [] }) => signals.length === 0)) {
    request.onNote(`${name}: no deletion is a signal for this convention, so only full sweeps cover it.`);
  }
  const signals = context.conventions.flatMap((convention) => convention.signals ?? []);
  const byKind = Map.groupBy(signals, ({ on, kind }) => `${on} ${kindIdOf(kind)}`);
  const listeners = [...byKind.values()].flatMap((same) => {
    const [signal] = same;
    const server = signal?.on === 'hub' ? context.clusters.hub : context.upstream;
    if (!signal || !server) return [];
    const settled = Promise.withResolvers<void>();
    const done = listen(server, signal.kind.kind, () => resourceOf(signal, server.until(context.signal)), {
      signal: context.signal,
      onDeletion({ object, relisted: wasRelisted }) {
        for (const scope of same.map((each) => each.scopeOf(object.metadata))) {
          const projects = scope.projects?.filter((name) => isProjectName(name) && isIncluded(name));
          (wasRelisted ? relisted : heard).add({ ...scope, projects });
        }
      },
      onNote: request.onNote,
      onSettled: settled.resolve,
    });
    return { done, settled: Promise.race([settled.promise, done]) };
  });
  await Promise.all([
    ...listeners.map(({ done }) => done),
    answerSignals(heard, false, resync, request, context),
    answerSignals(relisted, true, resync, request, context),
    Promise.all(listeners.map(({ settled }) => settled)).then(() => resyncForever(resync, request, context)),
  ]);
}
