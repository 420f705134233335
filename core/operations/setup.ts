import type { Context } from '../engine/context.ts';
import type { Discovery, Reader, Writer } from '../kube/types.ts';
import type { Convention, SourceKind } from '../model/convention.ts';
import type { Propagation } from '../model/propagation.ts';

export interface Connections extends Pick<Context, 'clusters' | 'conventions' | 'clock'> {
  /** `create` is for asking what we may do there, which stores nothing. */
  readonly upstream?: (Reader & Pick<Writer, 'create'>) | undefined;
  close(): Promise<void>;
}

/** What a config says, for those operations that must work before, or without, its credentials. */
export interface Setup extends Pick<Context, 'conventions' | 'policy' | 'store'> {
  /** What messages call the config. */
  readonly origin: string;
  /** Undefined where nothing is propagated: the config checks no members, or the hub has no Karmada. */
  readonly propagation: Propagation | undefined;
  /** Whether members are reached through the hub, each by its own connection, or not at all. */
  readonly members: 'proxied' | 'direct' | undefined;
  /** True if the config does not say how to reach members, so that a sweep can do without the roles for them. */
  readonly isProxyOptional: boolean;
  /** True if the convention `karmada` is used, and the config does not say whether it may remove unasked. */
  readonly mayShareMembers: boolean;
  /** For each entry of `notify`, the way to find its URL. */
  readonly receivers: readonly (() => Promise<URL>)[];
  connect(): Promise<Connections>;
}

/** The setup without what needs Karmada, if the hub shows that it has none. */
export function fittedTo<Given extends Setup>(hub: Discovery | undefined, setup: Given): Given {
  const { propagation, isProxyOptional, members } = setup;
  if (!hub || !propagation) return setup;
  const groups = [...hub.resources, ...hub.broken].map(({ group }) => group);
  const hasMembers = groups.includes(propagation.members.group);
  const hasWorks = groups.includes(propagation.works.group);
  return {
    ...setup,
    members: isProxyOptional && !hasMembers ? undefined : members,
    propagation: hasMembers || hasWorks ? propagation : undefined,
  };
}

export function asksOn(on: SourceKind['on'], conventions: readonly Convention[]): SourceKind[] {
  return conventions.flatMap(({ asks = [] }) => asks.filter((each) => each.on === on));
}

export async function withConnection<T>(setup: Setup, use: (connection: Connections) => Promise<T>): Promise<T> {
  const connection = await setup.connect();
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}
