import { messageOf } from '../model/errors.ts';
import { HUB } from '../model/object.ts';
import { KubeError } from './types.ts';

/** A 4xx is the server's considered answer, and changed nothing. */
export const isRefusal = (error: unknown): error is KubeError =>
  error instanceof KubeError && error.status !== undefined && error.status >= 400 && error.status < 500;

export const isConflict = (error: unknown): boolean => isRefusal(error) && error.status === 409;

/**
 * An absent object is no error to a write, so a 404 is about its namespace. Admission reads namespaces from a cache,
 * and may go on saying so for a moment after one was created.
 */
export const lacksNamespace = (error: unknown): boolean => isRefusal(error) && error.status === 404;

export const lacksRole = (error: unknown): boolean => isRefusal(error) && error.denial !== undefined;

/** The client's own advice for a missing role fits only a plan. This names the role that a write needs, and where. */
export function describeFailure(error: unknown, access: 'apply' | 'restore', force = false): string {
  if (!isRefusal(error) || !error.denial) return messageOf(error);
  const { server, denial } = error;
  const role = `rbac ${server === HUB || denial.by === 'proxy' ? 'hub' : 'member'} --access ${access}`;
  return `${server}: cannot ${denial.action} (403). It needs the roles of "edge-sweeper ${role}${force ? ' --force' : ''}".`;
}
