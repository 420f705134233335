// Metadata tells neither what an object serves nor what it would take for good, so a few kinds are read whole.

import { publicAddressesOf } from '../../model/addresses.ts';
import { type HostnameKind, hostnameKindOf, hostnameKindsOf, hostnamesOf } from '../../model/hostnames.ts';
import { textAt } from '../../model/json.ts';
import { isKind, type KubeObject, type Resource, VOLUMES } from '../../model/kubernetes.ts';
import { addressOf, kindIdOf, type ObjectMeta, onHub } from '../../model/object.ts';
import { hasSecretData } from '../../model/secrets.ts';
import { SERVICE } from '../../recreate/kinds.ts';
import { type Reread, rereader } from '../observe/reread.ts';
import type { Run } from '../run.ts';
import { allObjectsOf, type Unit } from '../unit.ts';

/** The little that is kept of a whole object. */
export interface Facts {
  readonly addresses: readonly string[];
  readonly isBalancer: boolean;
  readonly hasSecretData: boolean;
  readonly volume: string | undefined;
  readonly reclaimPolicy: string | undefined;
  readonly zone: string | undefined;
  /** Its hostnames, given the domain of its `zone`. */
  readonly hostnames: (domain?: string) => string[];
}

function factsOf(resource: Resource, object: KubeObject, kind: HostnameKind | undefined): Facts {
  const zone = kind?.zone?.nameIn(object);
  const names = zone ? [] : hostnamesOf(kind, object);
  const relative = zone ? object : undefined;
  return {
    addresses: publicAddressesOf(resource, object),
    isBalancer: kindIdOf(resource) === SERVICE && textAt(object, 'spec.type') === 'LoadBalancer',
    hasSecretData: hasSecretData(resource, object),
    volume: textAt(object, 'spec.volumeName'),
    reclaimPolicy: textAt(object, 'spec.persistentVolumeReclaimPolicy'),
    zone,
    hostnames: (domain) => (relative ? hostnamesOf(kind, relative, domain) : names),
  };
}

/** A unit's objects, each with its copies. The hub's comes first, if it has one. */
export function withCopies(unit: Unit): [ObjectMeta, ...ObjectMeta[]][] {
  const all = allObjectsOf(unit).sort((a, b) => Number(onHub(b)) - Number(onHub(a)));
  return [...Map.groupBy(all, addressOf).values()] as [ObjectMeta, ...ObjectMeta[]][];
}

/** Reads the facts of some units' objects, and of the volumes and zones that those name. */
export function factReader(units: readonly Unit[], run: Run): Reread<Facts> {
  const mayBeNamed = [VOLUMES, ...hostnameKindsOf(run.conventions).flatMap(({ zone }) => zone ?? [])];
  return rereader(units.flatMap(allObjectsOf), { whole: true }, run, (object, { resource }, known) => {
    const isWanted = known || mayBeNamed.some((kind) => isKind(kind, resource));
    return isWanted ? factsOf(resource, object, hostnameKindOf(run.conventions, resource)) : undefined;
  });
}
