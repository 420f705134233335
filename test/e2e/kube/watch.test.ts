import { expect, onTestFinished } from 'vitest';
import { PROJECTS } from '../../../core/conventions/datum/kinds.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { clientOf } from './clients.ts';

const isWatch = ({ query }) => query.has('watch');
const project = (name: string) => ({ kind: 'Project', metadata: { name } });

/** Watches the Projects `kept` and `doomed` through a fault proxy, until the stream is known to work. */
async function watching(world) {
  await world.upstream.createAll([project('kept'), project('doomed')]);
  const proxy = await world.proxy(world.servers.upstream);
  const client = await clientOf(proxy.kubeconfig);
  const stop = new AbortController();
  const events: string[] = [];
  const done = (async () => {
    for await (const { type, object } of client.watch(PROJECTS, { signal: stop.signal })) {
      events.push(`${type} ${object.metadata.name}`);
    }
  })();
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  const hears = (event: string) => waitFor(event, () => events.includes(event));
  await hears('INITIAL kept');
  await world.upstream.create(project('first'));
  await hears('ADDED first');
  return { proxy, events, hears, lists: () => proxy.requests.filter((call) => !isWatch(call)).length };
}

const STORY = ['INITIAL doomed', 'INITIAL kept', 'ADDED first', 'DELETED doomed', 'ADDED last'];

test('a dropped watch resumes where it was, and misses and repeats nothing', async ({ world }) => {
  const { proxy, events, hears, lists } = await watching(world);
  const outage = proxy.intercept(isWatch, () => failure(503));
  proxy.dropConnections();
  await world.upstream.delete(project('doomed'));
  await waitFor('an attempt to resume', () => outage.hits > 0);

  outage.remove();
  await world.upstream.create(project('last'));
  await hears('ADDED last');

  expect(events).toEqual(STORY);
  expect(lists()).toBe(1);
});

const expired = failure(410, 'too old resource version');

test.for([
  ['a status', expired],
  ['an event', { body: `{"type":"ERROR","object":${expired.body}}\n` }],
])('a watch that expires by %s lists again, and tells what was deleted meanwhile', async ([, answer], { world }) => {
  const { proxy, events, hears, lists } = await watching(world);
  const expire = async () => {
    await world.upstream.delete(project('doomed'));
    return answer;
  };
  proxy.intercept(isWatch, expire, { times: 1 });

  proxy.dropConnections();
  await hears('DELETED doomed');
  await world.upstream.create(project('last'));
  await hears('ADDED last');

  expect(events).toEqual(STORY);
  expect(lists()).toBe(2);
});

test('a watch of a kind that is not served fails with 404', async ({ world }) => {
  const hub = await clientOf(world.kubeconfigs.hub);

  await expect(hub.watch(PROJECTS, { signal: new AbortController().signal }).next()).rejects.toMatchObject({
    status: 404,
  });
});
