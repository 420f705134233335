import { poll } from '../kube/poll.ts';
import { readObject } from '../kube/read-object.ts';
import { isRefusal } from '../kube/refusals.ts';
import type { Discovery, Writer } from '../kube/types.ts';
import { type GroupKind, isKind, type KubeObject, type Ref, type Resource } from '../model/kubernetes.ts';
import { kindIdOf } from '../model/object.ts';
import type { Clock } from '../model/time.ts';

/** A cluster as it is now, which may serve other versions than when the backup was made. */
export class Destination {
  readonly writer: Writer;
  readonly clock: Clock;
  readonly #served = new Map<string, Promise<Resource | undefined>>();
  #discovery: Promise<Discovery> | undefined;

  constructor(writer: Writer, clock: Clock) {
    this.writer = writer;
    this.clock = clock;
  }

  look(ref: Ref): Promise<KubeObject | undefined> {
    return readObject(this.writer, ref, true);
  }

  /** Looks for a few seconds at most, and gives what it saw last. */
  async lookUntil(ref: Ref, isDone: (object: KubeObject) => boolean): Promise<KubeObject | undefined> {
    let object: KubeObject | undefined;
    await poll(this.clock, async () => {
      object = await this.look(ref);
      return !object || isDone(object);
    });
    return object;
  }

  /** The kind at that version while it is served, else at the preferred one. `isNew` waits for a new definition. */
  serving(kind: GroupKind, version: string, isNew = false): Promise<Resource | undefined> {
    const key = `${kindIdOf(kind)}/${version}`;
    const resource = this.#served.get(key) ?? this.#resolve(kind, version, isNew);
    this.#served.set(key, resource);
    return resource;
  }

  async #resolve(kind: GroupKind, version: string, isNew: boolean): Promise<Resource | undefined> {
    if (isNew) await poll(this.clock, async () => (await this.#preferred(kind, true)) !== undefined);
    const preferred = await this.#preferred(kind);
    if (!preferred || preferred.version === version) return preferred;
    const asked = { ...preferred, version };
    try {
      await this.writer.list(asked, { sample: 1 }, () => undefined);
      return asked;
    } catch (error) {
      if (isRefusal(error) && error.status === 404) return preferred;
      throw error;
    }
  }

  async #preferred(kind: GroupKind, afresh = false): Promise<Resource | undefined> {
    if (afresh || !this.#discovery) this.#discovery = this.writer.discover();
    const { resources, broken } = await this.#discovery;
    const resource = resources.find((served) => isKind(served, kind));
    const fault = !resource && !afresh && broken.find(({ group }) => group === kind.group);
    if (fault) throw new Error(fault.why);
    return resource;
  }
}
