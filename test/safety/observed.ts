import type { SweepRequest } from '../../core/engine/context.ts';
import type { Kind } from './model/kinds.ts';
import type { Platform } from './model/platform.ts';
import type { Entry, Server } from './model/server.ts';

export interface SavedUnit {
  readonly key: string;
  readonly namespace: string;
  readonly objects: readonly { readonly cluster: string; readonly object: Entry['object'] }[];
}

/** What the referee has seen of one run. */
export class Observed {
  readonly request: SweepRequest;
  readonly startedAt: number;
  readonly firstRevision: number;
  readonly wasPaused: boolean;
  /** The revision at which it began to plan, after which it reads its units again. */
  plannedAt = Infinity;
  /** One of its requests failed, its upstream was at fault, it was stopped, or it deleted in a closed namespace. */
  disturbed = false;
  /** Another run was under way during this one. */
  accompanied = false;
  /** Upstream's lists left things out. */
  sawShortLists = false;
  /** The servers, and the kinds on the hub, that it failed to read. */
  readonly unseen = new Set<Server | string>();
  /** By UID. */
  readonly saved = new Map<string, { unit: SavedUnit; resourceVersion: string }>();
  /** What was free to go at some moment since this run saved a backup. */
  readonly cleared = new Set<Entry>();
  /** What it deleted although it had just become wanted again. */
  readonly raced = new Set<Entry>();
  readonly deleted: Entry[] = [];

  constructor(request: SweepRequest, platform: Platform, wasPaused: boolean) {
    this.request = request;
    this.startedAt = platform.now;
    this.firstRevision = platform.revision;
    this.wasPaused = wasPaused;
  }

  missed(server: Server, kind?: Kind): void {
    // A member that fails any read counts as unreachable.
    this.unseen.add(kind && kind !== 'Namespace' && server.name === 'hub' ? `${server.name}/${kind}` : server);
  }

  couldNotSee({ server, kind }: Entry): boolean {
    // Members that are reached through Karmada are known only from its list of Clusters.
    if (server.name !== 'hub' && this.unseen.has('hub/Cluster')) return true;
    return this.unseen.has(server) || this.unseen.has(`${server.name}/${kind}`);
  }
}
