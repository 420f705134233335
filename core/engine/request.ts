import { isEdgeNamespace } from '../conventions/datum/marks.ts';
import { UsageError } from '../model/errors.ts';
import { matcher } from '../model/globs.ts';
import { isProjectName } from '../model/kubernetes.ts';
import type { Policy } from '../model/policy.ts';
import type { Scope } from '../model/request.ts';
import { isRunId } from '../store/run-id.ts';
import type { SweepRequest } from './context.ts';

export function checkProjectNames(projects: readonly string[] | undefined): void {
  if (projects?.length === 0) throw new UsageError('The list of projects is empty. Name one, or leave the list out.');
  for (const project of projects ?? []) {
    if (project === '') throw new UsageError('A project name is empty. Name a project, or leave the option out.');
    if (!isProjectName(project)) {
      throw new UsageError(`${JSON.stringify(project)} is not a project name. Use lower-case letters, digits and "-".`);
    }
  }
}

export function checkRequest(request: SweepRequest, policy: Policy): void {
  const { projects, networks, now, force, runId } = request;
  checkProjectNames(projects);
  const foreign = projects?.find((project) => !matcher(policy.projects.include)(project));
  if (foreign) throw new UsageError(`Project ${foreign} is outside projects.include. Add it there to sweep it.`);
  if ((now || force) && !projects) {
    throw new UsageError(`${now ? '--now' : '--force'} needs --project: it is never applied to the whole hub.`);
  }
  if (networks && (networks.length === 0 || !networks.every(({ namespace }) => isEdgeNamespace(namespace)))) {
    throw new UsageError('A scope of networks needs at least one, each in an edge namespace.');
  }
  if (runId !== undefined && !isRunId(runId)) throw new UsageError(`${JSON.stringify(runId)} is not a run ID.`);
}

export const isFull = (scope: Scope): boolean => !scope.projects && !scope.networks;

interface Located {
  readonly project: string | null;
  readonly namespace: string;
  readonly networks?: readonly string[] | undefined;
}

export function inScope(scope: Scope, { project, namespace, networks }: Located): boolean {
  return (
    isFull(scope) ||
    (project !== null && scope.projects?.includes(project) === true) ||
    scope.networks?.some((network) => network.namespace === namespace && networks?.includes(network.name)) === true
  );
}
