import type { Attribution, Chain, Convention, Unattributed } from '../../model/convention.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta, onHub, type Snapshot } from '../../model/object.ts';

/** What one convention says of an object. */
export type Claim = Attribution & { readonly convention: string };

/** What all conventions say: the first one's claim, with those of the others that must agree. */
export type Attributed = (Claim & { readonly others?: readonly Claim[] }) | Refused;
export type Refused = Unattributed & { readonly convention: string };

export const isRefused = (attributed: Attributed): attributed is Refused => 'unattributed' in attributed;

/** They inherit a Service's labels, and have no owner. */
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

/** Where a claim needs a witness and counts toward a share. */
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

/** A copy whose source, if it is there, would show that its pool's servers belong together. */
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
