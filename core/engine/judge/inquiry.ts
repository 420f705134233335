import { controlPlanePath, PROJECTS } from '../../conventions/datum/milo.ts';
import { describeResource, pathOf } from '../../kube/paths.ts';
import type { Discovery, Existence, Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import {
  type GroupKind,
  isKind,
  type KubeObject,
  NAMESPACES,
  type Ref,
  type Resource,
} from '../../model/kubernetes.ts';
import type { Evidence } from '../../model/report.ts';
import type { Clock, Upstream } from '../context.ts';

/** An upstream object. */
export interface Found {
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string;
  readonly deletedAt: number | undefined;
  readonly finalizers: readonly string[] | undefined;
}

export type Fact =
  | { readonly state: 'present'; readonly found: Found; readonly evidence: Evidence }
  | { readonly state: 'absent' | 'unknown'; readonly evidence: Evidence };

/** A list can show that something is present. That it lacks something proves nothing. */
export interface Listed {
  /** Undefined if the list failed. */
  readonly found: ReadonlyMap<string, Found> | undefined;
  readonly evidence: Evidence;
}

const addressOf = ({ namespace, name }: Pick<Ref, 'namespace' | 'name'>) => `${namespace ?? ''}/${name}`;

export function listedOf(all: readonly Found[] | undefined, evidence: Evidence): Listed {
  return { found: all && new Map(all.map((found) => [addressOf(found), found])), evidence };
}

const uidIndexes = new WeakMap<Listed, Map<string, Found>>();

/** Indexed on first use, since a plain upstream's one list of namespaces is asked about every edge namespace. */
export function withUid(listed: Listed, uid: string): Found | undefined {
  const index = uidIndexes.get(listed) ?? new Map(listed.found?.values().map((found) => [found.uid, found]));
  uidIndexes.set(listed, index);
  return index.get(uid);
}

export const withName = ({ found }: Listed, name: string): Found | undefined => found?.get(addressOf({ name }));

function toFound({ metadata }: KubeObject): Found {
  const { namespace, name, uid, deletionTimestamp, finalizers } = metadata;
  return { namespace, name, uid, deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined, finalizers };
}

export function presentIn({ evidence }: Listed, found: Found): Fact {
  const detail = `has ${found.name}, UID ${found.uid}`;
  return { state: 'present', found, evidence: { ...evidence, answer: 'present', detail } };
}

/** One API, upstream's root or a project's, that asks each thing once and keeps the evidence. */
export class Source {
  readonly #api: Reader;
  readonly #prefix: string;
  readonly #clock: Clock;
  readonly #lists = new Map<string, Promise<Listed>>();
  readonly #gets = new Map<string, Promise<Fact>>();

  constructor(api: Reader, prefix: string, clock: Clock) {
    this.#api = prefix ? api.at(prefix) : api;
    this.#prefix = prefix;
    this.#clock = clock;
  }

  evidence(request: string, answer: Evidence['answer'], detail?: string): Evidence {
    return { server: 'upstream', request, answer, detail, at: new Date(this.#clock.now()).toISOString() };
  }

  discover(): Promise<Discovery> {
    return this.#api.discover();
  }

  list(resource: Resource, sample?: number): Promise<Listed> {
    const request = `LIST ${describeResource(resource)}${this.#prefix && ` at ${this.#prefix}`}`;
    const listed =
      this.#lists.get(request) ??
      this.#api.list(resource, { sample }, toFound).then(
        (all) => listedOf(all, this.evidence(request, 'present', `${all.length} listed`)),
        (error: unknown) => listedOf(undefined, this.evidence(request, 'unknown', messageOf(error))),
      );
    this.#lists.set(request, listed);
    return listed;
  }

  get(ref: Ref): Promise<Fact> {
    const request = `GET ${this.#prefix}${pathOf(ref)}`;
    const fact = this.#gets.get(request) ?? this.#api.get(ref).then((answer) => this.#toFact(request, answer));
    this.#gets.set(request, fact);
    return fact;
  }

  /** Takes presence from a list, and asks directly for what the list lacks. */
  async find(ref: Ref, listed: Listed | undefined): Promise<Fact> {
    if (listed && !listed.found) return { state: 'unknown', evidence: listed.evidence };
    const found = listed?.found?.get(addressOf(ref));
    return listed && found ? presentIn(listed, found) : this.get(ref);
  }

  #toFact(request: string, answer: Existence): Fact {
    if (answer.state !== 'present') {
      const detail = answer.state === 'unknown' ? answer.why : undefined;
      return { state: answer.state, evidence: this.evidence(request, answer.state, detail) };
    }
    const found = toFound(answer.object);
    return { state: 'present', found, evidence: this.evidence(request, 'present', `UID ${found.uid}`) };
  }
}

/** Finds the resource for a kind that marks name. CRDs are global, so a run discovers once, not once per project. */
export class Catalog {
  readonly #discoveries: Promise<Discovery>[] = [];

  /** `sources` are the root's and a live project's, whose discovery may show kinds that the root's leaves out. */
  async resolve(kind: GroupKind, sources: readonly Source[]): Promise<Resource> {
    for (const [index, source] of sources.entries()) {
      this.#discoveries[index] ??= source.discover();
      const resource = (await this.#discoveries[index]).resources.find((served) => isKind(served, kind));
      if (resource) return resource;
    }
    throw new Error(`upstream: the kind ${kind.kind} of ${kind.group || 'the core group'} is not served.`);
  }
}

export interface InquiryOptions {
  readonly upstream: Upstream;
  readonly clock: Clock;
  readonly catalog: Catalog;
  /** Every Project, if they were listed. */
  readonly projects?: Listed | undefined;
  /** Whether a list per owner kind is worth its cost, as it is when all of a project's owners are asked about. */
  readonly listOwners?: boolean;
}

/** What upstream says about one project. It remembers each answer, so fresh proof takes a new inquiry. */
export class Inquiry {
  readonly project: string;
  readonly options: InquiryOptions;
  readonly #root: Source;
  readonly #plane: Source;

  constructor(project: string, options: InquiryOptions) {
    const { upstream, clock } = options;
    this.project = project;
    this.options = options;
    this.#root = new Source(upstream.api, '', clock);
    this.#plane = upstream.kind === 'milo' ? new Source(upstream.api, controlPlanePath(project), clock) : this.#root;
  }

  itself(): Promise<Fact> {
    return this.#root.find({ resource: PROJECTS, name: this.project }, this.options.projects);
  }

  /** A plain upstream has all its namespaces in one list, which is too long to read for each single unit. */
  get asksByName(): boolean {
    return this.options.upstream.kind !== 'milo' && !this.options.listOwners;
  }

  namespaces(): Promise<Listed> {
    return this.#plane.list(NAMESPACES);
  }

  async namespace(name: string): Promise<Fact> {
    return this.#plane.find({ resource: NAMESPACES, name }, this.asksByName ? undefined : await this.namespaces());
  }

  async all(kind: GroupKind): Promise<Listed> {
    const resource = await this.#resolve(kind);
    return 'answer' in resource ? { found: undefined, evidence: resource } : this.#plane.list(resource);
  }

  async object(kind: GroupKind, namespace: string, name: string): Promise<Fact> {
    const resource = await this.#resolve(kind);
    if ('answer' in resource) return { state: 'unknown', evidence: resource };
    const listed = this.options.listOwners ? await this.#plane.list(resource) : undefined;
    return this.#plane.find({ resource, namespace: resource.namespaced ? namespace : undefined, name }, listed);
  }

  async #resolve(kind: GroupKind): Promise<Resource | Evidence> {
    try {
      return await this.options.catalog.resolve(kind, [...new Set([this.#root, this.#plane])]);
    } catch (error) {
      return this.#root.evidence('GET /apis', 'unknown', messageOf(error));
    }
  }
}
