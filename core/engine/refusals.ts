import { KubeError } from '../kube/types.ts';

/** A 4xx is the server's considered answer, and changed nothing. */
export const isRefusal = (error: unknown): error is KubeError =>
  error instanceof KubeError && error.status !== undefined && error.status >= 400 && error.status < 500;

export const isConflict = (error: unknown): boolean => isRefusal(error) && error.status === 409;

/**
 * An absent object is no error to a write, so a 404 is about its namespace. Admission reads namespaces from a cache,
 * and may go on saying so for a moment after one was created.
 */
export const lacksNamespace = (error: unknown): boolean => isRefusal(error) && error.status === 404;
