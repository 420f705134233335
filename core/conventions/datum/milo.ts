import type { Resource } from '../../model/kubernetes.ts';

export const PROJECTS: Resource = {
  group: 'resourcemanager.miloapis.com',
  version: 'v1alpha1',
  plural: 'projects',
  kind: 'Project',
  namespaced: false,
};

/** Milo serves this path for any name, and a read there costs it a cache for good: ask only for live projects. */
export const controlPlanePath = (project: string): string =>
  `/apis/${PROJECTS.group}/${PROJECTS.version}/projects/${project}/control-plane`;
