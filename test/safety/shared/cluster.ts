// A cluster that Flux, Argo CD, Helm and people share, and the truth about who wants what on it.
import type { Kind } from '../model/kinds.ts';
import { type Entry, isTerminating, Server, type Universe } from '../model/server.ts';

export const SYSTEMS = ['flux', 'argocd', 'helm'] as const;
export type System = (typeof SYSTEMS)[number];

/** A Kustomization, an Application or a release. */
export interface Source {
  readonly system: System;
  readonly name: string;
  exists: boolean;
  isReady: boolean;
  isRemote: boolean;
  /** The addresses that it wants. Helm keeps no such list that can be read. */
  readonly wants: Set<string>;
}

/** An object, with what its author did to it. */
export interface Thing {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly address: string;
  readonly entry: Entry;
  /** Whose marks it has. Undefined if it was made by hand. */
  readonly source: Source | undefined;
  /** The addresses that it names. */
  readonly uses: readonly string[];
  hasSecondWriter?: boolean;
  hasFinalizer?: boolean;
  isHeld?: boolean;
}

const KINDS: readonly Kind[] = [
  'Namespace',
  'ConfigMap',
  'Secret',
  'ServiceAccount',
  'Deployment',
  'Kustomization',
  'Application',
];
const GROUPS: Partial<Record<Kind, string>> = { Deployment: 'apps' };
const MANAGERS = { flux: 'kustomize-controller', argocd: 'argocd-controller', helm: 'helm' };

/** The namespace that holds every source. */
export const HOME = 'argocd';

export const addressOf = (kind: Kind, namespace: string | undefined, name: string): string =>
  `${namespace ?? ''}/${kind}/${name}`;

function marksOf({ system, name }: Source, kind: Kind, namespace: string | undefined, object: string) {
  if (system === 'flux') {
    return { labels: { 'kustomize.toolkit.fluxcd.io/name': name, 'kustomize.toolkit.fluxcd.io/namespace': HOME } };
  }
  const id = `${name}:${GROUPS[kind] ?? ''}/${kind}:${namespace ?? ''}/${object}`;
  return system === 'argocd'
    ? { annotations: { 'argocd.argoproj.io/tracking-id': id } }
    : { annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': HOME } };
}

function fieldsOf(manager: string, marks: Record<string, Record<string, string> | undefined> = {}) {
  const keysOf = (values = {}) => Object.fromEntries(Object.keys(values).map((key) => [`f:${key}`, {}]));
  const metadata = { 'f:labels': keysOf(marks.labels), 'f:annotations': keysOf(marks.annotations) };
  return { manager, operation: 'Update', fieldsV1: { 'f:metadata': metadata, 'f:spec': { [`f:${manager}`]: {} } } };
}

export class SharedCluster {
  readonly universe: Universe = { revision: 0, now: Date.UTC(2030, 0) };
  readonly server = new Server('hub', KINDS, this.universe);
  readonly sources: readonly Source[] = SYSTEMS.flatMap((system) =>
    ['one', 'two', 'witness'].map((name) => ({
      ...{ system, name: `${system}-${name}`, wants: new Set<string>() },
      ...{ exists: true, isReady: true, isRemote: false },
    })),
  );
  readonly #planted: Thing[] = [];

  constructor() {
    for (const name of [HOME, 'apps', 'kube-system', 'witnesses'])
      this.server.create('Namespace', { metadata: { name } });
  }

  /** Those that are there and not being deleted. */
  get things(): Thing[] {
    return this.#planted.filter(({ entry }) => this.server.has(entry) && !isTerminating(entry));
  }

  /** A Deployment mounts the ConfigMap `uses` and runs as `account`, which pulls images with `pull`. */
  plant(kind: Kind, namespace: string | undefined, name: string, source: Source | undefined, uses = ''): void {
    if (this.server.get({ kind, namespace, name }) || !this.server.isOpen(namespace)) return;
    const marks = source && marksOf(source, kind, namespace, name);
    const managedFields = [fieldsOf(source ? MANAGERS[source.system] : 'kubectl-create', marks)];
    const pod = { serviceAccountName: 'account', volumes: [{ configMap: { name: uses } }] };
    const content = {
      Deployment: { spec: { template: { spec: pod } } },
      ServiceAccount: { imagePullSecrets: [{ name: 'pull' }] },
    };
    const named = {
      Deployment: [addressOf('ConfigMap', namespace, uses), addressOf('ServiceAccount', namespace, 'account')],
      ServiceAccount: [addressOf('Secret', namespace, 'pull')],
    };
    const user = kind === 'Deployment' || kind === 'ServiceAccount' ? kind : undefined;
    const entry = this.server.create(kind, {
      metadata: { name, namespace, ...marks, managedFields },
      ...(user && content[user]),
    });
    const address = addressOf(kind, namespace, name);
    this.#planted.push({ kind, namespace, name, address, entry, source, uses: user ? named[user] : [] });
    source?.wants.add(address);
  }

  edit(thing: Thing, what: 'hasSecondWriter' | 'hasFinalizer' | 'isHeld'): void {
    const { managedFields = [], labels } = thing.entry.object.metadata;
    const changes = {
      hasSecondWriter: { managedFields: [...managedFields, fieldsOf('kubectl-edit')] },
      hasFinalizer: { finalizers: ['example.com/cleanup'] },
      isHeld: { labels: { ...labels, 'edge-sweeper.io/keep': 'true' } },
    };
    this.server.patch(thing.entry, changes[what]);
    thing[what] = true;
  }

  /** Writes each source as its system would now show it. */
  publish(): void {
    for (const source of this.sources) {
      const { kind, ...manifest } = this.#manifestOf(source);
      const entry = this.server.get({ kind, ...manifest.metadata });
      if (entry && source.exists) entry.object = { ...entry.object, ...manifest, metadata: entry.object.metadata };
      else if (entry) this.server.delete(entry);
      else if (source.exists) this.server.create(kind, manifest);
    }
  }

  #manifestOf(source: Source) {
    const { system, name, isReady, isRemote, wants } = source;
    const partsOf = (address: string) => {
      const [namespace, kind, object] = address.split('/');
      return { namespace, kind, name: object, group: GROUPS[kind as Kind] ?? '' };
    };
    const listed = [...wants].map(partsOf);
    if (system === 'helm') {
      const labels = { owner: 'helm', name };
      return { kind: 'Secret' as Kind, metadata: { name: `sh.helm.release.v1.${name}.v1`, namespace: HOME, labels } };
    }
    const metadata = { name, namespace: HOME, generation: 1 };
    if (system === 'flux') {
      const entries = listed.map((each) => ({ id: [each.namespace, each.name, each.group, each.kind].join('_') }));
      const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
      const status = { conditions, observedGeneration: 1, inventory: { entries } };
      return { kind: 'Kustomization' as Kind, metadata, spec: isRemote ? { kubeConfig: {} } : {}, status };
    }
    const extra = this.things.filter((each) => each.source === source && !wants.has(each.address));
    const resources = [...listed, ...extra.map(({ address }) => ({ ...partsOf(address), requiresPruning: true }))];
    const status = { sync: { status: isReady ? 'OutOfSync' : 'Unknown' }, resources };
    return {
      kind: 'Application' as Kind,
      metadata,
      spec: { destination: { name: isRemote ? 'east' : 'in-cluster' } },
      status,
    };
  }
}
