import { setTimeout as sleep } from 'node:timers/promises';
import type { Connected } from '../../config/connect.ts';
import { isEdgeNamespace, marksOf } from '../../conventions/datum/marks.ts';
import { PROJECTS } from '../../conventions/datum/milo.ts';
import { NETWORK } from '../../conventions/datum/operators.ts';
import { sweep } from '../../engine/sweep.ts';
import { matcher } from '../../model/globs.ts';
import { isKind, isProjectName, type Metadata } from '../../model/kubernetes.ts';
import type { Policy } from '../../model/policy.ts';
import type { Report } from '../../model/report.ts';
import type { Scope } from '../../model/request.ts';
import { Agenda, LONGEST_TIMER } from './agenda.ts';
import { listen } from './signals.ts';

export interface WatchRequest {
  readonly apply: boolean;
  /** Milliseconds from the end of one full sweep to the start of the next. */
  readonly resync: number;
  readonly startedBy: string;
  onReport(report: Report): void;
  onNote(text: string): void;
}

type Watching = Omit<Connected, 'close'> & { readonly signal: AbortSignal };

/** A timer may fire a little before the clock has reached its time. */
const TIMER_SLACK = 20;

/** Each kind to watch, with the scope that one of its deletions names. */
function sourcesOf({ upstream, clusters: { hub }, policy, signal }: Watching) {
  const isIncluded = matcher(policy.projects.include);
  const projects = {
    server: upstream.api,
    kind: PROJECTS.kind,
    resolve: async () => PROJECTS,
    scopeOf: ({ name }: Metadata): Scope => (isProjectName(name) && isIncluded(name) ? { projects: [name] } : {}),
  };
  const networks = {
    server: hub,
    kind: NETWORK.kind,
    resolve: async () => (await hub.until(signal).discover()).resources.find((served) => isKind(served, NETWORK)),
    scopeOf(mirror: Metadata): Scope {
      const { namespace = '' } = mirror;
      const { kind, name } = marksOf(mirror);
      const network = { namespace, name: kind === NETWORK.kind && name ? name : mirror.name };
      return isEdgeNamespace(namespace) ? { networks: [network] } : {};
    },
  };
  return upstream.kind === 'milo' ? [projects, networks] : [networks];
}

/** When the last grace that was still running as a sweep began ends, or 0. What waits for more is the resync's. */
function graceEndOf({ findings, startedAt }: Report, { grace, graceAfterSignal }: Policy): number {
  const length = Math.min(grace, graceAfterSignal);
  return findings
    .map(({ action, firstSeen }) => (action === 'waiting' && firstSeen ? Date.parse(firstSeen) + length : 0))
    .reduce((latest, end) => (end > Math.max(latest, Date.parse(startedAt)) ? end : latest), 0);
}

/** Sweeps what signals name, and comes back to a unit when its grace ends. */
async function answerSignals(agenda: Agenda, request: WatchRequest, context: Watching): Promise<void> {
  const { apply, startedBy, onReport } = request;
  for (let scope = await agenda.take(context.signal); scope; scope = await agenda.take(context.signal)) {
    const report = await sweep({ ...scope, apply, startedBy, trigger: 'signal' }, context);
    onReport(report);
    const graceEnd = graceEndOf(report, context.policy);
    if (graceEnd > 0) agenda.addIn(graceEnd - context.clock.now() + TIMER_SLACK, scope);
  }
}

async function resyncForever({ apply, resync, startedBy, onReport }: WatchRequest, context: Watching): Promise<void> {
  const { signal } = context;
  while (!signal.aborted) {
    onReport(await sweep({ apply, startedBy, trigger: 'resync' }, context));
    await sleep(Math.min(resync, LONGEST_TIMER), undefined, { signal }).catch(() => {});
  }
}

/**
 * Sweeps on deletion signals until `signal` aborts. Full sweeps run beside them, so that no signal waits for one. The
 * first starts once the watches stand, and so covers whatever was deleted before.
 */
export async function watch(request: WatchRequest, context: Watching): Promise<void> {
  const agenda = new Agenda();
  const listeners = sourcesOf(context).map(({ server, kind, resolve, scopeOf }) => {
    const settled = Promise.withResolvers<void>();
    const done = listen(server, kind, resolve, {
      signal: context.signal,
      onDeletion: (metadata) => agenda.add(scopeOf(metadata)),
      onNote: request.onNote,
      onSettled: settled.resolve,
    });
    return { done, settled: Promise.race([settled.promise, done]) };
  });
  await Promise.all([
    ...listeners.map(({ done }) => done),
    answerSignals(agenda, request, context),
    Promise.all(listeners.map(({ settled }) => settled)).then(() => resyncForever(request, context)),
  ]);
}
