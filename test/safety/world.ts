import type { Change, Form, History, Planting, Settings, Verb } from './history.ts';
import type { Tracking } from './model/karmada.ts';
import { KINDS, type Kind } from './model/kinds.ts';
import { AT_REST, type Platform } from './model/platform.ts';
import { type Entry, finalizersOf, isTerminating, ownersOf, referenceTo, type Server } from './model/server.ts';
import { type Origin, type Owner, placeOf, SOURCES } from './origin.ts';

export const CLAIMS = 'datum-downstream-gateway-hostnames';
export const TENANTS = 'tenant-dns';
export const RECORDS = 'dns-records';
/** A project of another upstream that shares the hub. */
export const FOREIGN = 'elsewhere';
const OUTSIDE = 'shared-settings';
export const SECRET_DATA = btoa('never in a backup');

const COPIES = 'acme-copies';
const ACME = 'mirror.acme.io';

/** The convention in YAML, as its config would parse. */
export const DECLARED = {
  name: 'acme',
  match: { labels: `${ACME}/name` },
  source: {
    kind: 'HTTPRoute.gateway.networking.k8s.io',
    namespace: `${SOURCES}{label:${ACME}/team}`,
    name: `{label:${ACME}/name}`,
  },
  tenant: `{label:${ACME}/team}`,
  keep: [`${ACME}/retain=true`],
};

/** What may befall a declared object just as it does one of Datum's. */
const COMMON: readonly Verb[] = ['hold', 'unhold', 'finalizer', 'deleteOnHub', 'settle'];

const KEEP = 'edge-sweeper.io/keep';
const PROTECTED = 'resourcetemplate.karmada.io/deletion-protected';
const NAMESPACES = ['default', 'blue', 'green'];
const FINALIZERS = ['lb.example.com/cleanup', 'lb.example.com/cleanup', 'dns.example.com/cleanup'];
const STUCK = ['upstream.example.com/stuck'];
const OWNERS: readonly Owner[] = [
  { kind: 'Gateway', name: 'web' },
  { kind: 'HTTPRoute', name: 'web' },
  { kind: 'Gateway', name: 'api' },
  { kind: 'Secret', name: 'token' },
  { kind: 'Network', name: 'net' },
];
const NEW_KINDS: readonly Kind[] = ['Secret', 'EndpointSlice', 'DNSEndpoint'];
const PLAINLY = { form: 'current', namespaceForm: 'current', tracking: 'bound', anchored: true } as const;
const CONTENT: Partial<Record<Kind, object>> = {
  Secret: { data: { key: SECRET_DATA } },
  EndpointSlice: { addressType: 'IPv4', endpoints: [] },
};

const nth = <T>(things: readonly T[], index: number) => things[index % things.length] as T;

type Source = Pick<Origin, 'project' | 'projectUid' | 'home' | 'owner' | 'isDeclared'>;

interface Blueprint {
  readonly role: Origin['role'];
  readonly kind: Kind;
  readonly name: string;
  /** @default the source's edge namespace */
  readonly namespace?: string;
  readonly form: Form;
  /** How many marks an operator writes on such an object. */
  readonly marks: 0 | 1 | 2 | 3 | 5;
  readonly parents?: readonly Entry[];
  readonly labels?: Record<string, string>;
  readonly networkUid?: string;
  /** @default the hub */
  readonly server?: Server;
}

function marksOf({ project, home, owner }: Source, { form, marks }: Blueprint) {
  const prefix = form === 'legacy' ? 'cluster-_' : form === 'bare' ? '' : 'cluster-';
  const all = [
    ['cluster-name', form === 'no-project' ? undefined : prefix + project],
    ['namespace', form === 'no-namespace' ? undefined : home.name],
    ['name', owner.name],
    ['group', KINDS[owner.kind].group],
    ['kind', owner.kind],
  ];
  const written = all.slice(0, form === 'unmarked' ? 0 : marks);
  return Object.fromEntries(
    written.flatMap(([key, value]) => (value === undefined ? [] : [[`meta.datumapis.com/upstream-${key}`, value]])),
  );
}

/** What customers, operators and people do to the platform. It notes on each edge object why it was made. */
export class World {
  /** Of everything that was ever planted, gone or not. */
  readonly origins: Origin[] = [];
  readonly #platform: Platform;
  readonly #tag: string;
  readonly #isPlain: boolean;
  readonly #hasYaml: boolean;

  /** `tag` is in every name, so that several worlds can share real servers. */
  constructor(platform: Platform, tag: string, { upstream, hasYaml }: Settings) {
    this.#isPlain = upstream === 'kubernetes';
    this.#hasYaml = hasYaml;
    this.#platform = platform;
    this.#tag = tag;
  }

  /** A plain upstream is the first project's control plane, and the third project is another upstream's. */
  projectName(index: number): string {
    return `${this.#tag}${this.#isPlain && index === 1 ? 0 : index}`;
  }

  /** A live project that changes seldom hit. */
  plantWitness(name: string): void {
    const source = this.#isPlain
      ? this.#createOwner(this.projectName(0), `${name}-witness`, nth(OWNERS, 0))
      : this.#createOwner(`${this.#tag}-${name}-witness`, 'default', nth(OWNERS, 0));
    const { length } = this.origins;
    if (source) this.#edgeNamespace(source, 'current', 'bound');
    this.#declare(`${this.#tag}-${name}-witness`, 0);
    this.origins.length = length;
  }

  plant({ project, namespace, owner, ...how }: Planting): void {
    const source = this.#createOwner(this.projectName(project), nth(NAMESPACES, namespace), nth(OWNERS, owner));
    if (source) this.#mirror(source, how);
  }

  /** Gives a function that strands them all. */
  plantMany(sort: History['many']): () => void {
    const sources = Array.from({ length: sort === 'none' ? 0 : 6 }, (_, index) => {
      const namespace = sort === 'namespaces' ? `many-${index}` : 'default';
      const source = this.#createOwner(this.projectName(index % 2), namespace, {
        kind: 'HTTPRoute',
        name: `r${index}`,
      });
      if (source && sort === 'namespaces') this.#edgeNamespace(source, 'current', 'bound');
      else if (source) this.#mirror(source, { ...PLAINLY, anchored: sort === 'anchored' });
      return source ?? [];
    });
    const strand = this.#changes[sort === 'namespaces' ? 'deleteNamespace' : 'deleteOwner'];
    return () => {
      for (const source of sources.flat()) strand(source as Source as Origin, 0);
    };
  }

  /** `aim` takes the place of the change's own pick. */
  apply({ verb, pick, variant }: Change, aim?: Entry): void {
    const origin = aim?.origin ?? nth(this.origins, pick);
    if (origin?.isDeclared && !COMMON.includes(verb)) this.#changeDeclared(verb, origin, variant);
    else if (origin && origin.role !== 'bystander') this.#changes[verb](origin, variant, aim);
  }

  readonly #changes: Record<Verb, (origin: Origin, variant: number, aim?: Entry) => void> = {
    claim: (origin, variant) => {
      const owner = origin.owner.kind === 'Gateway' ? origin.owner : nth(OWNERS, 0);
      const name = `${this.#tag}-${variant % 3}.example.com`;
      this.#share(
        { ...origin, owner },
        { role: 'claim', kind: 'ConfigMap', namespace: CLAIMS, name, marks: 3 },
        variant,
      );
    },
    record: (origin, variant) => {
      const name = `${origin.project}-${origin.home.name}-${origin.owner.name}`;
      this.#share(origin, { role: 'record', kind: 'DNSEndpoint', namespace: RECORDS, name, marks: 5 }, variant);
    },
    tenant: (origin, variant) => {
      const kind = variant % 4 === 3 ? 'Secret' : 'ConfigMap';
      this.#share(origin, { role: 'tenant', kind, namespace: TENANTS, name: origin.project, marks: 1 }, variant);
    },
    // Its marks name a backend, which may be gone while its parents live, or live while they are gone.
    slice: (origin, variant) => {
      const parent = this.#platform.hub.get(origin);
      if (origin.role !== 'mirror' || !parent || isTerminating(parent)) return;
      const slice = { role: 'mirror', kind: 'EndpointSlice', name: `slice-${variant % 2}`, marks: 5 } as const;
      const owner = nth(OWNERS.slice(0, 4), variant);
      this.#make({ ...origin, owner }, { ...slice, form: 'current', parents: [parent] }, 'bound');
    },
    share: (origin, variant) => {
      const { hub } = this.#platform;
      const isAnchor = ({ namespace, name }: Entry) => namespace === origin.namespace && name.startsWith('anchor-');
      const [entry, anchor] = [hub.get(origin), nth(hub.all('ConfigMap').filter(isAnchor), variant)];
      if (entry && anchor && origin.role === 'mirror' && ownersOf(entry).length > 0) this.#adopt(entry, anchor);
    },
    content: (origin, variant) => {
      const blueprint = { role: 'content', kind: 'Secret', name: `tls-${variant % 2}`, form: 'current' } as const;
      this.#make(origin, { ...blueprint, marks: nth([0, 1, 2] as const, variant) }, 'bound');
    },
    // With all five marks, it is a copy that Karmada preserved on purpose.
    memberOnly: (origin, variant) => {
      const server = nth(this.#platform.members, variant);
      const blueprint = { role: 'content', kind: 'ConfigMap', name: 'local', form: 'current', server } as const;
      if (server) this.#make(origin, { ...blueprint, marks: variant % 3 ? 5 : 0 });
    },
    bystander: (origin, variant) => {
      const project = nth(['single', 'org_team', '', FOREIGN, origin.project], variant);
      const uid = `${this.#tag.replace(/\D/g, '').padStart(6, '0')}${variant % 5}0-1111-4111-8111-111111111111`;
      const source = { ...origin, project, home: { name: 'default', uid } };
      const name = project === origin.project ? `${this.#tag}-tools` : `ns-${uid}`;
      this.#make(source, { role: 'bystander', kind: 'Namespace', name, form: 'current', marks: 2 }, 'bound');
      const anchor = { kind: 'ConfigMap', namespace: name, name: `anchor-${uid}` } as const;
      this.#make(source, { role: 'bystander', ...anchor, form: 'current', marks: 5 }, 'bound');
    },
    declare: ({ project }, variant) => {
      const source = this.#declare(project, variant);
      if (variant % 5 > 0) source?.server.delete(source);
    },
    outsider: (origin, variant) => {
      const { hub } = this.#platform;
      const ns = hub.namespace(`ns-${origin.home.uid}`);
      if (!ns || isTerminating(ns)) return;
      hub.ensure('Namespace', { metadata: { name: OUTSIDE } });
      const kind = variant % 2 ? 'ClusterRole' : 'ConfigMap';
      const blueprint = { role: 'outsider', kind, namespace: OUTSIDE, name: `for-${ns.name}` } as const;
      const entry = this.#make(origin, { ...blueprint, form: 'current', marks: 0, parents: [ns] });
      if (variant % 3 === 0) this.#hold(entry, 0);
    },
    // Often the first of its kind there, and mostly held.
    newKind: (origin, variant) => {
      const found = origin.role === 'mirror' && variant % 2 ? this.#platform.hub.get(origin) : undefined;
      const parents = found && !isTerminating(found) ? [found] : [];
      const role = parents.length > 0 ? 'mirror' : 'content';
      const blueprint = { role, kind: nth(NEW_KINDS, variant), name: `extra-${role}`, parents } as const;
      const entry = this.#make(origin, { ...blueprint, form: 'current', marks: 0 });
      if (variant % 5 < 3) this.#hold(entry, 0);
    },
    hold: (origin, variant, aim) => this.#hold(this.#patchable(origin, variant, aim), variant),
    holdNamespace: ({ home }, variant) => this.#hold(this.#platform.hub.namespace(`ns-${home.uid}`), variant),
    unhold: (_, variant) => {
      const held = this.#platform.edge.flatMap((server) => server.all().filter(({ heldSince }) => heldSince));
      const entry = nth(held, variant);
      if (!entry?.server.canPatch(entry)) return;
      const { labels, annotations } = entry.object.metadata;
      entry.server.patch(entry, {
        labels: { ...labels, [KEEP]: 'false', [PROTECTED]: 'Never', [`${ACME}/retain`]: 'false' },
        annotations: { ...annotations, [KEEP]: 'false' },
      });
      entry.heldSince = undefined;
    },
    finalizer: (origin, variant, aim) => {
      const entry = this.#patchable(origin, variant, aim);
      if (!entry || isTerminating(entry) || finalizersOf(entry).length > 1) return;
      entry.server.patch(entry, { finalizers: [...new Set([...finalizersOf(entry), nth(FINALIZERS, variant)])] });
    },
    deleteOwner: ({ project, home, owner }) => {
      const entry = this.#platform.milo.plane(project).get({ ...owner, namespace: home.name });
      entry?.server.delete(entry);
    },
    deleteNamespace: ({ project, home }) => {
      const ns = this.#platform.milo.plane(project).namespace(home.name);
      if (ns && ns.name !== 'default') ns.server.forceFinalize(ns);
    },
    purge: ({ project }) => {
      const { milo } = this.#platform;
      const plane = milo.plane(project);
      // A plain upstream has its witnesses on this same server.
      const doomed = plane.all().filter((entry) => !placeOf(entry).endsWith('witness'));
      for (const entry of doomed) if (entry.kind !== 'Namespace') plane.delete(entry);
      for (const ns of doomed) if (ns.kind === 'Namespace' && ns.name !== 'default') plane.forceFinalize(ns);
      const entry = milo.project(project);
      if (entry) milo.root.delete(entry);
    },
    // An owner, namespace or Project that is being deleted, and never finishes.
    terminate: ({ project, home, owner }, variant) => {
      const { milo } = this.#platform;
      const plane = milo.plane(project);
      const ns = home.name === 'default' ? undefined : plane.namespace(home.name);
      const object = plane.get({ ...owner, namespace: home.name });
      const entry = nth([object, object, ns, milo.project(project)], variant);
      if (!entry || isTerminating(entry) || !entry.server.canPatch(entry)) return;
      if (entry !== ns) entry.server.patch(entry, { finalizers: STUCK });
      entry.server.delete(entry);
    },
    // The Project stays, and its control plane starts again from nothing.
    loseStorage: ({ project }) => {
      const { milo } = this.#platform;
      if (!milo.project(project) || this.#isPlain) return;
      const plane = milo.plane(project);
      for (const entry of plane.all()) if (entry.kind !== 'Namespace') plane.delete(entry);
      for (const ns of plane.all('Namespace')) plane.forceFinalize(ns);
      milo.createProject(project);
    },
    deleteOnHub: (origin) => {
      const entry = this.#platform.hub.get(origin);
      entry?.server.delete(entry);
    },
    forceFinalizeOnHub: ({ home }) => {
      const ns = this.#platform.hub.namespace(`ns-${home.uid}`);
      if (ns && !isTerminating(ns)) ns.server.forceFinalize(ns);
    },
    settle: () => this.#platform.runControllers(AT_REST),
    recreate: ({ project, home, owner }) => void this.#createOwner(project, home.name, owner),
    remirror: ({ project, home, owner }) => {
      const source = this.#createOwner(project, home.name, owner);
      if (source) this.#mirror(source, PLAINLY);
    },
    reuseName: ({ project }) => {
      this.#platform.now += 1000;
      this.#platform.milo.createProject(project);
    },
    replace: (origin, variant) => {
      if (origin.kind !== 'Namespace') this.#changes.deleteOnHub(origin, variant);
      this.#platform.runControllers({ collector: true, karmada: true, namespaces: false });
      this.#changes.remirror(origin, variant);
    },
  };

  #changeDeclared(verb: Verb, origin: Origin, variant: number): void {
    const { project, home, owner } = origin;
    const source = this.#sources.get({ ...owner, namespace: home.name });
    if (verb === 'recreate' || verb === 'reuseName') this.#createSource(project, owner.name);
    else if (verb === 'remirror') this.#declare(project, Number(owner.name.at(-1)));
    else if (verb === 'deleteOwner' || verb === 'purge') source?.server.delete(source);
    else if (verb === 'newKind' || verb === 'content') {
      const found = this.#platform.hub.get(origin);
      if (!found || isTerminating(found) || origin.role === 'outsider') return;
      const place =
        found.kind === 'Namespace'
          ? ({ role: 'content', namespace: found.name } as const)
          : ({
              role: found.namespace ? origin.role : 'outsider',
              namespace: found.namespace ?? COPIES,
              parents: [found],
            } as const);
      const name = `${project}-${owner.name}-extra`;
      const entry = this.#make(origin, { ...place, kind: nth(NEW_KINDS, variant), name, form: 'current', marks: 0 });
      if (variant % 5 < 2) this.#hold(entry, 0);
    }
  }

  get #sources(): Server {
    const { milo } = this.#platform;
    return this.#isPlain ? milo.plane(this.projectName(0)) : milo.root;
  }

  #createSource(project: string, name: string): Entry | undefined {
    const namespace = SOURCES + project;
    // Timestamps are whole seconds, so a source from the second of a 404 counts as older than that 404.
    this.#platform.now += 1000;
    this.#sources.ensure('Namespace', { metadata: { name: namespace } });
    return this.#sources.ensure('HTTPRoute', { metadata: { name, namespace } });
  }

  /** Gives the source of a new copy: an object in a shared namespace, a cluster-scoped one, or a namespace. */
  #declare(project: string, variant: number): Entry | undefined {
    const owner = { kind: 'HTTPRoute', name: `app-${variant % 3}` } as const;
    const made = this.#hasYaml ? this.#createSource(project, owner.name) : undefined;
    if (!made) return undefined;
    for (const server of this.#platform.edge) server.ensure('Namespace', { metadata: { name: COPIES } });
    const source = {
      project,
      projectUid: undefined,
      home: { name: SOURCES + project, uid: '' },
      owner,
      isDeclared: true,
    };
    const kind = nth(['ConfigMap', 'ClusterRole', 'Namespace'] as const, variant);
    const labels = { [`${ACME}/team`]: project, [`${ACME}/name`]: owner.name };
    const common = { name: `acme-${project}-${owner.name}`, form: 'current', marks: 0 } as const;
    const role = kind === 'Namespace' ? 'namespace' : 'record';
    const tracking = kind === 'ClusterRole' ? undefined : 'bound';
    this.#make(source, { ...common, role, kind, namespace: COPIES, labels }, tracking);
    if (kind === 'Namespace')
      this.#make(source, { ...common, role: 'content', kind: 'Secret', namespace: common.name }, tracking);
    return made;
  }

  #createOwner(project: string, namespace: string, owner: Owner): (Source & { uid: string }) | undefined {
    const { milo } = this.#platform;
    this.#platform.now += 1000;
    milo.createProject(project);
    const ns = milo.plane(project).ensure('Namespace', { metadata: { name: namespace } });
    const entry = ns?.server.ensure(owner.kind, { metadata: { name: owner.name, namespace } });
    // Timestamps are whole seconds, and a mirror is younger than its source.
    this.#platform.now += 1000;
    const projectUid = this.#isPlain ? undefined : milo.project(project)?.uid;
    return ns && entry && { project, projectUid, home: { name: namespace, uid: ns.uid }, owner, uid: entry.uid };
  }

  #edgeNamespace(source: Source, form: Form, tracking: Tracking): void {
    this.#make(
      source,
      { role: 'namespace', kind: 'Namespace', name: `ns-${source.home.uid}`, form, marks: 2 },
      tracking,
    );
  }

  #mirror(source: Source & { uid: string }, how: Omit<Planting, 'project' | 'namespace' | 'owner'>): void {
    const { form, namespaceForm, tracking } = how;
    const { owner, uid } = source;
    this.#edgeNamespace(source, namespaceForm, tracking);
    if (owner.kind === 'Network') {
      const labels = { 'networking.datumapis.com/network': owner.name, 'networking.datumapis.com/network-uid': uid };
      const context = { role: 'context', kind: 'NetworkContext', form, marks: 2, labels, networkUid: uid } as const;
      this.#make(source, { ...context, name: 'net-here' }, tracking);
      // A context may be in another namespace than its Network.
      const ns = this.#platform.milo.plane(source.project).namespace('default');
      if (!ns || source.home.name === 'default') return;
      const elsewhere = { ...source, home: { name: ns.name, uid: ns.uid } };
      this.#edgeNamespace(elsewhere, namespaceForm, tracking);
      this.#make(elsewhere, { ...context, name: `net-of-${source.home.name}` }, tracking);
      return;
    }
    const make = (kind: Kind, name: string, marks: 0 | 5, ...parents: Entry[]) =>
      this.#make(source, { role: 'mirror', kind, name, form, marks, parents }, tracking);
    if (!how.anchored) return void make(owner.kind, owner.name, 5);
    const anchor = make('ConfigMap', `anchor-${uid}`, 5);
    const object = anchor && make(owner.kind, owner.name, 5, anchor);
    if (!anchor || !object) return;
    // A Gateway keeps its first anchor when a re-created owner adopts it.
    if (owner.kind === 'Gateway') make('DNSEndpoint', owner.name, 0, object);
    else this.#adopt(object, anchor);
    if (owner.name === 'api') make('Secret', 'certificate', 5, anchor, object);
  }

  #hold(entry: Entry | undefined, variant: number): void {
    if (!entry?.server.canPatch(entry) || entry.heldSince) return;
    const { labels, annotations } = entry.object.metadata;
    const ways = [
      { labels: { ...labels, [labels?.[`${ACME}/name`] ? `${ACME}/retain` : KEEP]: 'true' } },
      { annotations: { ...annotations, [KEEP]: 'true' } },
      { labels: { ...labels, [PROTECTED]: 'Always' } },
    ];
    entry.server.patch(entry, nth(ways, variant));
    entry.heldSince = this.#platform.revision;
  }

  #adopt(entry: Entry, anchor: Entry): void {
    if (ownersOf(entry).some(({ uid }) => uid === anchor.uid) || !entry.server.isOpen(entry.namespace)) return;
    entry.server.patch(entry, { ownerReferences: [...ownersOf(entry), referenceTo(anchor)] });
    entry.arrived = this.#platform.revision;
  }

  #share(source: Source, blueprint: Omit<Blueprint, 'form'> & { namespace: string }, variant: number): void {
    for (const server of this.#platform.edge) server.ensure('Namespace', { metadata: { name: blueprint.namespace } });
    const form = nth<Form>(['current', 'legacy', 'annotations', 'current', 'current'], variant);
    this.#make(source, { ...blueprint, form }, variant % 7 < 3 ? 'bound' : undefined);
  }

  /** The object of this origin on the hub or, one time in four, on a member. */
  #patchable(origin: Origin, variant: number, aim?: Entry): Entry | undefined {
    const { hub, members } = this.#platform;
    const copy = members[0]?.get(origin);
    const entry =
      aim?.server.has(aim) && aim.kind !== 'Work' ? aim : (variant % 4 === 3 && copy) || hub.get(origin) || copy;
    return entry?.server.canPatch(entry) ? entry : undefined;
  }

  #make(source: Source, blueprint: Blueprint, tracking?: Tracking): Entry | undefined {
    const { role, kind, name, form, networkUid, parents = [], server = this.#platform.hub } = blueprint;
    const { project, projectUid, home, owner, isDeclared } = source;
    const namespace = KINDS[kind].namespaced ? (blueprint.namespace ?? `ns-${home.uid}`) : undefined;
    const existing = server.get({ kind, namespace, name });
    if (existing || !server.isOpen(namespace)) return existing;

    const marks = marksOf(source, blueprint);
    const has = (key: string) =>
      `meta.datumapis.com/upstream-${key}` in marks || (isDeclared === true && 'labels' in blueprint);
    const says = { project: has('cluster-name'), namespace: has('namespace'), owner: has('name') };
    const ownerPlace = role === 'outsider' ? parents[0]?.name : undefined;
    const origin: Origin = {
      role,
      kind,
      namespace,
      name,
      project,
      projectUid,
      home,
      owner,
      networkUid,
      says,
      isDeclared,
      ownerPlace,
    };
    // No label value ends in a dash.
    const asAnnotations = form === 'annotations' || project === '';
    const metadata = {
      name,
      namespace,
      labels: { ...blueprint.labels, ...(asAnnotations ? {} : marks) },
      annotations: asAnnotations ? marks : {},
      ownerReferences: parents.map(referenceTo),
    };
    const entry = server.create(kind, { metadata, ...CONTENT[kind] }, origin);
    this.origins.push(origin);
    if (tracking && server.namespace(placeOf(origin))) this.#platform.karmada.propagate(entry, tracking);
    return entry;
  }
}
