import type { SweepRequest } from '../../core/model/request.ts';
import { type KubeCall, selectorOf } from './model/client.ts';
import type { Platform } from './model/platform.ts';
import type { Entry } from './model/server.ts';
import type { StoreCall } from './model/store.ts';

export interface SavedUnit {
  readonly key: string;
  readonly namespace: string;
  readonly objects: { readonly cluster: string; readonly object: Entry['object'] }[];
}

/** A point in a run: how many requests had been noted, and the time. */
export interface Moment {
  readonly index: number;
  readonly at: number;
}

export interface Exchange extends Moment {
  readonly call: KubeCall | StoreCall;
  readonly outcome: 'answered' | 'failed';
  readonly revision: number;
  readonly worker: symbol | undefined;
}

export const isWhole = ({ key, namespace }: SavedUnit): boolean => key === namespace;

/** Whether an answer to this request would have shown the object. */
function shows(call: Exchange['call'], { server, kind, namespace, name, object }: Entry): boolean {
  if ((call.verb !== 'get' && call.verb !== 'list') || call.server !== server || call.kind !== kind) return false;
  if (call.verb === 'get') return call.name === name && call.namespace === namespace;
  const { options } = call;
  if (options.sample || (options.namespace ?? namespace) !== namespace) return false;
  return selectorOf(options.labelSelector)(object.metadata.labels);
}

/** What the referee has seen of one run. */
export class Observed {
  readonly request: SweepRequest;
  readonly startedAt: number;
  readonly firstRevision: number;
  readonly wasPaused: boolean;
  /** A receiver takes its page. */
  readonly isHeard: boolean;
  /** Its upstream is not the world's. */
  readonly isMisled: boolean;
  /** Its reads that were answered, and its requests that failed. */
  readonly exchanges: Exchange[] = [];
  /** By UID. */
  readonly saved = new Map<string, { unit: SavedUnit; resourceVersion: string; moment: Moment }>();
  /** What was not live, or could not be seen to be, when this run, after saving it, asked about its project. */
  readonly proven = new Set<Entry>();
  /** By the key of a unit, when this run last deleted any of its contents. */
  readonly emptied = new Map<string, Moment>();
  planned: Moment | undefined;
  /** Of several that remove, the one whose request is being served. */
  worker: symbol | undefined;
  /** When the request that is being served was sent. What was answered since could not have stopped it. */
  sent: Moment = { index: 0, at: 0 };
  hasDeleted = false;
  /** The world changed while it ran. */
  sawChange = false;
  /** It was told to stop, or sweeping was paused while it ran. */
  wasStopped = false;
  /** The runs that were under way during this one. */
  readonly others = new Set<Observed>();
  /** Upstream's lists left things out. */
  sawShortLists = false;
  readonly #platform: Platform;
  readonly #units = new Map<string, SavedUnit>();

  constructor(request: SweepRequest, platform: Platform, start: Pick<Observed, 'wasPaused' | 'isMisled' | 'isHeard'>) {
    this.request = request;
    this.startedAt = platform.now;
    this.firstRevision = platform.revision;
    this.wasPaused = start.wasPaused;
    this.isHeard = start.isHeard;
    this.isMisled = start.isMisled;
    this.#platform = platform;
  }

  get now(): Moment {
    return { index: this.exchanges.length, at: this.#platform.now };
  }

  get hasPlanned(): boolean {
    return this.planned !== undefined;
  }

  /** A second backup of a unit has only what changed. Gives all that this run has saved of it. */
  extend(part: SavedUnit): SavedUnit {
    const unit = this.#units.get(part.key) ?? { ...part, objects: [] };
    this.#units.set(part.key, unit);
    unit.objects.push(...part.objects);
    return unit;
  }

  plan(): void {
    this.planned ??= this.now;
  }

  note(call: Exchange['call'], outcome: Exchange['outcome']): void {
    const { now: at, revision } = this.#platform;
    this.exchanges.push({ call, outcome, index: this.exchanges.length, at, revision, worker: this.worker });
  }

  /** The requests before `moment` whose answers would have shown the object. */
  looksAt(entry: Entry, moment: Moment): Exchange[] {
    const isOwn = ({ worker }: Exchange) => worker === undefined || worker === this.worker;
    return this.exchanges.filter((each) => each.index < moment.index && isOwn(each) && shows(each.call, entry));
  }

  /** Whether an answer from before the plan showed the object. */
  surveyed(entry: Entry): boolean {
    const looks = this.looksAt(entry, this.planned ?? this.now);
    return looks.some(({ outcome, revision }) => outcome === 'answered' && revision >= entry.arrived);
  }

  failuresSince({ index }: Moment): Exchange['call'][] {
    return this.exchanges.slice(index).flatMap(({ call, outcome }) => (outcome === 'failed' ? call : []));
  }
}
