// What a config of only `hub`, `upstream` and `store` does where a deletion may not be safe.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import * as library from '../../../core/library.ts';
import { approve } from '../../../core/operations/controls/approve.ts';
import { resume } from '../../../core/operations/controls/pause.ts';
import { explain } from '../../../core/operations/explain/explain.ts';
import { runCli } from '../../support/cli.ts';
import { before, KEEP, proxied, skewClock } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import {
  HOUR,
  MINUTE,
  namesOf,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';
import { startWebhook } from '../../support/webhook.ts';

const BARE = { answers: false };
const OURS = { ...BARE, projects: { include: ['*'] } };

const secretIn = ({ edgeNamespace }, rest = {}) => ({
  kind: 'Secret',
  data: { key: btoa('private') },
  ...rest,
  metadata: { name: 'tls', namespace: edgeNamespace, ...rest.metadata },
});

const claimIn = ({ edgeNamespace }) => ({
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data', namespace: edgeNamespace },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

/** By project: its action, and what it asks. */
const asked = ({ findings }) =>
  Object.fromEntries(
    findings.map(({ project, action, questions = [] }) => [project, [action, ...questions].join(' ')]),
  );

const approving = (sweeper, { runId }, ...projects) =>
  sweeper.use((context) => approve({ runId, projects, by: 'test' }, context));

/** One live project, and these purged ones. */
async function plantGone(world, ...projects) {
  const [, ...gone] = await world.factory.plantAll(['alive', ...projects]);
  await Promise.all(projects.map((project) => world.factory.purgeProject(project)));
  return gone;
}

describe('data that no backup would hold', () => {
  test('needs approval, or an answer in backup.secrets, but a token or an empty Secret does not', async ({ world }) => {
    const [secret, volume, token, answered] = await plantGone(world, 'secret', 'volume', 'token', 'answered');
    const issued = { metadata: { annotations: { 'kubernetes.io/service-account.name': 'default' } } };
    const precious = await world.hub.createAll([secretIn(secret, issued), claimIn(volume), secretIn(answered)]);
    await world.hub.create(secretIn(token, { ...issued, type: 'kubernetes.io/service-account-token' }));
    await world.hub.create(secretIn(token, { metadata: { name: 'empty' }, data: {} }));
    const sweeper = sweeperOf(world, OURS);

    const first = await sweeper.apply();
    expect(asked(first)).toEqual({
      secret: 'waiting secret-data',
      answered: 'waiting secret-data',
      volume: 'waiting stored-data',
      token: 'removed',
    });
    expect(first.findings.find(({ project }) => project === 'secret').needsApproval).toContain('backup.secrets');
    expect(await standing(world.hub, precious)).toEqual(namesOf(precious));

    await approving(sweeper, first, 'secret');
    expect(asked(await sweeper.apply())).toMatchObject({ secret: 'removed', answered: 'waiting secret-data' });
    const accepting = sweeperOf(world, { ...OURS, backup: { secrets: false } });
    expect(asked(await accepting.apply())).toMatchObject({ answered: 'removed', volume: 'waiting stored-data' });
  });

  test('includes that of a volume snapshot, also for a program that calls the library', async ({ world }) => {
    await world.hub.installKinds({ group: 'snapshot.storage.k8s.io', kind: 'VolumeSnapshot' });
    const [snapshot, secret] = await plantGone(world, 'snapshot', 'secret');
    const precious = await world.hub.createAll([
      { kind: 'VolumeSnapshot', metadata: { name: 'nightly', namespace: snapshot.edgeNamespace } },
      secretIn(secret),
    ]);

    const report = await library.sweep(await library.loadConfig(world.writeConfig(OURS)), { apply: true });

    expect(asked(report)).toEqual({ snapshot: 'waiting stored-data', secret: 'waiting secret-data' });
    expect(await standing(world.hub, precious)).toEqual(namesOf(precious));
  });

  test('stops its unit if it appears after the survey, or after an approval that did not show it', async ({
    world,
  }) => {
    const [late, last, later] = await plantGone(world, 'late', 'last', 'later');
    const { hub, upstream, sweeper } = await proxied(world, BARE);
    await approving(sweeper, await sweeper.plan(), 'late', 'last', 'later');
    const added = [claimIn(late), secretIn(last), secretIn(later)];
    await world.hub.create(added[2]);
    before(upstream, { path: /\/projects\/late$/ }, () => world.hub.create(added[0]));
    before(hub, { method: 'DELETE', path: `/${last.edgeNamespace}/` }, () => world.hub.create(added[1]));

    const first = await sweeper.apply();
    expect(asked(first)).toEqual({ late: 'waiting', last: 'removing', later: 'waiting unseen-project secret-data' });
    const second = await sweeper.apply();
    expect(asked(second)).toMatchObject({ late: 'waiting unseen-project stored-data', last: 'waiting secret-data' });
    const kept = [...added, ...late.all, last.namespace, ...later.all];
    expect(await standing(world.hub, kept)).toEqual(namesOf(kept));

    await approving(sweeper, second, 'last');
    expect(asked(await sweeper.apply()).last).toBe('removed');
  });

  test('still counts toward maxPercent, so that a mass stranding halts the other units', async ({ world }) => {
    const [plain, ...others] = await plantGone(world, 'a', 'b', 'c', 'd', 'e');
    await world.hub.createAll(others.map((each) => secretIn(each)));

    expect(await sweeperOf(world, OURS).apply()).toMatchObject({ outcome: 'halted', halts: [{ limit: 'maxPercent' }] });
    expect(await standing(world.hub, plain.all)).toEqual(namesOf(plain.all));
  });
});

test('a purged project needs approval unless a run saw it live, heard it deleted, or was told of it', async ({
  world,
}) => {
  const [foreign] = await plantGone(world, 'foreign', 'heard', 'named');
  await world.factory.plant('seen');
  const sweeper = sweeperOf(world, BARE);
  const remembered = () => sweeper.use(({ store }) => store.get('projects.json'));
  await sweeper.plan();
  const written = await remembered();
  await sweeper.plan();
  expect(await remembered()).toEqual(written);
  await world.factory.purgeProject('seen');
  await sweeper.plan({ projects: ['heard'], trigger: 'signal' });
  await sweeper.plan({ projects: ['named'] });

  const report = await sweeper.apply();
  const waiting = 'waiting unseen-project';
  expect(asked(report)).toEqual({ foreign: waiting, named: waiting, heard: 'removed', seen: 'removed' });
  expect(report.findings[0].needsApproval).toContain('projects.include');
  expect(asked(await sweeper.apply({ projects: ['named'] }))).toEqual({ named: 'removed' });
  const explained = await sweeper.use((context) =>
    explain({ about: 'project', name: 'foreign' }, { ...context, signal: new AbortController().signal }),
  );
  expect(JSON.stringify(explained)).toContain('projects.include');
  expect(await standing(world.hub, foreign.all)).toEqual(namesOf(foreign.all));
});

describe('members', () => {
  /** A purged project, in whose namespace only member m2 keeps a held object. */
  async function plantHeldOnMember(world) {
    const { gone } = await plantPurged(world);
    await world.karmada.propagate([gone.namespace]);
    await world.members.m2.create({
      kind: 'ConfigMap',
      metadata: { name: 'own', namespace: gone.edgeNamespace, ...KEEP },
    });
    return gone;
  }

  test('are checked unless the config says otherwise, and one that members.clusters leaves out is unchecked', async ({
    world,
  }) => {
    const gone = await plantHeldOnMember(world);
    const onlyFirst = { clusters: { m1: { kubeconfig: world.kubeconfigs.members.m1 } } };
    const runWith = (members, store, mode = 'plan') =>
      sweeperOf(world, { ...OURS, members, store: join(world.directory, store) })[mode]();

    expect(await runWith(undefined, 'a', 'apply')).toMatchObject({ members: ['m1', 'm2'], totals: { held: 1 } });
    expect(await runWith(false, 'b')).toMatchObject({ members: null, totals: { due: 1 } });
    await world.karmada.setReady('m2', false);
    for (const members of [{ ignore: ['*2'] }, { ...onlyFirst, ignore: ['m2'] }]) {
      expect(await runWith(members, 'b')).toMatchObject({ outcome: 'complete', members: ['m1'], totals: { due: 1 } });
    }
    expect(await runWith(onlyFirst, 'b', 'apply')).toMatchObject({
      outcome: 'incomplete',
      errors: [{ cause: 'member', cluster: 'm2', message: expect.stringContaining('members.clusters leaves it out') }],
    });
    expect(await standing(world.hub, [gone.namespace])).toEqual(namesOf([gone.namespace]));
  });

  test('that older roles may not read are no failure, and make a namespace wait for approval', async ({ world }) => {
    const held = await plantHeldOnMember(world);
    const { hub, sweeper } = await proxied(world, OURS);
    await sweeper.plan();
    const [plain, orphan] = [await world.factory.plant('plain'), await world.factory.plant('shop')];
    await Promise.all([world.factory.purgeProject('plain'), world.factory.deleteOwner(orphan.owner)]);
    const strict = sweeperOf(world, { members: { via: 'karmada' }, hub: { kubeconfig: hub.kubeconfig } });

    for (const path of [/\/clusters$/, /\/proxy\//]) {
      const refusing = hub.intercept({ path }, () => failure(403));
      const report = await sweeper.plan();
      expect(report).toMatchObject({ outcome: 'complete', members: null });
      expect(asked(report)).toEqual({
        gone: 'held unchecked-members',
        plain: 'waiting unchecked-members',
        shop: 'due',
      });
      expect(report.findings[1].needsApproval).toContain('edge-sweeper rbac');
      expect((await strict.plan()).outcome).toBe('incomplete');
      refusing.remove();
    }

    hub.intercept({ path: /\/proxy\// }, () => failure(403));
    await approving(sweeper, await sweeper.plan(), 'plain');
    await sweeper.apply();
    expect(await standing(world.hub, [...plain.all, held.namespace])).toEqual(namesOf([held.namespace]));
  });

  test('are none on a hub without Karmada, even if its roles forbid the question', async ({ world }) => {
    await world.factory.createProject('alive');
    const hub = await world.proxy(world.servers.members.m1);
    hub.intercept({ path: /\/clusters$/ }, () => failure(403), { times: 1 });
    const sweeper = sweeperOf(world, { ...BARE, hub: { kubeconfig: hub.kubeconfig } });

    for (const report of [await sweeper.plan(), await sweeper.plan()]) {
      expect(report).toMatchObject({ outcome: 'complete', members: null, errors: [] });
    }
  });
});

test('a revision that jumps pauses the sweeper, but not one that always rises as fast', async ({ world }) => {
  const { alive, gone } = await plantPurged(world);
  const { hub, upstream, sweeper } = await proxied(world);
  let revision = 0;
  upstream.intercept({ method: 'GET', path: /\/projects$/ }, async (_, forward) => {
    const { json } = await forward();
    return { json: { ...json, metadata: { ...json.metadata, resourceVersion: String(revision) } } };
  });
  const after = async (time, rise, mode = 'plan') => {
    sweeper.advance(time);
    revision += rise;
    return (await sweeper[mode]()).paused?.reason;
  };

  // With no rate yet, no rise is judged. After that, 5 million an hour is what this server does.
  for (const rise of [1, 5e6, 400e6]) expect(await after(HOUR, rise)).toBeUndefined();
  expect(await after(0, 999_999)).toBeUndefined();
  expect(await after(MINUTE, 1e9, 'apply')).toMatch(/jumped from .* restore/);
  expect(writesTo(hub)).toEqual([]);

  await sweeper.use(resume);
  expect(await after(MINUTE, 10, 'apply')).toBeUndefined();
  expect(await standing(world.hub, [...alive.all, ...gone.all])).toEqual(namesOf(alive.all));
  expect(await after(MINUTE, 1e9)).toContain('jumped');
});

test('a sweep whose clock is wrong changes nothing, so a plan from an hour ago does not use up the grace', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const { hub, sweeper } = await proxied(world, { grace: '30m' });

  for (const [ahead, run, said] of [
    [-HOUR, () => sweeper.plan(), '1h behind'],
    [6 * MINUTE, () => sweeper.apply({ projects: ['gone'], now: true }), '6m ahead of'],
  ]) {
    const skew = skewClock(hub, ahead);
    sweeper.advance(ahead);
    expect(await run()).toMatchObject({
      outcome: 'failed',
      errors: [{ cause: 'clock', message: expect.stringContaining(`clock is ${said} that of hub`) }],
    });
    sweeper.advance(-ahead);
    skew.remove();
  }
  expect(existsSync(join(world.directory, 'state'))).toBe(false);

  skewClock(hub, 4 * MINUTE);
  expect(await sweeper.apply()).toMatchObject({ outcome: 'complete', totals: { waiting: 1 } });
  expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
});

test('a sweep whose clock is wrong still sends the page that is owed, and says why it failed', async ({ world }) => {
  await plantOrphan(world);
  const hook = await startWebhook(200);
  const { hub, sweeper, file } = await proxied(world, { notify: [{ url: hook.url }] });
  before(hub, { method: 'DELETE', path: '/configmaps/anchor-' }, () =>
    world.factory.createOwner('shop', { name: 'dropped' }),
  );
  await sweeper.applyUnheard();
  skewClock(hub, HOUR);

  const { status } = await runCli(['sweep', '--apply', '--config', file]);

  expect(status).not.toBe(0);
  for (const said of ['1 wrongly deleted', 'clock is 1h ahead']) expect(hook.texts().join()).toContain(said);
  expect(hook.texts().join()).not.toContain('edge-sweeper report');
});
