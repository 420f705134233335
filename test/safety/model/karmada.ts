import { workNameOf } from '../../../sandbox/karmada/work-name.ts';
import type { Kind } from './kinds.ts';
import { type Entry, isTerminating, type Manifest, referenceTo, type Server } from './server.ts';

/** `unbound` leaves Works whose binding is gone, and `untracked` copies whose Work is gone too. */
export type Tracking = 'bound' | 'unbound' | 'untracked';

const BINDING = 'resourcebinding.karmada.io';

const manifestOf = (work: Entry) =>
  (work.object.spec as { workload: { manifests: [Manifest & { kind: Kind }] } }).workload.manifests[0];

/** Karmada's bindings, Works and copies, and the controllers that carry a deletion to the members. */
export class Karmada {
  readonly unreachable = new Set<Server>();
  readonly #hub: Server;
  readonly #members: readonly Server[];

  constructor(hub: Server, members: readonly Server[]) {
    this.#hub = hub;
    this.#members = members;
    for (const { name } of members) {
      hub.create('Namespace', { metadata: { name: `karmada-es-${name}` } });
      hub.create('Cluster', { metadata: { name }, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    }
  }

  propagate(entry: Entry, tracking: Tracking): void {
    const { kind, namespace, name, origin } = entry;
    const binding = `${name}-${kind}`.toLowerCase();
    const ownerReferences = [referenceTo(entry)];
    if (this.#members.length === 0) return;
    if (namespace && tracking === 'bound') {
      const metadata = { name: binding, namespace, ownerReferences, finalizers: ['karmada.io/binding-controller'] };
      this.#hub.ensure('ResourceBinding', { metadata });
    }
    const { metadata, ...content } = entry.object;
    for (const member of this.#members) {
      const work = { name: workNameOf(kind, namespace, name), namespace: `karmada-es-${member.name}` };
      const labels = { ...metadata.labels, 'karmada.io/managed': 'true' };
      const annotations = {
        ...metadata.annotations,
        'work.karmada.io/name': work.name,
        'work.karmada.io/namespace': work.namespace,
      };
      const copy = { ...content, metadata: { name, namespace, labels, annotations } };
      const ties = namespace
        ? { annotations: { [`${BINDING}/namespace`]: namespace, [`${BINDING}/name`]: binding } }
        : { ownerReferences };
      if (tracking !== 'untracked') {
        const finalizers = ['karmada.io/execution-controller'];
        const spec = { workload: { manifests: [copy] } };
        this.#hub.ensure('Work', { metadata: { ...work, ...ties, finalizers }, spec }, origin);
      }
      member.ensure(kind, copy, origin);
    }
  }

  worksOf({ name, namespace }: Entry): Entry[] {
    return this.#hub.all('Work').filter(({ object: { metadata } }) => {
      const ties = metadata.annotations;
      return ties?.[`${BINDING}/name`] === name && ties[`${BINDING}/namespace`] === namespace;
    });
  }

  /** One pass of the binding and execution controllers. */
  reconcile(): void {
    const hub = this.#hub;
    for (const binding of hub.all('ResourceBinding')) {
      if (!isTerminating(binding)) continue;
      for (const work of this.worksOf(binding)) hub.delete(work);
      if (hub.canPatch(binding)) hub.patch(binding, { finalizers: [] });
    }
    for (const work of hub.all('Work')) {
      const member = this.#members.find(({ name }) => work.namespace?.endsWith(name));
      if (!member || this.unreachable.has(member)) continue;
      const manifest = manifestOf(work);
      const copy = member.get({
        kind: manifest.kind,
        namespace: manifest.metadata.namespace,
        name: manifest.metadata.name,
      });
      if (isTerminating(work)) {
        if (copy) member.delete(copy);
        hub.patch(work, { finalizers: [] });
      } else if (!copy) member.ensure(manifest.kind, manifest, work.origin);
    }
  }
}
