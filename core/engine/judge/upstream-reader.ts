import { describeResource, pathOf } from '../../kube/paths.ts';
import { type Discovery, KubeError, type Reader } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import type { Found, SourceRef } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, type KubeObject, type Ref, type Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import type { Evidence } from '../../model/report.ts';
import type { Context } from '../context.ts';

type Server = Pick<SourceRef, 'on' | 'path'>;

/** The answer to one read. */
export interface Answer {
  readonly evidence: Evidence;
  readonly status?: number | undefined;
}

export interface Got extends Answer {
  readonly found?: Found;
}

/** A list can show that something is present. That it lacks something proves nothing. */
export interface Listed extends Answer {
  /** Undefined if the list failed. */
  readonly found: readonly Found[] | undefined;
}

function toFound({ metadata }: KubeObject): Found {
  const { namespace, name, uid, creationTimestamp = '', deletionTimestamp, finalizers } = metadata;
  const deletedAt = deletionTimestamp ? Date.parse(deletionTimestamp) : undefined;
  return { namespace, name, uid, createdAt: Date.parse(creationTimestamp) || 0, deletedAt, finalizers };
}

/** What the readers of one run have in common. */
interface Shared {
  readonly context: Pick<Context, 'clusters' | 'upstream' | 'clock'>;
  readonly signal: AbortSignal;
  readonly discoveries: Map<string, Promise<Discovery>>;
  readonly resources: Map<string, Resource>;
  /** The lists at the servers' roots, if lists are to be used. */
  readonly lists: Map<string, Promise<Listed>> | undefined;
}

/** Reads sources. It asks each thing once and keeps the evidence, so fresh proof takes a `fork`. */
export class UpstreamReader {
  readonly #shared: Shared;
  readonly #lists = new Map<string, Promise<Listed>>();
  readonly #gets = new Map<string, Promise<Got>>();

  /** With `lists`, one list of a kind stands in for the GETs of all that it holds. */
  static open(context: Shared['context'], signal: AbortSignal, { lists = false } = {}): UpstreamReader {
    const shared = { context, signal, discoveries: new Map(), resources: new Map() };
    return new UpstreamReader({ ...shared, lists: lists ? new Map() : undefined });
  }

  private constructor(shared: Shared) {
    this.#shared = shared;
  }

  /** A reader that knows no answer but which kinds are served and, if lists are used, those at the roots. */
  fork(): UpstreamReader {
    return new UpstreamReader(this.#shared);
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

  /** `given` takes the place of the request. */
  list(
    server: Server,
    resource: Resource,
    { sample, given }: { sample?: number | undefined; given?: Listed | undefined } = {},
  ): Promise<Listed> {
    const { on, path } = server;
    const request = `LIST ${describeResource(resource)}${path ? ` at ${path}` : ''}`;
    const read = async (): Promise<Listed> => {
      try {
        const found = await this.#reader(server).list(resource, { sample }, toFound);
        return { found, evidence: this.evidence(on, request, 'present', `${found.length} listed`) };
      } catch (error) {
        return { found: undefined, ...this.#failure(on, request, error) };
      }
    };
    return cached((!path && this.#shared.lists) || this.#lists, `${on} ${request}`, async () => given ?? read());
  }

  get(server: Server, ref: Ref): Promise<Got> {
    const request = `GET ${server.path ?? ''}${pathOf(ref)}`;
    return cached(this.#gets, `${server.on} ${request}`, async (): Promise<Got> => {
      const answer = await this.#reader(server).get(ref);
      if (answer.state === 'absent') return { evidence: this.evidence(server.on, request, 'absent') };
      if (answer.state === 'unknown') {
        return { evidence: this.evidence(server.on, request, 'unknown', answer.why), status: answer.status };
      }
      const found = toFound(answer.object);
      return { found, evidence: this.evidence(server.on, request, 'present', `UID ${found.uid}`) };
    });
  }

  revision(server: Server, resource: Resource): Promise<string> {
    return this.#reader(server).revision(resource);
  }

  /** The resource of a source's kind, or why there is none. What is served under a path may be missing at the root. */
  async resolve({ on, path, kind }: SourceRef): Promise<Resource | Answer> {
    const { version, plural, namespaced } = kind;
    if (version && plural && namespaced !== undefined) return { ...kind, version, plural, namespaced };
    const key = `${on} ${kindIdOf(kind)}`;
    const known = this.#shared.resources.get(key);
    if (known) return known;
    let failure: unknown;
    for (const server of path ? [{ on }, { on, path }] : [{ on }]) {
      try {
        // The first failure may be that of another's request.
        const { resources } = await this.#discover(server, kind.group).catch(() => this.#discover(server, kind.group));
        const resource = resources.find((served) => isKind(served, kind));
        if (resource) return cached(this.#shared.resources, key, () => resource);
      } catch (error) {
        failure = error;
      }
    }
    failure ??= `${on}: the kind ${kind.kind} of ${kind.group || 'the core group'} is not served.`;
    return this.#failure(on, 'GET /apis', failure);
  }

  /** Kinds are the same under every path, so one stands for all. Only a healthy answer is kept. */
  async #discover(server: Server, group: string): Promise<Discovery> {
    const { discoveries } = this.#shared;
    const key = `${server.on} ${server.path !== undefined}`;
    const asked = cached(discoveries, key, async () => this.#reader(server).discover());
    try {
      const discovery = await asked;
      const broken = discovery.broken.find((each) => each.group === group);
      if (broken && !discovery.resources.some((each) => each.group === group)) throw new KubeError(broken.why);
      return discovery;
    } catch (error) {
      if (discoveries.get(key) === asked) discoveries.delete(key);
      throw error;
    }
  }

  #failure(on: string, request: string, error: unknown): Answer {
    const status = error instanceof KubeError ? error.status : undefined;
    return { evidence: this.evidence(on, request, 'unknown', messageOf(error)), status };
  }

  #reader({ on, path }: Server): Reader {
    const { context, signal } = this.#shared;
    const root = on === 'hub' ? context.clusters.hub : context.upstream;
    if (!root) throw new Error('A convention asks upstream, and the config names none.');
    return path ? root.until(signal).at(path) : root.until(signal);
  }
}
