import { collectGarbage, finishNamespaces } from './controllers.ts';
import { Karmada } from './karmada.ts';
import { HUB_KINDS, MEMBER_KINDS, UPSTREAM_KINDS } from './kinds.ts';
import { type Entry, Server, type Universe, type Write } from './server.ts';

/** Which controllers act. */
export interface Pace {
  readonly collector: boolean;
  readonly karmada: boolean;
  readonly namespaces: boolean;
}

export const AT_REST: Pace = { collector: true, karmada: true, namespaces: true };

/** Milo's root and its projects' control planes. A plane answers whether or not its Project exists. */
export class Milo {
  readonly root: Server;
  readonly planes = new Map<string, Server>();
  readonly #universe: Universe;

  constructor(universe: Universe) {
    this.#universe = universe;
    this.root = new Server('upstream', UPSTREAM_KINDS, universe);
  }

  plane(project: string): Server {
    const plane = this.planes.get(project) ?? new Server(`upstream/${project}`, UPSTREAM_KINDS, this.#universe);
    this.planes.set(project, plane);
    return plane;
  }

  project(name: string): Entry | undefined {
    return this.root.get({ kind: 'Project', name });
  }

  /** Gives a function that takes all of Milo back to this moment. */
  backUp(): () => void {
    const planes = [...this.planes];
    const restores = [this.root, ...this.planes.values()].map((server) => server.backUp());
    return () => {
      this.planes.clear();
      for (const [name, plane] of planes) this.planes.set(name, plane);
      for (const restore of restores) restore();
    };
  }

  /** A re-created project inherits `default`. */
  createProject(name: string): void {
    this.root.ensure('Project', { metadata: { name } });
    this.plane(name).ensure('Namespace', { metadata: { name: 'default' } });
  }
}

/** Every server of one world, with a virtual clock. */
export class Platform implements Universe {
  revision = 0;
  now = Date.UTC(2030, 0, 1);
  readonly entries = new Map<string, Entry>();
  /** Who is writing. */
  actor: 'world' | 'kubernetes' | 'sweeper' = 'world';
  readonly onWrite: ((write: Write) => void) | undefined;
  readonly milo: Milo;
  readonly hub: Server;
  readonly members: readonly Server[];
  readonly karmada: Karmada;

  constructor(members: number, onWrite?: (write: Write, platform: Platform) => void) {
    this.onWrite = onWrite && ((write) => onWrite(write, this));
    this.milo = new Milo(this);
    this.hub = new Server('hub', HUB_KINDS, this);
    this.members = ['m1', 'm2'].slice(0, members).map((name) => new Server(name, MEMBER_KINDS, this));
    this.karmada = new Karmada(this.hub, this.members);
  }

  get edge(): Server[] {
    return [this.hub, ...this.members];
  }

  as<T>(actor: Platform['actor'], act: () => T): T {
    const before = this.actor;
    this.actor = actor;
    try {
      return act();
    } finally {
      this.actor = before;
    }
  }

  /** Lets these controllers work until they have nothing left to do. */
  runControllers({ collector, karmada, namespaces }: Pace): void {
    for (let seen = -1; seen !== this.revision; ) {
      seen = this.revision;
      if (collector) this.as('kubernetes', () => collectGarbage(this.hub));
      if (seen === this.revision && karmada) this.karmada.reconcile();
      if (seen === this.revision && namespaces) this.as('kubernetes', () => this.edge.forEach(finishNamespaces));
    }
  }
}
