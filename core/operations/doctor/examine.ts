import { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { rememberedKinds } from '../roles/grants.ts';
import { DEFAULT_USER } from '../roles/manifests.ts';
import { type Setup, withConnection } from '../setup.ts';
import { visitAll } from '../visit.ts';
import { type Check, type Checking, failed, type Wanted } from './check.ts';
import { checkClusters } from './clusters.ts';
import { checkConfig, checkConvention, checkReceivers } from './config.ts';
import { checkSources } from './sources.ts';
import { checkStore } from './store.ts';

function roleFinder({ force }: Wanted): Checking['roleFor'] {
  return (server, access, user = DEFAULT_USER) => {
    const flags = [
      ...(access === 'read' ? [] : ['--access', access]),
      ...(access === 'apply' && force ? ['--force'] : []),
      ...(user === DEFAULT_USER ? [] : ['--user', user]),
    ];
    const fix = `As an administrator of ${server === 'upstream' ? server : `the ${server}`}, apply what this prints:`;
    return { fix, command: ['rbac', server, ...flags] };
  };
}

async function checkServers(checking: Checking, signal: AbortSignal): Promise<Check[]> {
  try {
    return await withConnection(checking, async (connection) => {
      if (signal.aborted) return [];
      signal.addEventListener('abort', () => void connection.close());
      // The store has its own check.
      const remembered = await rememberedKinds(checking).catch(() => ({}));
      const visits = await visitAll(connection, true);
      const reader = UpstreamReader.open(connection, signal, { lists: true });
      const [clusters, sources] = await Promise.all([
        checkClusters(visits, remembered, checking),
        checkSources({ ...checking, upstream: connection.upstream, visits, reader }),
      ]);
      const conventions = visits.hub.reached ? checking.conventions : [];
      return [...clusters, ...conventions.map((each) => checkConvention(each, visits)), ...sources];
    });
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const fix = 'Check your AWS credentials and region, and that they allow reading what the config names.';
    return [failed('credentials', messageOf(error), { fix })];
  }
}

/** Every check that can be made; one that fails stops only those that rest on it. Writes to no cluster. */
export async function examine(setup: Setup, { access, force }: Wanted, signal: AbortSignal): Promise<Check[]> {
  const servers = await checkServers({ ...setup, access, force, roleFor: roleFinder({ access, force }) }, signal);
  if (signal.aborted) throw new Error('The checks were stopped before they were done.');
  return [...checkConfig(setup), ...servers, ...(await checkStore(setup.store)), ...(await checkReceivers(setup))];
}
