import { SMALL_PAGE } from '../../kube/list.ts';
import { cached } from '../../model/collections.ts';
import { isKind, type KubeObject, type Resource, SECRET } from '../../model/kubernetes.ts';
import { kindIdOf, onHub } from '../../model/object.ts';
import type { Look } from '../observe/look.ts';
import type { Unit } from '../unit.ts';
import type { RereadContext } from './reread.ts';
import { MEGABYTE } from './room.ts';

/** With fewer namespaces, there is little to save. */
const FEWEST = 10;

/** A shared list may bring this many objects for each that is wanted. */
const MOST_PER_WANTED = 4;

/** For all kinds together. */
const MOST_BYTES = 16 * MEGABYTE;

/**
 * When many namespaces go, and hold much of what the hub has of a kind, one list of it serves them all. It begins after
 * its look and is used no longer than that.
 */
export class SharedLists {
  readonly #look: Look;
  readonly #units: readonly Unit[];
  readonly #context: RereadContext;
  readonly #lists = new Map<string, Promise<Map<string | undefined, KubeObject[]> | undefined>>();
  #bytes = 0;

  constructor(look: Look, units: readonly Unit[], context: RereadContext) {
    this.#look = look;
    this.#units = units.filter(({ unit }) => unit === 'namespace');
    this.#context = context;
  }

  /** Gives the hub's objects of a kind in a namespace once. With undefined, the caller lists them itself. */
  async take(resource: Resource, namespace: string): Promise<KubeObject[] | undefined> {
    const listed = await cached(this.#lists, kindIdOf(resource), () => this.#list(resource).catch(() => undefined));
    const objects = listed?.get(namespace);
    listed?.delete(namespace);
    return objects;
  }

  async #list(resource: Resource) {
    const { clusters, stop, room } = this.#context;
    const wanted = this.#units.flatMap((unit) =>
      this.#look.around(unit).objects.filter((object) => onHub(object) && isKind(object.resource, resource)),
    );
    const names = new Set(wanted.map(({ namespace }) => namespace));
    const all = this.#look.countOnHub(resource) ?? Infinity;
    const isWorthIt =
      names.size >= FEWEST && all <= wanted.length * MOST_PER_WANTED && all / SMALL_PAGE <= names.size / 2;
    // The data of live tenants' Secrets is never fetched.
    if (!isWorthIt || isKind(resource, SECRET)) return undefined;
    const pick = (object: KubeObject) => {
      if (!names.has(object.metadata.namespace)) return undefined;
      this.#bytes += JSON.stringify(object).length;
      if (this.#bytes > MOST_BYTES) throw new RangeError('there is no room for a shared list');
      return object;
    };
    const listed = await room.reading(SMALL_PAGE, () =>
      clusters.hub.until(stop).list(resource, { whole: true, smallPages: true }, pick),
    );
    return Map.groupBy(listed, ({ metadata }) => metadata.namespace);
  }
}
