// A scan works out its own config, from a kubeconfig and from what the clusters serve.
import { PROJECTS } from '../conventions/datum/kinds.ts';
import type { Context } from '../engine/context.ts';
import { namesOf, readDefaultKubeconfigs, readKubeconfig, select } from '../kube/kubeconfig/load.ts';
import { KubeError, type Reader } from '../kube/types.ts';
import { UsageError } from '../model/errors.ts';
import { absolutePath } from '../model/input/path.ts';
import { type GroupKind, isKind, NAMESPACES } from '../model/kubernetes.ts';
import type { Problem } from '../model/report.ts';
import type { Scan } from '../model/scan.ts';
import { type ScanReport, scan } from '../operations/scan/scan.ts';
import { CLUSTERS } from '../propagation/karmada.ts';
import { connect } from './connect.ts';
import { conventionsOf } from './conventions.ts';
import { parseConfigFile } from './file.ts';
import { parseConfig } from './schema.ts';
import { APPLICATION, HELM_RELEASE, KUSTOMIZATION, SYSTEMS } from './systems.ts';

export interface ScanOptions extends Pick<Context, 'signal' | 'onProgress' | 'warn'> {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  /** The context of the cluster that holds the sources. */
  readonly upstream?: string | undefined;
  /** A config whose conventions are tried. It need not name a cluster or a store. */
  readonly config?: string | undefined;
  readonly startedBy: string;
}

/** A config as a file would have it. */
type Written = Readonly<Record<string, unknown>>;

export interface Scanned {
  readonly report: ScanReport;
  /** The config that would sweep what was found, without a store. Undefined if no convention has anything here. */
  readonly config: Written | undefined;
  /** True if the config that was tried can sweep as it is. */
  readonly isConfigComplete: boolean;
  /** True if one namespace was scanned because the user may not list them all. */
  readonly isConfined: boolean;
  /** The kubeconfig's other contexts. */
  readonly contexts: readonly string[];
}

const NEEDS: Record<NonNullable<Scan['systems'][number]['needs']>, string> = {
  upstream: 'their sources are on another cluster',
  hub: 'this is a member, and only its hub knows whether they are wanted',
  config: 'that takes a config with this convention',
};

const SYSTEM_NAMES: Record<string, string> = { datum: 'Datum', karmada: 'Karmada', kcp: 'kcp' };

/** The context that kubectl would use. It is pinned, so that a written config does not follow `use-context`. */
function findServers({ kubeconfig, context, upstream }: ScanOptions) {
  const documents = kubeconfig ? [readKubeconfig(absolutePath(kubeconfig))] : readDefaultKubeconfigs();
  const { context: current, namespace } = select(documents, context);
  if (upstream === current)
    throw new UsageError(`--upstream: ${current} is the context that is scanned. Leave it out.`);
  if (upstream) select(documents, upstream);
  const file = documents.length === 1 ? { kubeconfig: documents[0]?.file } : {};
  return {
    servers: { hub: { ...file, context: current }, ...(upstream && { upstream: { ...file, context: upstream } }) },
    namespace,
    contexts: namesOf(documents, 'context').filter((name) => name !== current),
  };
}

type Serves = (...kinds: readonly GroupKind[]) => boolean;

async function servedBy(server: Reader | undefined): Promise<Serves> {
  const { resources = [] } = (await server?.discover()) ?? {};
  return (...kinds) => kinds.some((kind) => resources.some((resource) => isKind(resource, kind)));
}

/** Every convention that needs no values. One that has no marks on the cluster finds nothing. */
function conventionsFor(hub: Serves, upstream: Serves | undefined) {
  const gitOps = (use: string, ...kinds: GroupKind[]) =>
    upstream?.(...kinds) ? { use, with: { on: 'upstream' } } : use;
  return [
    ...(upstream ? ['datum'] : []),
    gitOps('argocd', APPLICATION),
    gitOps('flux', KUSTOMIZATION, HELM_RELEASE),
    'helm',
    'hypershift',
    ...(hub(CLUSTERS) ? ['karmada'] : []),
  ];
}

async function mayListNamespaces(hub: Reader): Promise<boolean> {
  try {
    await hub.list(NAMESPACES, { sample: 1 }, () => undefined);
    return true;
  } catch (error) {
    if (error instanceof KubeError && error.status === 403) return false;
    throw error;
  }
}

/** A scan that leaves a system's objects unjudged is not complete, and says what it would take. */
function withNeeds(report: ScanReport, hub: Serves, isTrial: boolean): ScanReport {
  const { conventions = [], findings } = report;
  const sourceKinds = new Map([
    ['argocd', [APPLICATION]],
    ['flux', [KUSTOMIZATION, HELM_RELEASE]],
  ]);
  const needsOf = (name: string): keyof typeof NEEDS | undefined => {
    if (isTrial) return undefined;
    if (!conventions.includes(name)) return name === 'datum' ? 'upstream' : name === 'karmada' ? 'hub' : 'config';
    const kinds = sourceKinds.get(name);
    const isUnknown = findings.some(({ convention, verdict }) => convention === name && verdict === 'unknown');
    return kinds && isUnknown && !hub(...kinds) ? 'upstream' : undefined;
  };
  const systems = report.scan.systems.map((system) => ({ ...system, needs: needsOf(system.convention) }));
  const unjudged = systems.flatMap(({ convention, needs }): Problem[] =>
    needs && !conventions.includes(convention)
      ? [
          {
            cause: 'upstream',
            message: `What has the marks of ${SYSTEM_NAMES[convention]} was not judged: ${NEEDS[needs]}.`,
          },
        ]
      : [],
  );
  const outcome = unjudged.length > 0 && report.outcome === 'complete' ? 'incomplete' : report.outcome;
  return { ...report, outcome, errors: [...report.errors, ...unjudged], scan: { ...report.scan, systems } };
}

function readTrial(file: string | undefined) {
  if (file === undefined) return { written: {}, origin: { name: 'scan' } };
  const { value, origin } = parseConfigFile(file);
  if (typeof value !== 'object' || Array.isArray(value))
    throw new UsageError(`${file}: is no config. Put the conventions to try in a list under "conventions:".`);
  return { written: { ...value }, origin };
}

/** Says what was left behind on a cluster. It needs no config, opens no store, and writes nothing. */
export async function scanCluster(options: ScanOptions): Promise<Scanned> {
  const { signal = new AbortController().signal, onProgress, warn, startedBy } = options;
  const isTrial = options.config !== undefined;
  const { written, origin }: { written: Written; origin: Parameters<typeof parseConfig>[1] } = readTrial(
    options.config,
  );
  const namesServer = Boolean(options.kubeconfig ?? options.context ?? options.upstream);
  const found = written.hub && !namesServer ? undefined : findServers(options);
  const configOf = (more: Written) => parseConfig({ ...written, ...found?.servers, store: '.', ...more }, origin);

  const connected = await connect(configOf(isTrial ? {} : { conventions: ['helm'] }));
  try {
    const [hub, upstream] = [connected.clusters.hub.until(signal), connected.upstream?.until(signal)];
    const [here, there, mayListAll] = await Promise.all([
      servedBy(hub),
      upstream && servedBy(upstream),
      mayListNamespaces(hub),
    ]);
    const within = options.namespace ?? (mayListAll ? undefined : found?.namespace || 'default');
    const plain = found?.servers.upstream &&
      !there?.(PROJECTS) && { upstream: { ...found.servers.upstream, kind: 'kubernetes' } };
    const detected = conventionsFor(here, there);
    const config = configOf({ ...plain, ...(!isTrial && { conventions: detected }) });
    // With no store, no project was ever seen live, so asking about those that were not would ask about all.
    const policy = { ...connected.policy, projects: { ...config.projects, isIncludeSet: true } };
    const context = { ...connected, conventions: conventionsOf(config), policy, within, signal, onProgress, warn };
    const report = withNeeds(await scan({ systems: SYSTEMS, isTrial, startedBy }, context), here, isTrial);
    if (within !== undefined && report.outcome === 'complete' && report.scan.objects === 0)
      throw new UsageError(`There is no namespace ${within}, and nothing is stored under that name.`);

    const present = new Set([...report.scan.systems, ...report.findings].map(({ convention }) => convention));
    if (here(CLUSTERS)) present.add('karmada');
    const used = detected.filter((entry) => present.has(typeof entry === 'string' ? entry : entry.use));
    const servers = { ...found?.servers, ...(present.has('datum') && plain) };
    return {
      report: {
        ...report,
        conventions: isTrial ? report.conventions : report.conventions?.filter((name) => present.has(name)),
        scan: { ...report.scan, context: config.hub.context },
      },
      config:
        isTrial || used.length > 0 ? { ...servers, conventions: isTrial ? written.conventions : used } : undefined,
      isConfigComplete: found === undefined && written.store !== undefined,
      isConfined: !mayListAll,
      contexts: found?.contexts ?? [],
    };
  } finally {
    await connected.close();
  }
}
