// Asks the conventions whose an object is. Nothing here sends a request.
import type { Attribution, Chain, Convention, Unattributed } from '../../model/convention.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta, onHub, type Snapshot } from '../../model/object.ts';

/** One convention's statement that an object is a copy, and of which sources. It has nothing to do with volume claims. */
export type Claim = Attribution & { readonly convention: string };

/** What all conventions say: the first one's claim, with those of the others that must agree. */
export type Attributed = (Claim & { readonly others?: readonly Claim[] }) | Refused;

/** A convention knows the object as its own, but cannot tell its source. Such an object is reported and never removed. */
export type Refused = Unattributed & { readonly convention: string };

export const isRefused = (attributed: Attributed): attributed is Refused => 'unattributed' in attributed;

/** Endpoints inherit their Service's labels and have no owner reference, so they could pass for copies. */
const ENDPOINTS = { group: '', kind: 'Endpoints' };

function ask(conventions: readonly Convention[], object: ObjectMeta, around: Snapshot): Attributed | undefined {
  const claims: Claim[] = [];
  for (const convention of conventions) {
    const said = convention.attribute(object, around);
    if (said && 'unattributed' in said) return { ...said, convention: convention.name };
    if (said) claims.push({ ...said, convention: convention.name });
  }
  const first = claims.find(({ role }) => role !== 'dependent') ?? claims[0];
  return first && claims.length > 1 ? { ...first, others: claims.filter((claim) => claim !== first) } : first;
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

/** The claims whose sources must all be gone. */
export const claimsOf = (attributed: Attributed | undefined): Claim[] =>
  attributed && !isRefused(attributed) ? [attributed, ...(attributed.others ?? [])] : [];

/** A pool is a set of copies with sources on one server. Each pool needs its own witness, and has its own `maxPercent`. */
export const poolOf = ({ convention, pool }: Claim): string =>
  pool === undefined ? convention : `${convention}/${pool}`;

/** A source on the hub itself needs no proof that the two belong together. */
export const needsWitness = ({ chains, pool }: Claim): boolean =>
  pool !== undefined || chains.length === 0 || chains.some((chain) => chain.every(({ on }) => on !== 'hub'));

/** The pool of one convention's roots of one kind. */
export const peerPoolOf = ({ convention }: Attributed, { resource }: ObjectMeta): string =>
  `${convention} ${kindIdOf(resource)}`;

/** Which share of `maxPercent` a root counts toward. */
export const shareOf = (claim: Claim, what: 'namespaces' | 'objects'): string => `${what} of ${poolOf(claim)}`;

/** A possible witness: a copy whose source, if it exists, shows that the hub and the sources' server belong together. */
export interface Candidate {
  readonly pool: string;
  readonly tenant: string;
  readonly chains: Chain[];
}

export function candidatesOf(attributed: Attributed | undefined, object: ObjectMeta): Candidate[] {
  return claimsOf(attributed).flatMap((claim) => {
    const { tenant, witness, needsLivePeer } = claim;
    return [
      ...(witness ? [{ pool: poolOf(claim), tenant, chains: witness === true ? claim.chains : witness }] : []),
      ...(needsWitness(claim) ? [] : [{ pool: hubPoolOf(claim), tenant, chains: claim.chains }]),
      ...(needsLivePeer ? [{ pool: peerPoolOf(claim, object), tenant, chains: claim.chains }] : []),
    ];
  });
}

/** Where a convention's copies with a source on the hub are witnesses. Lacking one there is a doubt, and halts nothing. */
export const hubPoolOf = ({ convention }: { readonly convention: string }): string => `hub:${convention}`;
