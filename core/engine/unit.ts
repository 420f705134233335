import { unique, uniqueBy } from '../model/collections.ts';
import type { Selector, Sources, Verdict } from '../model/convention.ts';
import { isKind, NAMESPACES, SECRET } from '../model/kubernetes.ts';
import {
  addressOf,
  describeObject,
  idOf,
  isNamespace,
  isTerminating,
  isWork,
  type ObjectMeta,
  onHub,
} from '../model/object.ts';
import type { Finding, Question } from '../model/report.ts';
import { whyUnsaved } from '../model/secrets.ts';
import type { Context } from './context.ts';

/** What is judged, saved and removed as a whole. */
export interface Unit extends Verdict {
  /** What findings call it. */
  readonly key: string;
  /** The IDs of its topmost objects, sorted. A later run finds the unit's record by them. */
  readonly roots: readonly string[];
  readonly unit: Finding['unit'];
  readonly convention: string;
  readonly tenant: string | null;
  readonly namespace: string;
  /** Undefined when nothing says whose it is. */
  readonly sources: Sources | undefined;
  /** Its objects on every cluster with their Works and, for a namespace, the Namespace objects. */
  readonly objects: readonly ObjectMeta[];
  /** What a controller, such as the garbage collector, deletes along with them. It is saved too, and its holds count. */
  readonly dependents: readonly ObjectMeta[];
  /** For a tree: the IDs of the objects that it owns together with an owner outside it. They stay for that owner. */
  readonly spared?: readonly string[] | undefined;
  readonly holds: readonly string[];
  /** If it is stranded: what its removal takes that no restore brings back. */
  readonly irreversible?: readonly string[] | undefined;
  /** True if it is stranded, may have Secret data, and `backup.secrets` is not set. */
  readonly losesSecretData?: boolean | undefined;
  /** If it is stranded: what a person or the config must answer before it goes, each with its sentence. */
  readonly questions?: Partial<Record<Question, string>> | undefined;
  /** If it is stranded: the hostnames that it serves, and the kinds for which those could not be read. */
  readonly hostnames?: readonly string[] | undefined;
  readonly hostnamesUnread?: readonly string[] | undefined;
  /** The pools that each need a witness before it goes. */
  readonly pools: readonly string[];
  /** The share of `maxPercent` that it counts toward, and with how many roots. */
  readonly share?: { readonly name: string; readonly roots: number } | undefined;
  /** True if `needsApproval` gives no reason of the unit's own, so that a doubt may take its place. */
  readonly isApprovalBlanket?: boolean | undefined;
  /** Why it needs approval unless this pool has a witness. */
  readonly peer?: { readonly pool: string; readonly otherwise: string } | undefined;
  /** It is one cluster's object, judged apart from its hub object and its other copies. */
  readonly isAlone?: boolean;
  /** True if its own source is gone while an owner of it stays. It then needs approval. */
  readonly isKeptMirror?: boolean;
  /** It is a namespace that is held for something live in it. Its contents are judged one by one, and are not in it. */
  readonly hasLiveContents?: boolean;
  /** What names its objects from outside it. A user that does not stay is in another stranded unit, which has `address`. */
  readonly users?: readonly { uid: string; address: string; stays: boolean; goesFirst: boolean }[];
  /** It goes after the units with an earlier turn, or with none. */
  readonly turn?: number | undefined;
  /** We began to delete this namespace, so it is finished although it is no longer proven stranded. */
  readonly finishing?: boolean;
}

export const UNJUDGED: Verdict = { verdict: 'unknown', reason: 'no-proof', evidence: [], notes: [] };

export function verdictOf(of: Verdict): Verdict {
  const { verdict, reason, evidence, notes, found, needsApproval, forbidden, doubts } = of;
  return { verdict, reason, evidence, notes, found, needsApproval, forbidden, doubts };
}

/** `<namespace>/<Kind>.<group>/<name>`, from an object's id. */
export function rootIdOf(namespace: string, id: string): string {
  const [group, kind, name] = id.split('/');
  return `${namespace}/${kind}${group && `.${group}`}/${name}`;
}

export const withoutGroup = (rootId: string): string => rootId.replace(/^([^/]*\/[^/.]+)\.[^/]*/, '$1');

/** Deleting one of these deletes much that has no owner reference to it. */
const isContainer = (object: ObjectMeta) => isNamespace(object) || object.resource.kind === 'CustomResourceDefinition';

/** The objects that have a hold, but for the copies that only repeat the label of their hub object. */
export function heldAmong(objects: readonly ObjectMeta[]): ObjectMeta[] {
  const held = objects.filter(({ hold }) => hold);
  const heldOnHub = new Set(held.filter(onHub).map(addressOf));
  return held.filter((object) => onHub(object) || !heldOnHub.has(addressOf(object)));
}

export const holdsOf = (objects: readonly ObjectMeta[]): string[] =>
  heldAmong(objects).map((object) => `${describeObject(object)} is held by ${object.hold}.`);

/** A removal keeps the metadata of its whole unit in memory. */
export const MOST_OBJECTS = 50_000;

/** Every reason that lies in a unit itself for it to stay. `around` are the Namespace objects of its namespace. */
export function holdsIn(
  { objects, dependents, sources }: Pick<Unit, 'objects' | 'dependents' | 'sources'>,
  around: readonly ObjectMeta[],
  { policy }: Pick<Context, 'policy'>,
): string[] {
  const containers = dependents.filter((object) => isContainer(object) && !isTerminating(object));
  // Nothing upstream stands behind such a unit, so no operator would write its Secret again.
  const losesSecret =
    sources?.usedBy && !policy.backup.secrets && objects.some(({ resource }) => isKind(resource, SECRET));
  const size = objects.length + dependents.length;
  const tooMany = `It has ${size} objects with their copies, and the most for one unit is ${MOST_OBJECTS}. Save and delete some by hand.`;
  return [
    ...(size > MOST_OBJECTS ? [tooMany] : []),
    ...holdsOf(unique([...around, ...objects, ...dependents])),
    ...containers.map((object) => `It owns ${describeObject(object)}, and all that is stored under that would go too.`),
    ...(losesSecret ? [`It has a Secret, which could not be put back while ${whyUnsaved(policy.backup)}.`] : []),
  ];
}

/** All that goes if the unit does. */
export const allObjectsOf = ({ objects, dependents }: Pick<Unit, 'objects' | 'dependents'>): ObjectMeta[] =>
  objects.concat(dependents);

/** Its objects, each once however many clusters have it. */
export function idsOf({ objects }: Pick<Unit, 'objects'>): string[] {
  return unique(objects.filter((object) => !isNamespace(object) && !isWork(object)).map(idOf));
}

export const outlineOf = (unit: Unit) => ({ ...unit, ids: idsOf(unit) });

export function addressesOf({ unit, namespace, objects, dependents }: Unit): string[] {
  const own = unit === 'namespace' ? [addressOf({ resource: NAMESPACES, name: namespace })] : [];
  return [...own, ...objects.map(addressOf), ...dependents.map(addressOf)];
}

/** The selectors by which other objects hold it. */
export function heldWhile({ objects, dependents }: Unit, { conventions }: Pick<Context, 'conventions'>) {
  const all = conventions.flatMap((convention) =>
    [...objects, ...dependents].flatMap((object) => convention.heldWhile?.(object) ?? []),
  );
  return uniqueBy<Selector & { readonly because: string }>(all);
}

/** True if it is terminating already, whoever deleted it. */
export function isUnderWay({ objects }: Unit): boolean {
  const namespace = objects.find((object) => isNamespace(object) && onHub(object));
  if (namespace) return isTerminating(namespace);
  const own = objects.filter((object) => onHub(object) && !isWork(object));
  return (own.length > 0 ? own : objects).every(isTerminating);
}
