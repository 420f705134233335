import { textAt, valueAt } from '../model/json.ts';
import { type KubeObject, type Ref, VOLUMES } from '../model/kubernetes.ts';
import type { Saved } from '../store/backups.ts';
import { accountOfToken, CLAIM, kindOf } from './kinds.ts';
import { lost, type ObjectOutcome, unusable } from './outcome.ts';
import type { Destination } from './target.ts';

const UNBIND = `--type merge -p '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}'`;

const isBound = ({ status }: KubeObject) => textAt(status, 'phase') === 'Bound';
const hasToken = ({ data }: KubeObject) => textAt(data, 'token') !== undefined;

/** The volume that a claim was bound to on its own cluster. A hub's claim may only name one on a member. */
export function volumeOf(saved: Saved): string | undefined {
  const wasBound = kindOf(saved) === CLAIM && saved.object.metadata.annotations?.['pv.kubernetes.io/bind-completed'];
  return wasBound ? textAt(saved.object.spec, 'volumeName') : undefined;
}

/** Looks again at what is back on one cluster, once its controllers have had their say. */
export class Verifier {
  readonly #target: Destination;
  #volumes: Promise<Map<string, KubeObject>> | undefined;

  constructor(target: Destination) {
    this.#target = target;
  }

  /** Undefined if it is there and usable. */
  async fault(saved: Saved, ref: Ref, uid: string): Promise<ObjectOutcome | undefined> {
    const object = await this.#target.look(ref);
    if (!object || object.metadata.deletionTimestamp) {
      return lost("It was deleted again at once. Its cluster's events or audit log say by whom.");
    }
    if (object.metadata.uid !== uid) return { result: 'skipped', why: 'Another object replaced it at once.' };
    const becomes = async (isUsable: (object: KubeObject) => boolean) => {
      const last = await this.#target.lookUntil(ref, isUsable);
      return last !== undefined && isUsable(last);
    };
    if (accountOfToken(saved) && hasToken(saved.object) && !(await becomes(hasToken))) {
      return unusable('Its old token is void, and Kubernetes has not yet put a new one in it.');
    }
    if (!volumeOf(saved) || isBound(object)) return undefined;
    const fault = await this.volumeFault(saved, uid);
    if (fault || (await becomes(isBound))) return fault;
    return unusable(`It is not yet bound to the volume ${volumeOf(saved)}. Its events say why.`);
  }

  /** What keeps a new claim from the volume that the saved one had. */
  async volumeFault(saved: Saved, uid?: string): Promise<ObjectOutcome | undefined> {
    const name = volumeOf(saved);
    if (!name) return undefined;
    // The roles allow a list of every kind, but no get of this one.
    this.#volumes ??= this.#target.writer
      .list(VOLUMES, { whole: true }, (each) => [each.metadata.name, each] as const)
      .then((entries) => new Map(entries));
    const volume = (await this.#volumes).get(name);
    const pending = (why: string) => unusable(`It stays Pending: its volume ${name} ${why}`);
    const advice = 'For an empty one, create the claim again without spec.volumeName.';
    if (!volume) return pending(`is gone. ${advice}`);
    const holder = valueAt(volume.spec, 'claimRef');
    const [heldBy, own] = [holder, saved.object.metadata].map(
      (ref) => `${textAt(ref, 'namespace')}/${textAt(ref, 'name')}`,
    );
    if (holder && heldBy !== own) return pending(`now belongs to the claim ${heldBy}. ${advice}`);
    if ([undefined, uid].includes(textAt(holder, 'uid'))) return undefined;
    const isRetained = textAt(volume.spec, 'persistentVolumeReclaimPolicy') === 'Retain';
    return isRetained && !volume.metadata.deletionTimestamp
      ? pending(`still names the UID of the deleted claim. To bind it: kubectl patch pv ${name} ${UNBIND}`)
      : pending(`was released, and its data is being deleted. ${advice}`);
  }
}
