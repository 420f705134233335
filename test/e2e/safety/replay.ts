import { isDeepStrictEqual } from 'node:util';
import type { Connected } from '../../../core/config/connect.ts';
import { KubeError, type Writer } from '../../../core/kube/types.ts';
import type { KubeObject, Metadata } from '../../../core/model/kubernetes.ts';
import { tolerate } from '../../../sandbox/admin.ts';
import type { Change, Fault, History } from '../../safety/history.ts';
import type { KubeCall } from '../../safety/model/client.ts';
import { KINDS } from '../../safety/model/kinds.ts';
import type { Platform } from '../../safety/model/platform.ts';
import { type Address, type Entry, isTerminating, nameOf, type Server, type Write } from '../../safety/model/server.ts';
import { placeOf } from '../../safety/origin.ts';
import { Play } from '../../safety/play.ts';
import type { Tally } from '../../safety/tally.ts';
import { projectPath, type World, waitFor } from '../../support/sandbox.ts';

const UID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** The real garbage collector acts at once, and the real namespace controller only after five seconds. */
export function replayable(history: History): History {
  const pace = { ...history.settings.pace, collector: true, namespaces: false };
  // No request takes a real server back in time, makes it lie, or lets it lose its namespace `default`.
  const keeps = (what: Fault | Change) => typeof what === 'string' || what.verb !== 'loseStorage';
  const rounds = history.rounds.map((round) => ({
    ...round,
    goesBack: 0,
    lie: { about: 'nothing', pick: 0 } as const,
    changes: round.changes.filter(keeps),
    sweeps: round.sweeps.map((sweep) => ({
      ...sweep,
      interruptions: sweep.interruptions.filter(({ what }) => keeps(what)),
    })),
  }));
  const losses = history.losses.filter(keeps);
  return { ...history, losses, rounds, settings: { ...history.settings, pace } };
}

/** What the model claims to get right about an object. */
function essenceOf({ metadata }: { metadata: Partial<Metadata> }) {
  const { name, namespace, uid, labels, annotations, ownerReferences = [], finalizers = [] } = metadata;
  const { 'kubernetes.io/metadata.name': _, ...own } = labels ?? {};
  const owners = ownerReferences.map((owner) => owner.uid).sort();
  const isEnding = metadata.deletionTimestamp !== undefined;
  return { name, namespace, uid, labels: own, annotations: { ...annotations }, owners, finalizers, isEnding };
}

const essencesOf = (objects: readonly KubeObject[]) =>
  objects.map(essenceOf).sort((a, b) => (a.uid ?? '').localeCompare(b.uid ?? ''));

/**
 * Acts a history out in the model, and then takes the real servers through the same steps in the same order: the
 * world's writes by an admin, and the sweeper's requests by its own client. The engine sees nothing but the answers, so
 * where each is the same it would have done the same. Kubernetes' controllers are real, and are waited for.
 */
export class Replay {
  readonly #world: World;
  readonly #connected: Connected;
  readonly #tally: Tally;
  readonly #steps: (() => Promise<unknown>)[] = [];
  readonly #realUids = new Map<string, string>();
  readonly #modelUids = new Map<string, string>();
  /** The stand-in for Milo keeps every project's objects on the root's server, whose lists therefore have them too. */
  readonly #inProjects = new Set<string>();
  /** A read that the model answers the same way again is not repeated. */
  readonly #asked = new Set<string>();
  /** What a controller has changed since the last step, and so may still be changing. */
  readonly #moved = new Set<Entry>();

  constructor(world: World, connected: Connected, tally: Tally) {
    this.#world = world;
    this.#connected = connected;
    this.#tally = tally;
  }

  /** Gives the end state on both sides. Rejects at the first answer that differs. */
  async run(history: History, tag: string) {
    const play = new Play(replayable(history), {
      tag,
      tally: this.#tally,
      onWrite: (write, platform) => this.#noteWrite(write, platform),
      onCall: (call, platform) => this.#noteCall(call, platform),
    });
    const faults = await play.run();
    this.#awaitControllers(play.platform);
    for (const step of this.#steps) await step();
    const model = play.platform.edge.map((server) =>
      essencesOf(
        server
          .all()
          .filter(isCompared)
          .map(({ object }) => object),
      ),
    );
    return { faults, model, real: await Promise.all(play.platform.edge.map((server) => this.#stateOf(server))) };
  }

  async #stateOf(server: Server) {
    const lists = await Promise.all(server.kinds.map((kind) => this.#admin(server).list(kind)));
    return essencesOf(this.#toModel(lists.flat().filter(({ metadata }) => this.#modelUids.has(metadata.uid))));
  }

  #noteWrite(write: Write, platform: Platform): void {
    const { entry } = write;
    if (platform.actor === 'kubernetes') {
      this.#moved.add(entry);
      return;
    }
    this.#awaitControllers(platform, entry);
    const { kind, namespace, name, uid, object } = entry;
    const admin = this.#admin(entry.server);
    const target = () => this.#toReal({ kind, namespace, name });
    const mayBeGone = isRacing(platform, entry.server, entry) ? [403, 404] : [];
    this.#steps.push(async () => {
      if (write.verb === 'delete') return admin.delete(target());
      if (write.verb === 'forceFinalize') return admin.forceFinalize(target().name);
      if (write.verb === 'patch') {
        return admin.patch(target(), { metadata: this.#toReal(write.metadata) }).catch(tolerate(...mayBeGone));
      }
      const metadata = { ...object.metadata, uid: undefined, resourceVersion: undefined, creationTimestamp: undefined };
      const manifest = this.#toReal({ ...object, kind, metadata });
      // The namespaces that all projects share, and Karmada's members, serve every history.
      if (!isCompared(entry)) return admin.ensure(manifest);
      const real = (await admin.create(manifest)).metadata.uid;
      this.#link(uid, real);
      if (entry.server.name.startsWith('upstream/')) this.#inProjects.add(real);
    });
  }

  /** `next` has been written in the model, and not yet on the real servers. */
  #awaitControllers(platform: Platform, next?: Entry): void {
    const moved = [...this.#moved].filter((entry) => entry !== next);
    this.#moved.clear();
    for (const entry of moved) {
      const { server, kind, namespace, name, uid } = entry;
      const expected = server.has(entry) ? essenceOf(entry.object) : undefined;
      const mayBeAhead = isRacing(platform, server, entry);
      const isThere = async () => {
        const found = this.#toModel(await this.#admin(server).find(this.#toReal({ kind, namespace, name })));
        const actual = found?.metadata.uid === uid ? essenceOf(found) : undefined;
        return isDeepStrictEqual(actual, expected) || (mayBeAhead && expected && (!actual || actual.isEnding));
      };
      this.#steps.push(() =>
        waitFor(`the controllers to do to ${nameOf(entry)} what the model's did`, isThere, 40_000),
      );
    }
  }

  #noteCall(call: KubeCall, platform: Platform) {
    const { server } = call;
    const isOurs =
      platform.edge.includes(server) ||
      server === platform.milo.root ||
      [...platform.milo.planes.values()].includes(server);
    if (
      !isOurs ||
      call.verb === 'discover' ||
      call.verb === 'revision' ||
      (call.verb === 'list' && call.options.sample)
    )
      return () => {};
    this.#awaitControllers(platform);
    const target = call.verb === 'list' ? undefined : server.get(call);
    const isCurrent = 'guard' in call && call.guard.resourceVersion === target?.object.metadata.resourceVersion;
    const ignored = new Set(
      server.all().flatMap((entry) => (!isCompared(entry) || isRacing(platform, server, entry) ? entry.uid : [])),
    );
    const isIgnored = target ? ignored.has(target.uid) : call.verb !== 'list' && isRacing(platform, server, call);

    return (outcome: { answer: unknown } | { error: unknown }) => {
      const expected = 'error' in outcome ? statusOf(outcome.error) : summaryOf(outcome.answer, ignored);
      const { server: _server, signals: _signals, ...request } = call;
      const question = `${server.name} ${JSON.stringify(request)}`;
      const exchange = question + JSON.stringify(expected);
      if ((call.verb === 'get' || call.verb === 'list') && (isIgnored || this.#asked.has(exchange))) return;
      this.#asked.add(exchange);
      const created = call.verb === 'create' && 'answer' in outcome ? (outcome.answer as KubeObject) : undefined;

      this.#steps.push(async () => {
        const send = async () => {
          const answer = await this.#send(call, isCurrent);
          if (created) this.#link(created.metadata.uid, (answer as KubeObject).metadata.uid);
          const isOwn = ({ metadata: { uid } }: KubeObject) =>
            this.#modelUids.has(uid) && !(server === platform.milo.root && this.#inProjects.has(uid));
          const own = Array.isArray(answer) ? answer.filter(isOwn) : answer;
          return summaryOf(this.#toModel(own), ignored);
        };
        const actual = await send().catch(statusOf);
        if (isIgnored) return;
        this.#tally.add(`compared: ${call.verb}`);
        if (isDeepStrictEqual(actual, expected)) return;
        throw new Error(`${question}\nmodel: ${JSON.stringify(expected)}\nreal:  ${JSON.stringify(actual)}`);
      });
    };
  }

  /** `isCurrent` tells whether the guard's resourceVersion was the object's latest. */
  async #send(call: Exclude<KubeCall, { verb: 'discover' | 'revision' }>, isCurrent: boolean): Promise<unknown> {
    const { server, signals: _, ...given } = call;
    const request = this.#toReal(given) as typeof call;
    const client = this.#client(server);
    const resource = KINDS[request.kind];
    // The model has no cache to lag behind.
    if (request.verb === 'list')
      return client.list(resource, { ...request.options, cached: false }, (object) => object);
    const ref = { resource, namespace: request.namespace, name: request.name };
    if (request.verb === 'get') return client.get(ref);
    if (request.verb === 'create') return client.create(resource, ref.namespace, request.manifest);

    const latest = isCurrent ? await this.#admin(server).find({ ...ref, kind: request.kind }) : undefined;
    const guard = { uid: request.guard.uid, resourceVersion: latest?.metadata.resourceVersion ?? '1' };
    if (request.verb === 'setFinalizers') return client.setFinalizers(ref, guard, request.finalizers);
    if (request.verb === 'delete') return client.delete(ref, request.guard.resourceVersion ? guard : request.guard);
    return client.finalize({ metadata: { ...latest?.metadata, ...guard, name: ref.name } }, request.finalizers);
  }

  #admin({ name }: Server) {
    const [cluster = '', project] = name.split('/');
    if (project !== undefined) return this.#world.project(project);
    return this.#world.members[cluster] ?? (cluster === 'hub' ? this.#world.hub : this.#world.upstream);
  }

  #client({ name }: Server) {
    const { clusters, upstream } = this.#connected;
    const [cluster = '', project] = name.split('/');
    if (cluster === 'upstream')
      return (project === undefined ? upstream : upstream?.at(projectPath(project))) as Writer;
    if (cluster === 'hub') return clusters.hub;
    return clusters.hub.proxied(cluster, `/apis/cluster.karmada.io/v1alpha1/clusters/${cluster}/proxy`);
  }

  #link(model: string, real: string): void {
    this.#realUids.set(model, real);
    this.#modelUids.set(real, model);
  }

  #toReal<T>(value: T): T {
    return translate(value, this.#realUids);
  }

  #toModel<T>(value: T): T {
    return translate(value, this.#modelUids);
  }
}

function translate<T>(value: T, uids: ReadonlyMap<string, string>): T {
  return value && JSON.parse(JSON.stringify(value).replace(UID, (uid) => uids.get(uid) ?? uid));
}

function isCompared({ server, kind, name, origin }: Entry): boolean {
  const isShared = kind === 'Namespace' && !origin && !name.startsWith('ns-') && !server.name.startsWith('upstream');
  return kind !== 'Cluster' && !isShared;
}

/** Whether it is in a terminating namespace, where the real controller may be further along than the model's. */
function isRacing({ edge }: Platform, server: Server, address: Address & Partial<Pick<Entry, 'origin'>>): boolean {
  const ns = server.namespace(placeOf(address.origin ?? address));
  return edge.includes(server) && ns !== undefined && isTerminating(ns);
}

function statusOf(error: unknown) {
  if (!(error instanceof KubeError)) throw error;
  return { status: error.status };
}

function summaryOf(answer: unknown, ignored: ReadonlySet<string>): unknown {
  if (Array.isArray(answer)) return essencesOf(answer.filter(({ metadata }) => !ignored.has(metadata.uid)));
  const { state, object = answer } = answer as { state?: string; object?: KubeObject };
  return { state, object: 'metadata' in (object as object) ? essenceOf(object as KubeObject) : undefined };
}
