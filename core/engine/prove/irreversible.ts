// What a removal takes that no restore brings back.

import { mayBePublic } from '../../model/addresses.ts';
import { unique } from '../../model/collections.ts';
import { isKind, SECRET, VOLUMES } from '../../model/kubernetes.ts';
import { describeObject, kindIdOf, type ObjectMeta, onHub } from '../../model/object.ts';
import { whyUnsaved } from '../../model/secrets.ts';
import { CLAIM, SERVICE } from '../../recreate/kinds.ts';
import { type Context, conventionNamed } from '../context.ts';
import type { Reread } from '../observe/reread.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { type Facts, withCopies } from './facts.ts';

type LossContext = Pick<Context, 'clusters' | 'policy' | 'conventions'>;

async function ofClaim(claim: ObjectMeta, read: Reread<Facts>): Promise<string[]> {
  const name = (await read(claim))?.volume;
  const policy = name && (await read({ cluster: claim.cluster, resource: VOLUMES, name }))?.reclaimPolicy;
  const where = onHub(claim) ? '' : ` on ${claim.cluster}`;
  return policy && policy !== 'Retain'
    ? [`the data of volume ${name}${where} is deleted, since its reclaim policy is ${policy}.`]
    : [];
}

async function ofObject(
  object: ObjectMeta,
  copies: readonly ObjectMeta[],
  read: Reread<Facts>,
  { policy, clusters }: LossContext,
): Promise<string[]> {
  const kind = kindIdOf(object.resource);
  if (kind === '/Secret')
    return policy.backup.secrets ? [] : [`its data is not saved, since ${whyUnsaved(policy.backup)}.`];
  if (kind === 'snapshot.storage.k8s.io/VolumeSnapshot')
    return ['its data is deleted, unless its deletionPolicy is Retain.'];
  if (kind === CLAIM) {
    const losses = (await Promise.all(copies.map((claim) => ofClaim(claim, read)))).flat();
    if (losses.length > 0 || clusters.members || (await read(object))?.volume) return losses;
    return ["members are not checked, so a volume's data may be deleted there."];
  }
  if (!mayBePublic(object.resource)) return [];
  // Each member has a load balancer of its own. The other two kinds are too common to read on all of them.
  const facts = await Promise.all((kind === SERVICE ? copies : [object]).map((copy) => read(copy)));
  const addresses = unique(facts.flatMap((each) => each?.addresses ?? [])).join(', ');
  if (facts.some((each) => each?.isBalancer))
    return [`its load balancer is released, with its address${addresses && ` ${addresses}`}.`];
  return addresses ? [`its address ${addresses} is released.`] : [];
}

/** A sentence on each thing that the unit's removal takes for good. Never rejects. */
export async function lossesOf(unit: Unit, read: Reread<Facts>, settings: LossContext): Promise<string[]> {
  const ofOne = async (copies: [ObjectMeta, ...ObjectMeta[]]) => {
    const [object] = copies;
    const unread =
      kindIdOf(object.resource) === CLAIM ? "its volume's data may be deleted" : 'an address may be released';
    const losses = await ofObject(object, copies, read, settings).catch(() => [`it could not be read, so ${unread}.`]);
    const external = conventionNamed(settings, unit.convention)?.lossOf?.(object) ?? [];
    return losses.concat(external).map((loss) => `${describeObject(object)}: ${loss}`);
  };
  return (await Promise.all(withCopies(unit).map(ofOne))).flat();
}

/** True unless `backup.secrets` is set, or each Secret of the unit was read and has no data to lose. */
export async function losesSecretData(unit: Unit, read: Reread<Facts>, { policy }: LossContext) {
  if (policy.backup.secrets !== undefined) return false;
  for (const secret of allObjectsOf(unit).filter(({ resource }) => isKind(resource, SECRET))) {
    const mayHaveData = read(secret).then(
      (facts) => facts?.hasSecretData,
      () => true,
    );
    if (await mayHaveData) return true;
  }
  return false;
}
