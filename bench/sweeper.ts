import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Report, reportSchema } from '../core/model/report.ts';
import type { Sandbox } from '../sandbox/index.ts';

const CLI = join(import.meta.dirname, '../dist/edge-sweeper.js');

export const NO_LIMITS = { maxNamespaces: 1e6, maxObjects: 1e7, maxPercent: 100 };

/** The heap that Lambda's Node runtime gives a function of so many MB. With none, V8 sizes it by the whole machine. */
export const heapOf = (megabytes: number): string[] => [
  `--max-semi-space-size=${Math.floor(megabytes / 20)}`,
  `--max-old-space-size=${Math.ceil(megabytes * 0.9)}`,
];

export interface Swept {
  readonly seconds: number;
  readonly report: Report;
}

/** No rate caps, no limits, an empty store, and the hub with no front before it. */
export function configFor(sandbox: Sandbox, overrides: object = {}): string {
  return sandbox.writeConfig({
    hub: { kubeconfig: sandbox.kubeconfigs.bareHub, qps: 0 },
    upstream: { qps: 0 },
    store: join(sandbox.directory, randomUUID()),
    limits: NO_LIMITS,
    ...overrides,
  });
}

export function startCli(args: readonly string[], nodeArgs: readonly string[] = []) {
  return spawn(process.execPath, [...nodeArgs, CLI, ...args, '-o', 'json']);
}

async function sweepWith(nodeArgs: readonly string[], config: string, args: readonly string[]) {
  const start = performance.now();
  const child = startCli(['sweep', '--config', config, ...args], nodeArgs);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const seconds = (performance.now() - start) / 1000;
  assert.equal(status, 0, `the sweep was not complete:\n${stderr}${stdout.slice(0, 2000)}`);
  return { seconds, stderr, report: reportSchema.parse(JSON.parse(stdout)) };
}

/** One `sweep --apply` as a whole process, from its start to its exit. */
export const sweep = (config: string, ...args: string[]): Promise<Swept> => sweepWith([], config, ['--apply', ...args]);

// `maxRSS` would start at the size of this process.
const STATUS = "process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8')";

/** Node's options that make a process print its status as it exits, for `peakIn`. */
export const TELL_PEAK = ['--import', `data:text/javascript,process.on('exit', () => console.error(${STATUS}))`];

/** One `sweep`, which applies only if `args` say so, with its highest resident size. */
export async function sweepMeasured(config: string, args: readonly string[] = [], nodeArgs: readonly string[] = []) {
  const { stderr, ...swept } = await sweepWith([...nodeArgs, ...TELL_PEAK], config, args);
  return { ...swept, megabytes: peakIn(stderr) };
}

/** A sweep that applies, with the heap of a function of 512 MB. */
export const sweepCapped = (config: string) => sweepMeasured(config, ['--apply'], heapOf(512));

/** One `sweep`, which applies only if `args` say so, with the CPU time of all its threads. */
export async function sweepTimed(config: string, ...args: string[]): Promise<Swept & { readonly cpuSeconds: number }> {
  const tellCpu = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.cpuUsage())))`;
  const { stderr, ...swept } = await sweepWith(['--import', tellCpu], config, args);
  const { user, system } = JSON.parse(stderr.trimEnd().split('\n').at(-1) ?? '');
  return { ...swept, cpuSeconds: (user + system) / 1e6 };
}

/** In MB, from a process's status in /proc. */
export const peakIn = (status: string): number => Number(/^VmHWM:\s*(\d+)/m.exec(status)?.[1]) / 1024;
