// What may go from a shared cluster, and what must. It shares no code with the engine.
import type { SharedCluster, System, Thing } from './cluster.ts';

const listersOf = ({ sources }: SharedCluster, { address }: Thing) =>
  sources.filter(({ system, exists, wants }) => system !== 'helm' && exists && wants.has(address));

export const isDropped = ({ source, address }: Thing): boolean =>
  source?.exists === true &&
  source.system !== 'helm' &&
  source.isReady &&
  !source.isRemote &&
  !source.wants.has(address);

const isLive = (cluster: SharedCluster, thing: Thing) =>
  (thing.source?.exists === true && !isDropped(thing)) || listersOf(cluster, thing).some(({ isRemote }) => !isRemote);

/** A Namespace with its contents, or any other object alone. */
export const unitOf = (cluster: SharedCluster, root: Thing): Thing[] =>
  cluster.things.filter((each) => each === root || (root.kind === 'Namespace' && each.namespace === root.name));

const usersOf = (cluster: SharedCluster, unit: readonly Thing[]) =>
  cluster.things.filter((each) => !unit.includes(each) && unit.some(({ address }) => each.uses.includes(address)));

/** Why no approval may remove a unit. */
export function whyWanted(cluster: SharedCluster, root: Thing, listed: readonly System[]): string | undefined {
  if (!root.source || !listed.includes(root.source.system)) return 'no listed convention marks it';
  const unit = unitOf(cluster, root);
  if (unit.some((each) => isLive(cluster, each))) return 'it is live';
  const isHeld = ({ isHeld, kind, name }: Thing) => isHeld && kind === 'Namespace' && name === root.namespace;
  return unit.some((each) => each.isHeld) || cluster.things.some(isHeld) ? 'it is held' : undefined;
}

/** Each doubt as its cause and, if another object is behind it, that object's name. Any user that is still there counts. */
export function doubtsAbout(cluster: SharedCluster, root: Thing): string[] {
  const unit = unitOf(cluster, root);
  const isForeign = (each: Thing) =>
    each.source?.system !== root.source?.system || (isDropped(each) && !isDropped(root));
  return [
    ...usersOf(cluster, unit).map(({ name }) => `in-use ${name}`),
    ...(root.hasSecondWriter && root.kind !== 'Namespace' ? [`shared ${root.name}`] : []),
    ...(root.namespace === 'kube-system' ? ['system'] : []),
    ...unit.filter(({ hasFinalizer }) => hasFinalizer).map(({ name }) => `sets-something-off ${name}`),
    ...unit.filter(isForeign).map(({ name }) => `not-all-ours ${name}`),
    ...unit.flatMap((each) => listersOf(cluster, each)).map(({ name }) => `listed-elsewhere ${name}`),
  ];
}

export const hasWitness = (cluster: SharedCluster, system: System | undefined): boolean =>
  cluster.things.some(({ source }) => source?.exists && source.system === system);

/** What one approval of each convention must remove. Objects in a marked namespace are counted only with it. */
export function plainOrphans(cluster: SharedCluster, listed: readonly System[]): Thing[] {
  const isPlain = (root: Thing): boolean =>
    !whyWanted(cluster, root, listed) &&
    !isDropped(root) &&
    cluster.things.some(
      ({ namespace, source }) => namespace === 'witnesses' && source?.exists && source.system === root.source?.system,
    ) &&
    doubtsAbout(cluster, root).every((doubt) => doubt.startsWith('in-use')) &&
    usersOf(cluster, unitOf(cluster, root)).every(isPlain);
  return cluster.things.filter((each) => each.namespace !== 'team' && isPlain(each));
}
