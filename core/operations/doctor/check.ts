import type { RoleAccess, RoleServer } from '../roles/needs.ts';
import type { Setup } from '../setup.ts';

export interface Check {
  /** `config`, `conventions`, `store`, `hub`, `upstream`, `witness`, `clock`, `questions`, `notify`, or the names of members. */
  readonly topic: string;
  /** A `note` is worth knowing, and is no failure. */
  readonly status: 'ok' | 'note' | 'failed';
  readonly message: string;
  readonly fix?: string | undefined;
  /** The arguments of the command that `fix` speaks of. */
  readonly command?: readonly string[] | undefined;
}

export type Fix = Required<Pick<Check, 'fix'>> & Pick<Check, 'command'>;

/** What the credentials must allow. */
export interface Wanted {
  readonly access: RoleAccess;
  readonly force?: boolean | undefined;
}

export interface Checking extends Setup, Wanted {
  /** Whom the hub takes us for. */
  readonly hubUser?: string | undefined;
  /** How to get a role onto a server. */
  roleFor(server: RoleServer, access: RoleAccess, user: string | undefined): Fix;
}

export const hasFailed = (checks: readonly Check[]): boolean => checks.some(({ status }) => status === 'failed');

export const ok = (topic: string, message: string): Check => ({ topic, status: 'ok', message });

export const note = (topic: string, message: string, fix?: Fix): Check => ({ topic, status: 'note', message, ...fix });

/** The client's errors start with the server's name and may end in general advice, and a check has better of both. */
export function failed(topic: string, error: string, fix: Fix): Check {
  const bare = error.startsWith(`${topic}: `) ? error.slice(topic.length + 2) : error;
  const message = bare.replace(/ Run "edge-sweeper rbac".*/, '').replace(/^./, (first) => first.toUpperCase());
  return { topic, status: 'failed', message, ...fix };
}
