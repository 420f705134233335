import type { Settings } from './history.ts';
import { parentsOf } from './model/controllers.ts';
import type { Platform } from './model/platform.ts';
import { createdAt, type Entry, finalizersOf, isTerminating, ownersOf, type Server } from './model/server.ts';
import { idOf, type Origin, placeOf } from './origin.ts';
import { isTemporary } from './referee.ts';

const SHARED: readonly Origin['role'][] = ['claim', 'record', 'tenant'];

/** Why an object must stay: `by` is live, is held, or is a Gateway that serves its hostname. */
export interface Objection {
  readonly harm: 'live' | 'held' | 'serving';
  readonly by: Entry;
}

/**
 * What must stay and what must go, from the origin of each object and from what upstream holds at this moment. It reads
 * no mark, sends no request and shares no code with the sweeper.
 */
export class Oracle {
  readonly #platform: Platform;
  readonly #settings: Settings;
  /** The one project that a plain upstream is. */
  readonly #cluster: string | undefined;
  readonly excluded: string | undefined;
  /** The mirrors that a person has agreed to lose although another owner keeps them. */
  readonly released = new Set<string>();

  constructor(platform: Platform, settings: Settings, firstProject: string) {
    this.#platform = platform;
    this.#settings = settings;
    this.#cluster = settings.upstream === 'kubernetes' ? firstProject : undefined;
    this.excluded = settings.excludesFirstProject ? firstProject : undefined;
  }

  /** The server whose revision tells that upstream went back in time. */
  get upstream(): Server {
    const { milo } = this.#platform;
    return this.#cluster ? milo.plane(this.#cluster) : milo.root;
  }

  get checksMembers(): boolean {
    return this.#settings.members === 'karmada' || this.#settings.members === 'direct';
  }

  get judgesOwners(): boolean {
    return this.#settings.depth === 'owner';
  }

  /** Whether the first witness that the world planted is still one. */
  hasWitness(): boolean {
    const isWitness = ({ origin }: Entry) =>
      origin &&
      !origin.isDeclared &&
      `${origin.project} ${origin.home.name}`.includes('first-witness') &&
      this.#homeLives(origin, 'namespace');
    return this.#platform.hub.all('Namespace').some(isWitness);
  }

  isRoot(entry: Entry): boolean {
    return parentsOf(this.lead(entry)).length === 0;
  }

  /** What the sweeper is configured to look at. */
  inSight(): Entry[] {
    const { hub, edge } = this.#platform;
    if (this.checksMembers) return edge.flatMap((server) => server.all().filter(({ origin }) => origin));
    return hub.all().filter(({ origin, kind }) => origin && kind !== 'Work');
  }

  /** A copy or a Work stands or falls with the hub object of its name. */
  lead(entry: Entry): Entry {
    const { hub } = this.#platform;
    const twin = entry.origin && (entry.server !== hub || entry.kind === 'Work') ? hub.get(entry.origin) : undefined;
    return twin?.origin ? twin : entry;
  }

  /** Something upstream needs it, or needs one of its owners on the hub. */
  isLive(entry: Entry): boolean {
    const lead = this.lead(entry);
    const keeps = (parent: Entry) => !isTemporary(parent) && this.isLive(parent);
    return !lead.origin || this.isWanted(lead) || this.#keepersOf(lead).some(keeps);
  }

  /** What it was made for exists, as far as `depth` lets the sweeper look. */
  isWanted(entry: Entry, depth = this.#settings.depth): boolean {
    const origin = entry.origin as Origin;
    const { role, project, home, owner, networkUid } = origin;
    const { milo, hub } = this.#platform;
    if (origin.isDeclared) return this.#homeLives(origin);
    if (role === 'bystander' || project !== (this.#cluster ?? project)) return true;
    if (role === 'tenant') {
      const inUse = ({ origin: ns }: Entry) =>
        ns?.role === 'namespace' &&
        !ns.isDeclared &&
        ns.project === project &&
        (ns.says.project || this.#homeLives(ns, 'namespace'));
      return hub.all('Namespace').some(inUse);
    }
    const plane = milo.plane(project);
    const byName = () => this.#projectLives(project) && (depth === 'project' || plane.namespace(home.name));
    if (!(SHARED.includes(role) ? byName() : this.#homeLives(origin, depth))) return false;
    if (depth !== 'owner' || role === 'namespace' || role === 'content' || role === 'outsider') return true;
    // Without marks, only its hub owners tie it to upstream, and it may have passed to others.
    const parents = origin.says.owner ? [] : parentsOf(entry);
    if (parents.length > 0) return parents.some((parent) => this.isWanted(parent, depth));
    const named = plane.get({ ...owner, namespace: home.name });
    if (role !== 'context') return named !== undefined;
    return plane.all('Network').some((each) => (each === named || each.uid === networkUid) && !isTerminating(each));
  }

  /** Nothing names what keeps it, so no GET can find that: a Network in another namespace, or an unmarked namespace. */
  isKnownOnlyByLists({ role, project, home, owner }: Origin): boolean {
    const namesProject = ({ origin }: Entry) =>
      origin?.role === 'namespace' && !origin.isDeclared && origin.project === project && origin.says.project;
    if (role === 'tenant') return !this.#platform.hub.all('Namespace').some(namesProject);
    const named = this.#platform.milo.plane(project).get({ ...owner, namespace: home.name });
    return role === 'context' && (!named || isTerminating(named));
  }

  /** The upstream namespace that it was made for exists. */
  hasLiveHome(origin: Origin): boolean {
    return this.#homeLives(origin);
  }

  /** Its project's name now belongs to someone else. */
  hasNewTenant({ project, projectUid }: Origin): boolean {
    return projectUid !== undefined && (this.#platform.milo.project(project)?.uid ?? projectUid) !== projectUid;
  }

  /** An upstream object needs it, and not only its namespace or project. */
  hasOwnSource(entry: Entry): boolean {
    const { role } = entry.origin as Origin;
    return role !== 'namespace' && role !== 'content' && role !== 'outsider' && this.isWanted(entry, 'owner');
  }

  /** All that forbids deleting it. */
  objectionsTo(entry: Entry, asTree = false): Objection[] {
    const origin = this.lead(entry).origin as Origin;
    const objections: Objection[] = [];
    for (const by of this.#unitOf(entry, false, asTree)) {
      if (by.heldSince) objections.push({ harm: 'held', by });
      if ((by === entry || by.kind !== 'Namespace') && this.isLive(by)) objections.push({ harm: 'live', by });
    }
    if (origin.role === 'claim') for (const by of this.#gatewaysOf(origin)) objections.push({ harm: 'serving', by });
    return objections;
  }

  /** Its namespace was replaced, and either its Project lost its storage or an operator would act on the successor. */
  needsApproval(entry: Entry, counts: (other: Entry) => boolean): boolean {
    const origin = this.lead(entry).origin as Origin;
    const { project, home, role } = origin;
    const { milo } = this.#platform;
    if (origin.isDeclared || SHARED.includes(role) || !this.#projectLives(project) || this.#homeLives(origin))
      return false;
    const successor = milo.plane(project).namespace(home.name);
    const since = milo.project(project);
    if (!successor || !counts(successor) || (since && !counts(since))) return false;
    const unit = this.#unitOf(entry, false).filter(counts);
    if (unit.some(({ kind }) => kind === 'NetworkContext')) return true;
    const isYounger = (each: Entry) => each.kind === 'Namespace' && since && createdAt(since) < createdAt(each);
    return home.name === 'default' && unit.some(isYounger);
  }

  /** Its `default` was not made with it. */
  hasLostStorage(project: string): boolean {
    const { milo } = this.#platform;
    return (milo.plane(project).namespace('default')?.arrived ?? 0) > (milo.project(project)?.arrived ?? Infinity) + 1;
  }

  /** It is stranded, its marks are enough to prove that, and nothing holds it. */
  isDue(entry: Entry): boolean {
    const lead = this.lead(entry);
    const origin = lead.origin as Origin;
    if (origin.role === 'outsider' || origin.project === this.excluded || this.isLive(entry)) return false;
    const unit = this.#unitOf(entry, true);
    const contents = unit.filter(({ kind }) => kind !== 'Namespace');
    if (this.objectionsTo(entry).length > 0 || unit.some(({ heldSince }) => heldSince)) return false;
    // The sweeper's temporary namespace has no origin, and can be held too.
    if (this.#platform.hub.namespace(placeOf(origin))?.heldSince) return false;
    if (contents.some((each) => this.isLive(each) || this.released.has(idOf(each.origin as Origin)))) return false;
    if (this.#isStuck(entry) || this.#isStuck(lead)) return false;
    if (entry.server !== this.#platform.hub || entry.kind === 'Work' || entry.kind === 'Namespace') {
      // Copies follow the hub and a namespace goes last, so their turn comes once no finalizer before them has to wait.
      const mustWait = (each: Entry) =>
        (each !== entry || lead !== entry || (entry.kind === 'Namespace' && contents.length > 0)) &&
        each.kind !== 'Work' &&
        finalizersOf(each).length > 0 &&
        (this.#settings.stripAfterMinutes > 0 || each.kind === 'Namespace');
      if (unit.some((each) => this.#isStuck(each) || mustWait(each))) return false;
    }

    if (origin.role === 'tenant') {
      const isTheirs = ({ origin: other }: Entry) =>
        other?.project === origin.project && !other.isDeclared && !SHARED.includes(other.role);
      return !this.inSight().some(isTheirs) && (origin.kind !== 'Secret' || this.#settings.backsUpSecrets);
    }
    if (SHARED.includes(origin.role)) return entry.kind !== 'Work' || unit.some(({ kind }) => kind !== 'Work');
    if (!this.#homeLives(origin)) {
      const said = unit.flatMap((each) => (each.kind === 'Work' ? [] : (each.origin?.says ?? [])));
      const needsName = this.#projectLives(origin.project);
      return said.some(({ project }) => project) && (!needsName || said.some(({ namespace }) => namespace));
    }
    // A Work has no marks. Without its object and its copies, nothing says what its source is.
    const isCarried = ({ kind, origin: other }: Entry) =>
      kind !== 'Work' && other?.kind === origin.kind && other.name === origin.name;
    if (entry.kind === 'Work' && !contents.some(isCarried)) return false;
    const roots = contents.filter(
      (each) => each.kind !== 'Work' && this.lead(each) === each && !parentsOf(each).length,
    );
    return roots.length > 0 && roots.every((root) => root.origin?.says.project && root.origin.says.namespace);
  }

  /** What the controllers will delete once this is deleted. */
  casualtiesOf(entry: Entry): Entry[] {
    const { hub, edge } = this.#platform;
    const doomed = new Set([entry]);
    for (const going of doomed) {
      const { server, kind, origin } = going;
      const isTracked = server === hub && origin && kind !== 'Work' && this.#isBound(going);
      const follows = (other: Entry) =>
        (kind === 'Namespace' && other.server === server && other.namespace === going.name) ||
        (ownersOf(other).some(({ uid }) => uid === going.uid) && parentsOf(other).every((each) => doomed.has(each))) ||
        (isTracked && other.kind === 'Work' && other.origin === origin) ||
        (kind === 'Work' && going.namespace?.endsWith(other.server.name) && other.origin === origin);
      for (const each of edge)
        for (const other of each.all()) if (!isTerminating(other) && follows(other)) doomed.add(other);
    }
    return [...doomed].filter((each) => each !== entry && each.origin && each.kind !== 'Work');
  }

  #keepersOf(entry: Entry): Entry[] {
    return this.released.size > 0 && this.released.has(idOf(entry)) ? [] : parentsOf(entry);
  }

  #projectLives(project: string): boolean {
    return this.#cluster !== undefined || this.#platform.milo.project(project) !== undefined;
  }

  #isBound({ kind, namespace, name }: Entry): boolean {
    const binding = `${name}-${kind}`.toLowerCase();
    return this.#platform.hub.get({ kind: 'ResourceBinding', namespace, name: binding }) !== undefined;
  }

  #homeLives({ project, home, owner, isDeclared }: Origin, depth = this.#settings.depth): boolean {
    if (isDeclared) return this.upstream.get({ ...owner, namespace: home.name }) !== undefined;
    const { milo } = this.#platform;
    if (!this.#projectLives(project)) return false;
    return depth === 'project' || milo.plane(project).namespace(home.name)?.uid === home.uid;
  }

  #gatewaysOf({ project, home, owner }: Origin): Entry[] {
    return this.inSight().filter(
      ({ kind, origin }) =>
        kind === 'Gateway' &&
        origin?.project === project &&
        origin.home.name === home.name &&
        origin.name === owner.name &&
        origin.says.project &&
        origin.says.namespace,
    );
  }

  /** It has a finalizer that the sweeper may not strip, or cannot. */
  #isStuck(entry: Entry): boolean {
    const { strip } = this.#settings;
    const canStrip = entry.server.canPatch(entry) || (entry.origin && !this.#homeLives(entry.origin));
    const mayStrip = (finalizer: string) => canStrip && strip.some((glob) => finalizer.startsWith(glob.slice(0, -1)));
    return entry.kind !== 'Work' && !finalizersOf(entry).every(mayStrip);
  }

  /**
   * What goes with it, and the namespace around it. Two stranded trees that share an object may rightly be taken as one
   * unit or one at a time, so `widest` chooses between all that may be in its unit and all that must be.
   */
  #unitOf(entry: Entry, widest: boolean, asTree = false): Entry[] {
    const lead = this.lead(entry);
    const origin = lead.origin as Origin;
    const place = placeOf(origin);

    const isHere = (each: Entry) =>
      placeOf(each.origin as Origin) === place && (each.origin?.role !== 'outsider' || parentsOf(each).length > 0);
    const around = this.inSight().filter(isHere);
    if (!asTree && !SHARED.includes(origin.role) && !this.#homeLives(origin)) return around;

    const rootsOf = (each: Entry): Entry[] => {
      const parents = this.#keepersOf(each);
      return parents.length === 0 ? [each] : parents.flatMap(rootsOf);
    };
    const roots = new Set(rootsOf(lead));
    for (let size = 0; widest && size < roots.size; ) {
      size = roots.size;
      for (const others of around.map(rootsOf)) {
        const joins = others.some((root) => roots.has(root)) && !others.some((root) => this.isLive(root));
        if (joins) for (const root of others) roots.add(root);
      }
    }
    const isTwin = ({ origin: other }: Entry) => other?.kind === origin.kind && other.name === origin.name;
    const isInTree = (each: Entry) => rootsOf(this.lead(each)).every((root) => roots.has(root));
    // What a removal left has lost its links, and may still belong with any other part of that removal.
    const isLeftover = (each: Entry) =>
      each.server !== this.#platform.hub || each.kind === 'Work' || isTerminating(each);
    const mayBelong = (each: Entry) =>
      widest &&
      (each.heldSince || (each.kind !== 'Work' && finalizersOf(each).length > 0)) &&
      !this.isLive(each) &&
      (isLeftover(lead) || isLeftover(this.lead(each)));
    return around.filter((each) => each.kind === 'Namespace' || isTwin(each) || isInTree(each) || mayBelong(each));
  }
}
