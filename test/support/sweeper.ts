/** The engine in the test's own process, on a world's servers, with a clock that the test can move. */

import { setTimeout as sleep } from 'node:timers/promises';
import { type Connected, connect } from '../../core/config/connect.ts';
import { loadConfig } from '../../core/config/file.ts';
import type { Context } from '../../core/engine/context.ts';
import { sweep } from '../../core/engine/sweep.ts';
import { type Report, reportSchema } from '../../core/model/report.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import { acknowledge } from '../../core/operations/controls/acknowledge.ts';
import { readLedger } from '../../core/store/ledger.ts';
import type { Admin } from '../../sandbox/admin.ts';
import type { Front } from '../../sandbox/front.ts';
import type { Stored } from '../../sandbox/objects.ts';
import type { World } from './sandbox.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Bounded waits pass this many times faster, unless a test is about them. */
const HASTE = 20;

export function sweeperOf(world: World, config: Record<string, unknown> = {}, { haste = HASTE } = {}) {
  let offset = 0;
  const clock = { now: () => Date.now() + offset, sleep: (milliseconds: number) => sleep(milliseconds / haste) };
  const file = world.writeConfig(config);

  async function use<T>(act: (context: Connected) => Promise<T>): Promise<T> {
    const connected = await connect(loadConfig(file));
    try {
      return await act({ ...connected, clock });
    } finally {
      await connected.close();
    }
  }

  const run =
    (apply: boolean, isPageTaken = true) =>
    (request: Partial<SweepRequest> = {}, change: (context: Context) => Partial<Context> = () => ({})) =>
      use(async (context) => {
        const whole: SweepRequest = { apply, trigger: 'manual', startedBy: 'test', ...request };
        const report = await sweep(whole, { ...context, ...change(context) });
        if (isPageTaken) await acknowledge(report, context.store);
        return reportSchema.parse(JSON.parse(JSON.stringify(report)));
      });

  return {
    use,
    plan: run(false),
    apply: run(true),
    /** No receiver takes its page. */
    applyUnheard: run(true, false),
    ledger: () => use(({ store }) => readLedger(store)),
    advance(milliseconds: number) {
      offset += milliseconds;
    },
  };
}

/** Each finding as `<project> <verdict> <reason> <action>`, sorted. */
export function findingsOf({ findings }: Report): string[] {
  return findings.map(({ project, verdict, reason, action }) => `${project} ${verdict} ${reason} ${action}`).sort();
}

/** Those of the objects that are still there and not being deleted, as `Kind/name`. */
export async function standing(cluster: Admin | undefined, objects: readonly (Stored | undefined)[]) {
  const found = await Promise.all(objects.map((object) => object && cluster?.find(object)));
  return namesOf(found.filter((object) => !object?.metadata.deletionTimestamp));
}

export function namesOf(objects: readonly (Stored | undefined)[]): string[] {
  return objects.flatMap((object) => (object ? `${object.kind}/${object.metadata.name}` : []));
}

export const writesTo = ({ requests }: Front) => requests.filter(({ method }) => method !== 'GET');

/** Matches a removal's lists of one namespace's Gateways. Judging lists them once before, for their addresses. */
export function removalRead() {
  let lists = 0;
  return ({ method, path }: { method: string; path: string }) =>
    method === 'GET' && /namespaces\/ns-[^/]+\/gateways$/.test(path) && ++lists > 1;
}

/** A live project, which is also the witness, and a purged one. */
export async function plantPurged(world: World) {
  const [alive, gone] = await Promise.all([world.factory.plant('alive'), world.factory.plant('gone')]);
  await world.factory.purgeProject('gone');
  return { alive, gone };
}

/** Two Gateways of one live project, of which `gone` was deleted upstream. */
export async function plantOrphan(world: World) {
  const alive = await world.factory.plant('shop', { name: 'kept' });
  const gone = await world.factory.plant('shop', { name: 'dropped' });
  await world.factory.deleteOwner(gone.owner);
  return { alive, gone };
}

/** Kubernetes gives times in whole seconds. */
export const nextSecond = () => sleep(1000 - (Date.now() % 1000));
