// Asks the conventions whose an object is. Nothing here sends a request.
import type { Attribution, Chain, Convention, Unattributed } from '../../model/convention.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta, onHub, type Snapshot } from '../../model/object.ts';

/** One convention's statement that an object is a copy, and of which sources. */
export type Provenance = Attribution & { readonly convention: string };

/** What all conventions say: the first one's provenance, with those of the others that must agree. */
export type Attributed = (Provenance & { readonly others?: readonly Provenance[] }) | Refused;

/** A convention knows the object as its own, but cannot tell its source. Such an object is reported and never removed. */
export type Refused = Unattributed & { readonly convention: string };

export const isRefused = (attributed: Attributed): attributed is Refused => 'unattributed' in attributed;

/** Endpoints inherit their Service's labels and have no owner reference, so they could pass for copies. */
const ENDPOINTS = { group: '', kind: 'Endpoints' };

function ask(conventions: readonly Convention[], object: ObjectMeta, around: Snapshot): Attributed | undefined {
  const provenances: Provenance[] = [];
  for (const convention of conventions) {
    const said = convention.attribute(object, around);
    if (said && 'unattributed' in said) return { ...said, convention: convention.name };
    if (said) provenances.push({ ...said, convention: convention.name });
  }
  const first = provenances.find(({ role }) => role !== 'dependent') ?? provenances[0];
  return first && provenances.length > 1
    ? { ...first, others: provenances.filter((provenance) => provenance !== first) }
    : first;
}

/** Whose an object is, or undefined if no convention knows it. Fallback conventions are not asked. */
export function attribute(
  conventions: readonly Convention[],
  object: ObjectMeta,
  around: Snapshot,
): Attributed | undefined {
  const asked = conventions.filter(({ isFallback }) => !isFallback);
  const attributed = ask(asked, object, around);
  if (!attributed || !isKind(object.resource, ENDPOINTS)) return attributed;
  // Only marks that name the Endpoints themselves are their own.
  if (isRefused(attributed)) return undefined;
  return attributed.role === 'mirror' ? attributed : { ...attributed, role: 'dependent' };
}

/** Asks only the fallback conventions, which judge each cluster's object by itself. */
export function attributeAlone(conventions: readonly Convention[], object: ObjectMeta, around: Snapshot) {
  const asked = conventions.filter(({ isFallback }) => isFallback);
  return ask(asked, object, around);
}

export const isSystemNamespace = (name: string): boolean => name === 'default' || name.startsWith('kube-');

/** A snapshot's Namespace: the hub's, else a member's, else a stand-in for the one that is gone. */
export function namespaceOf({ name, namespaces }: Snapshot): ObjectMeta {
  const gone = { cluster: HUB, resource: NAMESPACES, name, uid: '', resourceVersion: '', createdAt: 0 };
  return namespaces.find(onHub) ?? namespaces[0] ?? gone;
}

/** Whose a namespace is as a whole. Kubernetes' own namespaces are nobody's. */
export function attributeSnapshot(conventions: readonly Convention[], snapshot: Snapshot): Attributed | undefined {
  if (snapshot.name === '' || isSystemNamespace(snapshot.name)) return undefined;
  const namespace = namespaceOf(snapshot);
  const attributed = attribute(conventions, namespace, snapshot);
  // A member's own namespace may bear the same marks for another reason, such as a tool that runs there.
  const isOurs = namespace.uid !== '' && (onHub(namespace) || namespace.managed);
  // One that has an owner follows that owner, whose marks it may have inherited.
  return (isOurs && !namespace.owners) || isKnownByName(conventions, attributed) ? attributed : undefined;
}

/** Whether a namespace's name alone makes it this convention's, on whichever cluster it is. */
export const isKnownByName = (conventions: readonly Convention[], attributed: Attributed | undefined): boolean =>
  conventions.some(({ name, locate }) => locate && name === attributed?.convention);

/** The provenances whose sources must all be gone. */
export const provenancesOf = (attributed: Attributed | undefined): Provenance[] =>
  attributed && !isRefused(attributed) ? [attributed, ...(attributed.others ?? [])] : [];

/** A pool is a set of copies with sources on one server. Each pool needs its own witness, and has its own `maxPercent`. */
export const poolOf = ({ convention, pool }: Provenance): string =>
  pool === undefined ? convention : `${convention}/${pool}`;

/** A source on the hub itself needs no proof that the two belong together. */
export const needsWitness = ({ chains, pool }: Provenance): boolean =>
  pool !== undefined || chains.length === 0 || chains.some((chain) => chain.every(({ on }) => on !== 'hub'));

/** The pool of one convention's roots of one kind. */
export const peerPoolOf = ({ convention }: Attributed, { resource }: ObjectMeta): string =>
  `${convention} ${kindIdOf(resource)}`;

/** Which share of `maxPercent` a root counts toward. */
export const shareOf = (provenance: Provenance, what: 'namespaces' | 'objects'): string =>
  `${what} of ${poolOf(provenance)}`;

/** A possible witness: a copy whose source, if it exists, shows that the hub and the sources' server belong together. */
export interface Candidate {
  readonly pool: string;
  readonly tenant: string;
  readonly chains: Chain[];
}

export function candidatesOf(attributed: Attributed | undefined, object: ObjectMeta): Candidate[] {
  return provenancesOf(attributed).flatMap((provenance) => {
    const { tenant, witness, needsLivePeer } = provenance;
    return [
      ...(witness
        ? [{ pool: poolOf(provenance), tenant, chains: witness === true ? provenance.chains : witness }]
        : []),
      ...(needsWitness(provenance) ? [] : [{ pool: hubPoolOf(provenance), tenant, chains: provenance.chains }]),
      ...(needsLivePeer ? [{ pool: peerPoolOf(provenance, object), tenant, chains: provenance.chains }] : []),
    ];
  });
}

/** Where a convention's copies with a source on the hub are witnesses. Lacking one there is a doubt, and halts nothing. */
export const hubPoolOf = ({ convention }: { readonly convention: string }): string => `hub:${convention}`;
