import { expect, test } from 'vitest';
import { onHub } from '../../../bench/synthetic/fleet.ts';
import { partitionOf } from '../../../core/engine/observe/spool.ts';
import { KEEP } from '../../../core/model/labels.ts';
import { PURGED, smallFleet, syntheticFleet } from '../../support/synthetic.ts';

const [{ metadata: namespace }] = onHub(PURGED, 'Namespace');

const secret = (name, within, owner, labels = {}) => ({
  metadata: { name, namespace: within, uid: `uid-${name}`, resourceVersion: '1', labels, ownerReferences: [owner] },
});

test('ten times the projects take ten times the requests and bytes', async () => {
  const countsOf = async (projects) => {
    const fleet = await syntheticFleet({ projects });
    expect(await fleet.sweep()).toMatchObject({
      outcome: 'complete',
      totals: { projects, objects: projects * 10, live: projects * 4 },
    });
    return fleet.counts;
  };
  const [few, many] = [await countsOf(9), await countsOf(90)];

  expect(many.requests).toBeLessThanOrEqual(10 * few.requests);
  expect(many.bytes).toBeLessThanOrEqual(10.1 * few.bytes);
});

test.each(['the survey', 'the last look'])('%s finds a hold two owners away, in another partition', async (step) => {
  expect(partitionOf('elsewhere')).not.toBe(partitionOf(namespace.name));
  const owned = secret('owned', 'elsewhere', { apiVersion: 'v1', kind: 'Namespace', ...namespace });
  const owner = { apiVersion: 'v1', kind: 'Secret', name: 'owned', uid: owned.metadata.uid };
  const held = secret('held', 'elsewhere', owner, { [KEEP]: 'true' });
  let isThere = step === 'the survey';
  const edit = (objects, { server, kind, index }) => {
    isThere ||= server === 'milo';
    return isThere && server === 'hub' && kind === 'Secret' && index === 0 ? [...objects, owned, held] : objects;
  };
  const fleet = await syntheticFleet(smallFleet(0, edit));

  expect((await fleet.sweep(step !== 'the survey')).findings).toMatchObject([
    { action: 'held', notes: [`Secret held is held by ${KEEP}.`] },
  ]);
  expect(fleet.deleted.size).toBe(0);
});

test('a hold on the copy of one member, in the last part, holds its unit', async () => {
  const hold = ({ metadata }) => ({ metadata: { ...metadata, labels: { ...metadata.labels, [KEEP]: 'true' } } });
  const edit = (objects, { server, kind, index }) =>
    server === 'edge-4' && kind === 'Secret' && index === PURGED ? objects.map(hold) : objects;
  const fleet = await syntheticFleet(smallFleet(5, edit));
  const { findings } = await fleet.sweep();

  expect(findings).toMatchObject([{ action: 'held', notes: [`Secret tls on edge-4 is held by ${KEEP}.`] }]);
  // On the hub, and as a copy and a Work for each member.
  expect(findings[0].objects).toHaveLength(11 * (1 + 5 + 5));
});

test.each([
  ['begins again', 410, 'complete', 2001],
  ['fails', 403, 'incomplete', 0],
])('what a list gave before it %s does not count', async (_, status, outcome, secrets) => {
  let pages = 0;
  const extra = Array.from({ length: 2000 }, (_, index) => index);
  const edit = (objects, { server, kind }) =>
    server === 'hub' && kind === 'Secret'
      ? [
          ...objects,
          ...extra.map((index) => ({
            metadata: { ...objects[0].metadata, name: `s${index}`, uid: `${pages < 2}-${index}` },
          })),
        ]
      : objects;
  const onRequest = ({ path }) => (path.includes('/secrets') && ++pages === 2 ? status : undefined);
  const fleet = await syntheticFleet({ projects: 1, edit }, { onRequest });

  expect(await fleet.sweep()).toMatchObject({ outcome, totals: { objects: 9 + secrets } });
});
