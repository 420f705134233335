// Which Application an object's tracking marks name.
import { unique } from '../../model/collections.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { LiveSource } from '../gitops.ts';
import { DEFAULT_LABEL, type Installed, type Instance } from './applications.ts';

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';

/** Server-side apply uses the first. A client-side apply is recorded under the name of the program. */
export const MANAGERS = ['argocd-controller', 'argocd-application-controller', 'argocd-server', 'argocd'];

const LONGEST_LABEL = 63;

export interface Options {
  readonly namespace: string;
  readonly installationID?: string | undefined;
}

export interface Tracked {
  /** The label or annotation that was read. */
  readonly key: string;
  /** `<name>` or, for an Application outside Argo CD's own namespace, `<namespace>_<name>`. Undefined if malformed. */
  readonly application: string | undefined;
  /** The instances that may have written the mark. */
  readonly instances: readonly Instance[];
}

export const mayBeCut = ({ key, application = '' }: Tracked): boolean =>
  key !== TRACKING_ID && application.length >= LONGEST_LABEL - 1;

const asLabel = (name: string) => name.slice(0, LONGEST_LABEL).replace(/[-._]+$/, '');

/** An ID is `<application>:<group>/<kind>:<namespace>/<name>`. Controllers copy it to objects that it does not name. */
function byId(id: string, object: ObjectMeta, instances: readonly Instance[]): Tracked | undefined {
  const [, application, group, kind, namespace, name] = /^([^:]+):([^:/]*)\/([^:/]+):([^/]*)\/([^/]*)$/.exec(id) ?? [];
  const isBearer =
    group === object.resource.group &&
    kind === object.resource.kind &&
    // A cluster-scoped object's ID has the Application's destination for a namespace.
    (!object.resource.namespaced || namespace === object.namespace) &&
    // A hook that was made with generateName had no name yet.
    (name === '' || name === object.name);
  return application === undefined || isBearer ? { key: TRACKING_ID, application, instances } : undefined;
}

export class ResourceTracking {
  /** The configured instance comes first. */
  readonly instances: readonly Instance[];
  readonly labelKeys: readonly string[];
  readonly #byName: ReadonlyMap<string, readonly LiveSource[]>;
  readonly #byLabel: ReadonlyMap<string, readonly LiveSource[]>;

  constructor({ namespace, installationID }: Options, { instances, applications }: Installed) {
    const own = instances.filter((each) => installationID === undefined || each.installationID === installationID);
    const isConfigured = (each: Instance) => Number(each.namespace === namespace);
    this.instances =
      own.length > 0 ? own.sort((a, b) => isConfigured(b) - isConfigured(a)) : [{ namespace, installationID }];
    const byLabel = this.instances.filter(({ method = 'label' }) => method === 'label');
    this.labelKeys = unique(byLabel.map(({ labelKey = DEFAULT_LABEL }) => labelKey));

    // Any namespace with an Application may be an instance's own, so each Application answers to both of its names.
    const names = applications.flatMap((each) =>
      [each.name, `${each.namespace}_${each.name}`].map((name) => ({ name, each })),
    );
    const indexBy = (keyOf: (name: string) => string) =>
      new Map(
        [...Map.groupBy(names, ({ name }) => keyOf(name))].map(([key, all]) => [key, all.map(({ each }) => each)]),
      );
    this.#byName = indexBy((name) => name);
    this.#byLabel = indexBy(asLabel);
  }

  of(object: ObjectMeta): Tracked | undefined {
    const { [TRACKING_ID]: id, [INSTALLATION_ID]: installationID } = object.annotations ?? {};
    const instances = this.instances.filter((each) => each.installationID === installationID);
    if (id !== undefined && instances.length === 0) return undefined;
    const labelled = this.#ofLabel(object);
    // An ID outlives a change of method, so it is not read for an instance that is known to track by label.
    const readsId = id !== undefined && !(labelled && instances.every(({ method }) => method === 'label'));
    return readsId ? byId(id, object, instances) : labelled;
  }

  /** The Applications that exist, and that the mark may name. */
  applicationsOf({ key, application = '' }: Tracked): readonly LiveSource[] {
    return (key === TRACKING_ID ? this.#byName : this.#byLabel).get(application) ?? [];
  }

  /** Charts set the label too, and controllers copy it, so it counts only on what Argo CD has written. */
  #ofLabel({ labels = {}, managers = [] }: ObjectMeta): Tracked | undefined {
    const key = this.labelKeys.find((each) => labels[each]);
    if (!key || !managers.some((manager) => MANAGERS.includes(manager))) return undefined;
    return { key, application: labels[key], instances: this.instances };
  }
}
