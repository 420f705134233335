// What Argo CD synced for an Application.
import { uniqueBy } from '../../model/collections.ts';
import type { Attribution, Convention, Match, SourceHost, Unattributed } from '../../model/convention.ts';
import { isKind } from '../../model/kubernetes.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Deployer } from '../../model/sharing.ts';
import { parseKeep } from '../form/keep.ts';
import { hasDropped, type LiveSource, linkTo, orNone, signalOf, tenantOf, wantsAmong } from '../gitops.ts';
import { HELM_KEEP } from '../helm.ts';
import { byMarks, invalidMark, type Named } from '../marks.ts';
import {
  APPLICATION,
  DEFAULT_LABEL,
  type Installed,
  inventoryOf,
  readApplications,
  readInstances,
  SETTINGS,
} from './applications.ts';
import {
  INSTALLATION_ID,
  MANAGERS,
  mayBeCut,
  type Options,
  ResourceTracking,
  TRACKING_ID,
  type Tracked,
} from './tracking.ts';

const syncOptions = (...options: string[]) => options.map((option) => `argocd.argoproj.io/sync-options=${option}`);

const NOTHING: Installed = { instances: [], applications: [] };

function applicationsOf(object: ObjectMeta, tracking: ResourceTracking): readonly LiveSource[] {
  const tracked = tracking.of(object);
  return tracked ? tracking.applicationsOf(tracked) : [];
}

/** Where the Application would be, in each instance that may have written the mark. */
function placesOf({ application = '', instances }: Tracked): Named[] {
  const [namespace = '', name] = application.split(/_(.*)/);
  return name === undefined
    ? instances.map((each) => ({ namespace: each.namespace, name: application }))
    : [{ namespace, name }];
}

export const argocdDeployer = (on: SourceHost, options: Options): Deployer => ({
  on,
  keys: [TRACKING_ID, INSTALLATION_ID, DEFAULT_LABEL],
  async read(list) {
    const [applications, instances] = await Promise.all([readApplications(list), readInstances(list)]);
    const tracking = new ResourceTracking(options, { applications, instances });
    return wantsAmong(applications, on, (object) => applicationsOf(object, tracking));
  },
});

/** `installed` is what the server had when the run began. */
export function argocd(options: Options & { readonly on: SourceHost }, installed = NOTHING): Convention {
  const { on } = options;
  const tracking = new ResourceTracking(options, installed);
  const keys = new Set([TRACKING_ID, INSTALLATION_ID, ...tracking.labelKeys]);
  const keepOf = parseKeep([...syncOptions('Delete=false', 'Delete=confirm'), HELM_KEEP], keys);
  const unprunedOf = parseKeep(syncOptions('Prune=false', 'Prune=confirm'), keys);

  function attribute(object: ObjectMeta): Attribution | Unattributed | undefined {
    const tracked = tracking.of(object);
    if (!tracked) return undefined;
    if (tracked.application === undefined) {
      return { unattributed: 'invalid-mark', note: `Its ${TRACKING_ID} is not in the form that Argo CD writes.` };
    }
    const found = tracking.applicationsOf(tracked);
    if (found.length === 0 && mayBeCut(tracked)) {
      const note = `Its ${tracked.key} is as long as a label can be, so the Application's name may have been cut short.`;
      return { unattributed: 'invalid-mark', note };
    }
    const places = placesOf(tracked);
    const links = [
      ...found.map((each) =>
        linkTo({ on, kind: APPLICATION, namespace: each.namespace, name: each.name }, each, object),
      ),
      ...(found.length > 0 ? [] : places.map((place) => ({ on, kind: APPLICATION, ...place }))),
    ];
    return (
      places.map((place) => invalidMark(APPLICATION.kind, place)).find(Boolean) ?? {
        tenant: tenantOf(found[0] ?? places[0] ?? object),
        chains: links.map((link) => [link]),
        ...(on === 'upstream' && { witness: true }),
      }
    );
  }

  function holdOf(object: ObjectMeta): string | undefined {
    const unpruned = unprunedOf(object);
    const isDropped = unpruned && applicationsOf(object, tracking).some((each) => hasDropped(each, on, object));
    return keepOf(object) ?? (isDropped ? unpruned : undefined);
  }

  const byId = ({ installationID }: Pick<Options, 'installationID'>): Match => ({
    annotations: [
      { key: TRACKING_ID },
      installationID ? { key: INSTALLATION_ID, values: [installationID] } : { key: INSTALLATION_ID, negated: true },
    ],
  });
  return {
    name: 'argocd',
    ...byMarks(attribute, holdOf, 'It has no tracking ID that names it, and no tracking label that Argo CD wrote.'),
    reads: { keys: [...keys], managers: true },
    async settle(listOn) {
      const list = listOn(on);
      const [applications, instances] = await Promise.all([orNone(readApplications(list)), readInstances(list)]);
      return argocd(options, { applications, instances });
    },
    sharing: {
      deployers: on === 'upstream' ? [argocdDeployer(on, options)] : [],
      managers: MANAGERS,
      marksOf: (object) => [tracking.of(object)?.key ?? TRACKING_ID],
      inventoryOf: (source, kind) => (isKind(kind, APPLICATION) ? inventoryOf(source).wanted : undefined),
    },
    asks: [{ on, kind: APPLICATION }],
    settings: { on, ...SETTINGS },
    writes: [...uniqueBy(tracking.instances.map(byId)), ...tracking.labelKeys.map((key) => ({ labels: [{ key }] }))],
    signals: [signalOf(on, APPLICATION)],
  };
}
