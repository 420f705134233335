// What must be absent upstream for each of Datum's copies to be stranded.
import type { Chain, SourceRef, Unattributed } from '../../model/convention.ts';
import { type GroupKind, isProjectName, NAMESPACES } from '../../model/kubernetes.ts';
import type { Policy } from '../../model/policy.ts';
import { NETWORK, PROJECTS } from './kinds.ts';

export type Upstream = { readonly kind: 'milo' } | { readonly kind: 'kubernetes'; readonly clusterName: string };

export type Owner = GroupKind & { readonly name: string };

/** Where an edge namespace comes from: the UID in its name, and the upstream names that its marks carry. */
export interface Home {
  readonly project: string;
  readonly uid: string;
  readonly names: readonly string[];
}

/** Milo serves this path for any name, and a read there costs it a cache for good: ask only for live projects. */
export const controlPlanePath = (project: string): string =>
  `/apis/${PROJECTS.group}/${PROJECTS.version}/projects/${project}/control-plane`;

/** An upstream with no Project at all is more likely wrong or starting than empty. */
export const PROJECT_SOURCE: SourceRef = {
  on: 'upstream',
  kind: PROJECTS,
  gone: 'project-gone',
  expects: { name: '*', otherwise: 'it lists no Project. Check that the config points at the right Milo.' },
};

export class Chains {
  readonly #upstream: Upstream;
  readonly #depth: Policy['depth'];

  constructor(upstream: Upstream, depth: Policy['depth']) {
    this.#upstream = upstream;
    this.#depth = depth;
  }

  /** Why nothing can be asked about a project, if that is so. */
  refuse(project: string): Unattributed | undefined {
    if (!isProjectName(project)) {
      const note = `Its project mark reads ${JSON.stringify(project)}, which is no project's name.`;
      return { unattributed: 'invalid-mark', note };
    }
    if (this.#upstream.kind === 'milo' || project === this.#upstream.clusterName) return undefined;
    const note = `It is marked ${project}, and upstream.clusterName is ${this.#upstream.clusterName}.`;
    return { unattributed: 'other-upstream', note, tenant: project };
  }

  /** To the namespace with the UID, whatever `depth` says. */
  toNamespace({ project, uid, names }: Home): Chain[] {
    return (names.length > 0 ? names : [undefined]).map((name) => this.#toName(project, name, uid));
  }

  ofNamespace(home: Home): Chain[] {
    return this.#depth === 'project' ? [this.#toProject(home.project)] : this.toNamespace(home);
  }

  ofMirror(home: Home, owner: Owner): Chain[] {
    return this.toNamespace(home).map((chain) => [...chain, this.#owner(home.project, owner)]);
  }

  /** A Network that is being deleted counts as gone, since it waits for its contexts to go first. */
  ofNetworkContext(home: Home, name: string, uid: string | undefined): Chain[] {
    const named = { ...this.#owner(home.project, { ...NETWORK, name }), unlessTerminating: true };
    const links = uid === undefined ? [named] : [named, { ...named, uid, anyNamespace: true }];
    return this.toNamespace(home).flatMap((chain) => links.map((link) => [...chain, link]));
  }

  /** A shared object has no UID to match, so it is followed by names. */
  ofShared(project: string, namespace: string | undefined, owner: Owner | undefined): Chain[] {
    if (this.#depth === 'project' || namespace === undefined) return [this.#toProject(project)];
    const chain = this.#toName(project, namespace);
    return [this.#depth === 'owner' && owner ? [...chain, this.#owner(project, owner)] : chain];
  }

  #toProject(name: string): Chain {
    return this.#upstream.kind === 'milo' ? [{ ...PROJECT_SOURCE, name }] : [];
  }

  #toName(project: string, name: string | undefined, uid?: string): Chain {
    const path = this.#pathOf(project);
    const otherwise = `project ${project} lists no namespace "default", so it is not ready or has lost its storage.`;
    const expects = path === undefined ? undefined : { name: 'default', otherwise };
    const reasons = { gone: 'namespace-gone', replaced: 'namespace-replaced' } as const;
    return [...this.#toProject(project), { on: 'upstream', path, kind: NAMESPACES, name, uid, expects, ...reasons }];
  }

  #owner(project: string, { group, kind, name }: Owner): SourceRef {
    return { on: 'upstream', path: this.#pathOf(project), kind: { group, kind }, name, gone: 'owner-gone' };
  }

  #pathOf(project: string): string | undefined {
    return this.#upstream.kind === 'milo' ? controlPlanePath(project) : undefined;
  }
}
