/** The engine on the benchmarks' synthetic server, for sizes that real servers take minutes to hold. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { NO_LIMITS } from '../../bench/sweeper.ts';
import { memberName } from '../../bench/synthetic/fleet.ts';
import { type Fleet, kubeconfigFor, type OnRequest, startSynthetic } from '../../bench/synthetic/server.ts';
import { type Connected, connect } from '../../core/config/connect.ts';
import { loadConfig } from '../../core/config/file.ts';
import { sweep } from '../../core/engine/sweep.ts';
import { withAnswers } from '../../sandbox/answers.ts';
import { temporaryDirectory } from '../../sandbox/processes.ts';

export const PURGED = 1;

/** Nine projects, of which one was purged, after `edit`. */
export const smallFleet = (members = 0, edit: Fleet['edit'] = (objects) => objects): Fleet => ({
  projects: 9,
  members,
  edit: (objects, at) => edit(at.server === 'milo' && at.index === PURGED ? [] : objects, at),
});

export const requestTo = (apply: boolean) => ({ apply, trigger: 'schedule', startedBy: 'test' }) as const;

interface Options {
  /** Reaches each member by its own kubeconfig. */
  readonly direct?: boolean;
  readonly config?: object;
  readonly hubQps?: number;
  readonly onRequest?: OnRequest;
}

export async function syntheticFleet(fleet: Fleet, { direct, config, hubQps = 0, onRequest }: Options = {}) {
  const synthetic = await startSynthetic(fleet, onRequest);
  const directory = temporaryDirectory();
  onTestFinished(synthetic.close);
  onTestFinished(directory.remove);
  const write = (name: string, text: string) => {
    writeFileSync(join(directory.path, name), text);
    return join(directory.path, name);
  };
  const server = (name: string) => ({ kubeconfig: write(name, kubeconfigFor(`${synthetic.url}/${name}`)), qps: 0 });
  const names = Array.from({ length: fleet.members ?? 0 }, (_, member) => memberName(member));
  const members = direct
    ? { clusters: Object.fromEntries(names.map((name) => [name, server(name)])) }
    : { via: 'karmada' };
  const settings = {
    ...{
      hub: { ...server('hub'), qps: hubQps },
      upstream: server('milo'),
      members: fleet.members ? members : undefined,
    },
    ...{ store: join(directory.path, 'store'), grace: '0s', limits: NO_LIMITS, ...config },
  };
  const loaded = loadConfig(write('config.yaml', JSON.stringify(withAnswers(settings))));

  async function use<T>(act: (context: Connected) => Promise<T>): Promise<T> {
    const connected = await connect(loaded);
    return act(connected).finally(connected.close);
  }
  return { ...synthetic, use, sweep: (apply = false) => use((context) => sweep(requestTo(apply), context)) };
}
