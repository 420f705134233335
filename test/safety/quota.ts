import type { Policy } from '../../core/model/policy.ts';
import type { Entry } from './model/server.ts';
import type { Observed, SavedUnit } from './observed.ts';
import { idOf } from './origin.ts';

const isWhole = ({ key, namespace }: SavedUnit) => key === namespace;

function isUnderWay(unit: SavedUnit): boolean {
  const onHub = unit.objects.filter(({ cluster, object }) => cluster === 'hub' && object.kind !== 'Work');
  const shells = onHub.filter(({ object }) => isWhole(unit) && object.kind === 'Namespace');
  const leading = [shells, onHub].find(({ length }) => length > 0);
  return leading?.every(({ object }) => object.metadata.deletionTimestamp) ?? false;
}

/** Counts the deletes that really took effect, over all runs, against the limits. It never reads the ledger. */
export class Quota {
  /** The keys of units. */
  readonly approved = new Set<string>();
  /** By UID or by the name of a namespace, the run that first touched its unit. */
  readonly #begun = new Map<string, Observed>();
  /** When each was last counted. */
  readonly #counted = { maxNamespaces: new Map<string, number>(), maxObjects: new Map<string, number>() };

  /** Gives the first run that sent this unit a delete which may have taken effect. */
  touch(run: Observed, unit: SavedUnit): Observed {
    const parts = [...unit.objects.map(({ object }) => object.metadata.uid), ...(isWhole(unit) ? [unit.key] : [])];
    const first = parts.map((part) => this.#begun.get(part)).find(Boolean) ?? run;
    for (const part of parts) this.#begun.set(part, first);
    return first;
  }

  /** Tells which limit this delete passes. A unit counts in the first run to touch it, with what that run could see. */
  count(run: Observed, entry: Entry, unit: SavedUnit, limits: Policy['limits']): string | undefined {
    if (this.touch(run, unit) !== run || isUnderWay(unit) || this.approved.has(unit.key)) return undefined;

    const add = (limit: 'maxNamespaces' | 'maxObjects', id: string) => {
      const times = [...this.#counted[limit].set(id, run.startedAt).values()];
      const { length } = times.filter((at) => run.startedAt - at < limits.window);
      return length > limits[limit] ? `that makes ${length} within the window, and ${limit} is ${limits[limit]}` : '';
    };
    const isObject = entry.kind !== 'Namespace' && entry.kind !== 'Work';
    const wasSeen = entry.arrived <= run.firstRevision && !run.couldNotSee(entry);
    const excesses = [
      isWhole(unit) && add('maxNamespaces', unit.key),
      isObject && wasSeen && add('maxObjects', idOf(entry)),
    ];
    return excesses.find(Boolean) || undefined;
  }
}
