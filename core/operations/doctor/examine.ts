import { whyClockIsWrong } from '../../engine/clock-check.ts';
import { settled } from '../../engine/doubts/lists.ts';
import { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { rememberedKinds } from '../roles/grants.ts';
import { DEFAULT_USER } from '../roles/manifests.ts';
import { type Connections, fittedTo, type Setup, withConnection } from '../setup.ts';
import { type Visit, visitAll } from '../visit.ts';
import { type Check, type Checking, failed, note, type Wanted } from './check.ts';
import { checkClusters } from './clusters.ts';
import { checkConfig, checkConvention, checkReceivers } from './config.ts';
import { whoAmI } from './permissions.ts';
import { checkQuestions } from './questions.ts';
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

async function checkClock({ reached }: Visit): Promise<Check[]> {
  const why = await (reached && whyClockIsWrong(reached.client).catch(() => undefined));
  return why
    ? [note('clock', why, { fix: 'Until then, every sweep from this machine fails, and changes nothing.' })]
    : [];
}

async function checkServers(given: Checking, connection: Connections, signal: AbortSignal): Promise<Check[]> {
  const unsettled: Check[] = [];
  const { conventions } = await settled({ ...connection, signal }).catch((error: unknown) => {
    unsettled.push(failed('conventions', messageOf(error), { fix: 'Until this can be read, every sweep fails.' }));
    return connection;
  });
  // The store has its own check.
  const remembered = await rememberedKinds(given).catch(() => ({}));
  const visits = await visitAll({ ...connection, conventions }, true);
  const hubUser = visits.hub.reached && (await whoAmI(visits.hub.reached.client));
  const checking = fittedTo(visits.hub.reached?.discovery, { ...given, conventions, hubUser });
  const reader = UpstreamReader.open(connection, signal, { lists: true });
  const sources = await checkSources({ ...checking, upstream: connection.upstream, visits, reader });
  const lacksSourceRole = sources.some(({ status, command }) => status === 'failed' && command);
  return [
    ...(await checkClusters(visits, remembered, lacksSourceRole, checking)),
    ...(await checkClock(visits.hub)),
    ...(visits.hub.reached ? [...unsettled, ...conventions.map((each) => checkConvention(each, visits))] : []),
    ...sources,
    ...checkQuestions(checking, visits.members),
  ];
}

/** Every check that can be made; one that fails stops only those that rest on it. Writes to no cluster. */
export async function examine(setup: Setup, { access, force }: Wanted, signal: AbortSignal): Promise<Check[]> {
  const checking = { ...setup, access, force, roleFor: roleFinder({ access, force }) };
  const servers = await withConnection(setup, async (connection) => {
    signal.addEventListener('abort', () => void connection.close());
    return signal.aborted ? [] : checkServers(checking, connection, signal);
  }).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
    const fix = 'Check your AWS credentials and region, and that they allow reading what the config names.';
    return [failed('credentials', messageOf(error), { fix }), ...checkQuestions(setup, [])];
  });
  if (signal.aborted) throw new Error('The checks were stopped before they were done.');
  return [...checkConfig(setup), ...servers, ...(await checkStore(setup.store)), ...(await checkReceivers(setup))];
}
