import assert from 'node:assert/strict';
import { SCHEDULED_EVENT } from '../lambda/function/event.ts';
import { heapOf, NO_LIMITS } from './sweeper.ts';

export const MEGABYTE = 2 ** 20;

/** In place of a run's time limit, so that a slow machine still gives the figures of memory. */
export const PATIENCE = 3_600_000;

export interface Deployment {
  readonly workers?: number;
  /** Upstream's. */
  readonly qps?: number;
  readonly members?: object;
  /** In MB. It sizes the heap. */
  readonly memorySize?: number;
}

/** The real stack on moto, applying with no limits, and no rate caps but upstream's `qps`. `cleanup` ends it. */
export async function deployFunction(
  cleanup: AsyncDisposableStack,
  kubeconfigs: { readonly hub: string; readonly upstream: string },
  { workers, qps = 0, members, memorySize = 512 }: Deployment = {},
) {
  // This points every AWS client at loopback, so it must come before they load.
  await import('../test/support/moto-environment.ts');
  const { startMoto } = await import('../test/support/moto.ts');
  const { deploy, putSecret } = await import('../test/support/aws/deploy.ts');
  const { runBundle } = await import('../test/support/aws/environment.ts');

  const moto = await startMoto({ runsStateMachines: Boolean(workers) });
  cleanup.defer(moto.stop);
  for (const [name, text] of Object.entries(kubeconfigs)) await putSecret(name, text);
  const servers = { hub: { secret: 'hub', qps: 0 }, upstream: { secret: 'upstream', qps }, members };
  const deployed = await deploy({
    workers,
    mode: 'apply',
    alarmsRoutedElsewhere: true,
    config: { ...servers, grace: '0s', limits: NO_LIMITS },
  });
  cleanup.defer(deployed.remove);
  Object.assign(deployed.env, {
    NODE_OPTIONS: heapOf(memorySize).join(' '),
    EDGE_SWEEPER_RUN_SECONDS: `${PATIENCE / 1000}`,
  });

  /** A scheduled invocation of the bundle, from a cold start. */
  async function invoke() {
    const { reply, peakBytes = Number.NaN, log } = await runBundle(deployed, SCHEDULED_EVENT, { timeout: PATIENCE });
    assert.ok(reply, log);
    return { reply, megabytes: peakBytes / MEGABYTE };
  }
  return { moto, deployed, invoke };
}
