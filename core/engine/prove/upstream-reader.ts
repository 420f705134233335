import { createHash } from 'node:crypto';
import pMap from 'p-map';
import { findServed } from '../../kube/discovery.ts';
import { describeResource, pathOf } from '../../kube/paths.ts';
import { type Discovery, KubeError, type ListOptions, type Reader } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import type { Found, SourceRef } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import type { GroupKind, KubeObject, Ref, Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import type { Evidence } from '../../model/report.ts';
import type { Context } from '../context.ts';
import { SharedReads } from './shared-reads.ts';

/** Leaves connections for the proofs of other units. */
const SEARCHES_AT_ONCE = 32;

type SourceServer = Pick<SourceRef, 'on' | 'path'>;

/** The answer to one read. */
export interface SourceAnswer {
  readonly evidence: Evidence;
  readonly status?: number | undefined;
}

export interface Got extends SourceAnswer {
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly found?: Found;
  /** If it was asked for: the addresses of the objects that the source wants. */
  readonly inventory?: ReadonlySet<string> | undefined;
}

/** A list can show that something is present. That it lacks something proves nothing. */
export interface Listed extends SourceAnswer {
  /** Undefined if the list failed. */
  readonly found: readonly Found[] | undefined;
}

interface ListRequest extends Pick<ListOptions, 'namespace' | 'labelSelector'> {
  readonly sample?: number | undefined;
  /** Each object is known by the value of this label, in place of its name. */
  readonly nameLabel?: string;
}

function toFound({ metadata }: KubeObject): Found {
  const { namespace, name, uid, creationTimestamp = '', deletionTimestamp, finalizers } = metadata;
  const deletedAt = deletionTimestamp ? Date.parse(deletionTimestamp) : undefined;
  return { namespace, name, uid, createdAt: Date.parse(creationTimestamp) || 0, deletedAt, finalizers };
}

/** What the readers of one run have in common. */
interface Shared {
  readonly context: Pick<Context, 'clusters' | 'upstream' | 'clock'> & Partial<Pick<Context, 'conventions'>>;
  readonly signal: AbortSignal;
  readonly discoveries: Map<string, Promise<Discovery>>;
  readonly resources: Map<string, Resource>;
  readonly reads: SharedReads;
  /** The lists at the servers' roots, if lists are to be used. */
  readonly lists: Map<string, Promise<Listed>> | undefined;
}

/** Reads sources. It asks each thing once and keeps the evidence, so fresh proof takes a `fork`. */
export class UpstreamReader {
  readonly #shared: Shared;
  readonly #since: number | undefined;
  readonly #searches = new Map<string, Promise<Got[]>>();
  readonly #lists = new Map<string, Promise<Listed>>();
  readonly #gets = new Map<string, Promise<Got>>();

  /** With `lists`, one list of a kind stands in for the GETs of all that it holds. `known` lists are not made again. */
  static open(
    context: Shared['context'],
    signal: AbortSignal,
    { lists = false, known = [] as readonly Listed[] } = {},
  ): UpstreamReader {
    const reads = new SharedReads(() => context.clock.now());
    const shared = { context, signal, reads, discoveries: new Map(), resources: new Map() };
    const roots = new Map(
      known.map((each) => [`${each.evidence.server} ${each.evidence.request}`, Promise.resolve(each)]),
    );
    return new UpstreamReader({ ...shared, lists: lists ? roots : undefined });
  }

  private constructor(shared: Shared, since?: number) {
    this.#shared = shared;
    this.#since = since;
  }

  /**
   * A reader that knows no answer but which kinds are served and, if lists are used, those at the roots. With `since`,
   * it shares the lists and searches that began after that moment. Its GETs are always its own.
   */
  fork(since?: number): UpstreamReader {
    return new UpstreamReader(this.#shared, since);
  }

  get sharedReads(): Pick<SharedReads, 'moment' | 'clear'> {
    return this.#shared.reads;
  }

  get usesLists(): boolean {
    return this.#shared.lists !== undefined;
  }

  get now(): number {
    return this.#shared.context.clock.now();
  }

  evidence(server: string, request: string, answer: Evidence['answer'], detail?: string): Evidence {
    return { server, request, answer, detail, at: new Date(this.now).toISOString() };
  }

  list(server: SourceServer, resource: Resource, { nameLabel, ...options }: ListRequest = {}): Promise<Listed> {
    const { on, path } = server;
    const { namespace, labelSelector } = options;
    const where = [path && `at ${path}`, namespace && `in ${namespace}`, labelSelector && `with ${labelSelector}`];
    const request = ['LIST', describeResource(resource), ...where].filter(Boolean).join(' ');
    const pick = (object: KubeObject) =>
      nameLabel ? { ...toFound(object), name: object.metadata.labels?.[nameLabel] ?? '' } : toFound(object);
    const read = async (): Promise<Listed> => {
      try {
        const found = await this.#reader(server).list(resource, options, pick);
        return { found, evidence: this.evidence(on, request, 'present', `${found.length} listed`) };
      } catch (error) {
        return { found: undefined, ...this.#failure(on, request, error) };
      }
    };
    const key = `${on} ${request}`;
    const ask = () => this.#share(key, read, ({ found }) => found !== undefined);
    return cached((!path && this.#shared.lists) || this.#lists, key, ask);
  }

  /** Asks for one name in each of many namespaces. Gives what is not absent, and then one answer for all that is. */
  search(server: SourceServer, resource: Resource, name: string, namespaces: readonly string[]): Promise<Got[]> {
    const request = `GET ${describeResource(resource)} ${name} in every namespace${server.path ? ` at ${server.path}` : ''}`;
    const read = async () => {
      // A reader of its own, which takes nothing from before the search began and keeps nothing after it.
      const reader = this.fork();
      const getIn = (namespace: string) => reader.get(server, { resource, namespace, name });
      const answers = await pMap(namespaces, getIn, { concurrency: SEARCHES_AT_ONCE });
      const others = answers.filter(({ evidence }) => evidence.answer !== 'absent');
      const detail = `${answers.length - others.length} of ${answers.length} namespaces lack it`;
      const serverTime = answers.find(({ evidence }) => evidence.serverTime)?.evidence.serverTime;
      return [...others, { evidence: { ...this.evidence(server.on, request, 'absent', detail), serverTime } }];
    };
    const key = `${server.on} ${request} ${createHash('sha256').update(namespaces.join()).digest('base64')}`;
    const isSound = (answers: Got[]) => answers.every(({ evidence }) => evidence.answer !== 'unknown');
    return cached(this.#searches, key, () => this.#share(key, read, isSound));
  }

  get(server: SourceServer, ref: Ref, withInventory = false): Promise<Got> {
    const request = `GET ${server.path ?? ''}${pathOf(ref)}`;
    return cached(this.#gets, `${server.on} ${request} ${withInventory}`, async (): Promise<Got> => {
      const answer = await this.#reader(server).get(ref, { whole: withInventory });
      if (answer.state === 'absent') {
        const serverTime = answer.date === undefined ? undefined : new Date(answer.date).toISOString();
        return { evidence: { ...this.evidence(server.on, request, 'absent'), serverTime } };
      }
      if (answer.state === 'unknown') {
        return { evidence: this.evidence(server.on, request, 'unknown', answer.why), status: answer.status };
      }
      const found = toFound(answer.object);
      const conventions = withInventory ? this.#shared.context.conventions : undefined;
      const inventory = conventions
        ?.map(({ sharing }) => sharing?.inventoryOf?.(answer.object, ref.resource))
        .find(Boolean);
      const { labels } = answer.object.metadata;
      return { found, labels, inventory, evidence: this.evidence(server.on, request, 'present', `UID ${found.uid}`) };
    });
  }

  revision(server: SourceServer, resource: Resource): Promise<string> {
    return this.#reader(server).revision(resource);
  }

  /** The resource of a source's kind, or why there is none. What is served under a path may be missing at the root. */
  async resolve({ on, path, kind }: SourceRef): Promise<Resource | SourceAnswer> {
    const { version, plural, namespaced } = kind;
    if (version && plural && namespaced !== undefined) return { ...kind, version, plural, namespaced };
    const key = `${on} ${kindIdOf(kind)}`;
    const known = this.#shared.resources.get(key);
    if (known) return known;
    let failure: unknown;
    for (const server of path ? [{ on }, { on, path }] : [{ on }]) {
      try {
        // The first failure may be that of another's request.
        const resource = await this.#discover(server, kind).catch(() => this.#discover(server, kind));
        if (resource) return cached(this.#shared.resources, key, () => resource);
      } catch (error) {
        failure = error;
      }
    }
    failure ??= `${on}: the kind ${kind.kind} of ${kind.group || 'the core group'} is not served.`;
    return this.#failure(on, 'GET /apis', failure);
  }

  /** Kinds are the same under every path, so one stands for all. Only a healthy answer is kept. */
  async #discover(server: SourceServer, kind: GroupKind): Promise<Resource | undefined> {
    const { discoveries } = this.#shared;
    const key = `${server.on} ${server.path !== undefined}`;
    const asked = cached(discoveries, key, async () => this.#reader(server).discover());
    try {
      return findServed(await asked, kind);
    } catch (error) {
      if (discoveries.get(key) === asked) discoveries.delete(key);
      throw error;
    }
  }

  #share<T>(key: string, read: () => Promise<T>, isSound: (answer: T) => boolean): Promise<T> {
    return this.#since === undefined ? read() : this.#shared.reads.after(this.#since, key, read, isSound);
  }

  #failure(on: string, request: string, error: unknown): SourceAnswer {
    const status = error instanceof KubeError ? error.status : undefined;
    return { evidence: this.evidence(on, request, 'unknown', messageOf(error)), status };
  }

  #reader({ on, path }: SourceServer): Reader {
    const { context, signal } = this.#shared;
    const root = on === 'hub' ? context.clusters.hub : context.upstream;
    if (!root) throw new Error('A convention asks upstream, and the config names none.');
    return path ? root.until(signal).at(path) : root.until(signal);
  }
}
