import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Sandbox, startSandbox } from '../sandbox/index.ts';
import { projectPath } from '../sandbox/milo/paths.ts';
import { floorOf } from './floor.ts';
import { type Figure, figure, median, range, rounds, secondsOf } from './measure.ts';
import { plantLive } from './plant.ts';
import { configFor, sweep } from './sweeper.ts';

const PROJECTS = range(0, 1000).map((index) => `project-${index}`);
const READS = ['/api/v1/namespaces', '/apis/gateway.networking.k8s.io/v1/gateways'];

/** One project in this many is timed in the loop, which takes the same time for each. */
const SAMPLE = 10;

/** The seconds for the sweeper's own reads, one kubectl after another. */
async function kubectlLoop({ kubeconfigs, directory }: Sandbox): Promise<number> {
  const kubectl = async (kubeconfig: string, ...args: string[]) => {
    const common = ['--kubeconfig', kubeconfig, '--cache-dir', join(directory, 'kubectl')];
    return (await promisify(execFile)('kubectl', [...common, 'get', ...args], { maxBuffer: 2 ** 30 })).stdout;
  };
  const once = await secondsOf(async () => {
    await kubectl(kubeconfigs.bareHub, 'namespaces,configmaps,gateways,dnsendpoints,secrets', '-A', '-o', 'json');
    await kubectl(kubeconfigs.upstream, 'projects', '-o', 'json');
  });
  const sample = await secondsOf(async () => {
    for (const project of PROJECTS.slice(0, PROJECTS.length / SAMPLE)) {
      // --raw spares kubectl a discovery for each project.
      for (const read of READS) await kubectl(kubeconfigs.upstream, '--raw', projectPath(project) + read);
    }
  });
  return once + sample * SAMPLE;
}

/** Counts through the hub's front, which the timed sweeps go around. */
async function requestsOf(sandbox: Sandbox) {
  const { milo, karmada } = sandbox;
  milo.requests.length = 0;
  karmada.requests.length = 0;
  await sweep(configFor(sandbox, { hub: { qps: 0 } }));
  return { upstream: milo.requests.length, hub: karmada.requests.length };
}

/** 1,000 live projects with one owner kind, of which nothing may go. */
export async function* live(): AsyncGenerator<Figure> {
  const sandbox = await startSandbox({ controllers: false });
  try {
    await plantLive(sandbox, PROJECTS.slice(0, 100));
    yield figure('Hub requests, 100 projects', (await requestsOf(sandbox)).hub, '');
    await plantLive(sandbox, PROJECTS.slice(100));
    const requests = await requestsOf(sandbox);
    yield figure('Hub requests, 1,000 projects', requests.hub, '');
    yield figure('Upstream requests a project', requests.upstream / PROJECTS.length, '', { most: 2.2 });

    const paths = PROJECTS.flatMap((project) => READS.map((read) => projectPath(project) + read));
    const pairs = await rounds(3, async () => {
      const { seconds, report } = await sweep(configFor(sandbox));
      assert.deepEqual([report.totals.projects, report.findings], [PROJECTS.length, []]);
      return { sweeper: seconds, floor: await floorOf(sandbox.milo, 'GET', paths) };
    });
    const [floor, sweeper] = [median(pairs.map((pair) => pair.floor)), median(pairs.map((pair) => pair.sweeper))];
    yield figure('The floor: 2,000 bare upstream lists', floor, 's');
    yield figure('The sweeper', sweeper, 's');
    yield figure('Sweeper / floor', sweeper / floor, 'x');
    const loop = await kubectlLoop(sandbox);
    yield figure('A kubectl loop, from a tenth of the projects', loop, 's');
    yield figure('kubectl loop / sweeper', loop / sweeper, 'x', { least: 30 });
  } finally {
    await sandbox.close();
  }
}
