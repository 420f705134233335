import type { Context } from '../engine/context.ts';
import type { Reader, Writer } from '../kube/types.ts';
import type { Convention, SourceKind } from '../model/convention.ts';
import type { Propagation } from '../model/propagation.ts';

export interface Connection extends Pick<Context, 'clusters' | 'conventions' | 'clock'> {
  /** `create` is for asking what we may do there, which stores nothing. */
  readonly upstream?: (Reader & Pick<Writer, 'create'>) | undefined;
  close(): Promise<void>;
}

/** What a config says, for those operations that must work before, or without, its credentials. */
export interface Setup extends Pick<Context, 'conventions' | 'policy' | 'store'> {
  /** What messages call the config. */
  readonly origin: string;
  readonly propagation: Propagation;
  /** Whether members are reached through the hub, each by its own connection, or not at all. */
  readonly members: 'proxied' | 'direct' | undefined;
  /** For each entry of `notify`, the way to find its URL. */
  readonly receivers: readonly (() => Promise<URL>)[];
  connect(): Promise<Connection>;
}

export function asksOn(on: SourceKind['on'], conventions: readonly Convention[]): SourceKind[] {
  return conventions.flatMap(({ asks = [] }) => asks.filter((each) => each.on === on));
}

export async function withConnection<T>(setup: Setup, use: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = await setup.connect();
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}
