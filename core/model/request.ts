import { UsageError } from './errors.ts';
import { matcher } from './globs.ts';
import { isNamespaceName, isProjectName } from './kubernetes.ts';
import type { Policy } from './policy.ts';
import type { Report } from './report.ts';

/** What has one name among the `parts` of its sources, in one namespace. */
export interface Part {
  readonly namespace: string;
  readonly name: string;
}

/** With neither field, everything. */
export interface Scope {
  readonly projects?: readonly string[] | undefined;
  readonly networks?: readonly Part[] | undefined;
}

export interface SweepRequest extends Scope {
  readonly apply: boolean;
  /** Skips the grace. Needs `projects`. */
  readonly now?: boolean | undefined;
  /** Strips every finalizer but Karmada's at once. Needs `projects`. */
  readonly force?: boolean | undefined;
  /** The ID of a run that was reviewed. Only what it found stranded may go. */
  readonly plan?: string | undefined;
  /** `signal` gives the units in scope `graceAfterSignal`. `resync` is the watcher's own full sweep. */
  readonly trigger: Report['trigger'];
  /** The whole grace applies after all: the absence was found by listing again, or is one of a mass stranding. */
  readonly hasWholeGrace?: boolean | undefined;
  readonly startedBy: string;
  /** From `newRunId`, for a caller that must know it beforehand. */
  readonly runId?: string | undefined;
}

export const isRunId = (text: string): boolean => /^\d{8}-\d{6}-\d{3}[0-9a-f]{4}$/.test(text);

export function checkProjectNames(projects: readonly string[] | undefined): void {
  if (projects?.length === 0) throw new UsageError('The list of projects is empty. Name one, or leave the list out.');
  for (const project of projects ?? []) {
    if (project === '') throw new UsageError('A project name is empty. Name a project, or leave the option out.');
    if (!isProjectName(project)) {
      throw new UsageError(`${JSON.stringify(project)} is not a project name. Use lower-case letters, digits and "-".`);
    }
  }
}

export function checkPlanId(plan: string | undefined): void {
  if (plan === undefined || isRunId(plan)) return;
  throw new UsageError(`--plan: ${JSON.stringify(plan)} is not a run ID. "edge-sweeper runs" lists them.`);
}

export function checkRequest(request: SweepRequest, policy: Policy): void {
  const { projects, networks, now, force, runId, plan } = request;
  checkProjectNames(projects);
  const foreign = projects?.find((project) => !matcher(policy.projects.include)(project));
  if (foreign) throw new UsageError(`Project ${foreign} is outside projects.include. Add it there to sweep it.`);
  if ((now || force) && !projects) {
    throw new UsageError(`${now ? '--now' : '--force'} needs --project: it is never applied to the whole hub.`);
  }
  if (networks && (networks.length === 0 || !networks.every(({ namespace }) => isNamespaceName(namespace)))) {
    throw new UsageError('A scope of networks needs at least one, each in an edge namespace.');
  }
  if (runId !== undefined && !isRunId(runId)) throw new UsageError(`${JSON.stringify(runId)} is not a run ID.`);
  checkPlanId(plan);
}

export const isFull = (scope: Scope): boolean => !scope.projects && !scope.networks;

/** The namespaces that a scope names outright. */
export const namespacesIn = ({ networks = [] }: Scope): string[] => networks.map(({ namespace }) => namespace);

export function inScope(scope: Scope, tenant: string | null, namespace: string, parts?: readonly string[]): boolean {
  return (
    isFull(scope) ||
    (tenant !== null && scope.projects?.includes(tenant) === true) ||
    scope.networks?.some((part) => part.namespace === namespace && parts?.includes(part.name)) === true
  );
}

/** A request's scope, as its report gives it. */
export function reportedScope({ projects, networks, now, force, plan }: SweepRequest): Report['scope'] {
  return {
    projects: projects && [...projects],
    networks: networks && [...networks],
    now: now || undefined,
    force: force || undefined,
    plan,
  };
}

/** The tenants that a scope names, or undefined for all. */
export const tenantsIn = (scope: Scope): readonly string[] | undefined =>
  isFull(scope) ? undefined : (scope.projects ?? []);
