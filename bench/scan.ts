import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { reportSchema } from '../core/model/report.ts';
import { type Sandbox, startSandbox } from '../sandbox/index.ts';
import { type Figure, figure, median, range, rounds, secondsOf } from './measure.ts';
import { peakIn, startCli, TELL_PEAK } from './sweeper.ts';

const NAMESPACES = 500;
const OBJECTS_EACH = 100;
/** The sources of so many namespaces are gone. */
const ABANDONED = 5;

/** Argo CD wrote every other namespace, and Helm the rest. Every object has their marks. */
async function plant({ hub }: Sandbox): Promise<void> {
  await hub.installKinds({ group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' });
  await hub.create({ kind: 'Namespace', metadata: { name: 'argocd' } });
  for (const index of range(0, NAMESPACES)) {
    const namespace = `team-${index}`;
    const isHelms = index % 2 === 0;
    const objects = range(0, OBJECTS_EACH).map((each) => ({
      kind: each % 4 === 0 ? 'Secret' : 'ConfigMap',
      name: `part-${each}`,
    }));
    await hub.create({ kind: 'Namespace', metadata: { name: namespace } });
    await hub.createAll(
      objects.map(({ kind, name }) => {
        const annotations: Record<string, string> = isHelms
          ? { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': namespace }
          : { 'argocd.argoproj.io/tracking-id': `${namespace}:/${kind}:${namespace}/${name}` };
        const labels = isHelms ? { 'app.kubernetes.io/managed-by': 'Helm' } : undefined;
        return { kind, metadata: { name, namespace, annotations, labels }, data: { key: 'dmFsdWU=' } };
      }),
    );
    if (index < ABANDONED) continue;
    const record = { name: 'sh.helm.release.v1.app.v1', namespace, labels: { owner: 'helm', name: 'app' } };
    const resources = objects.map((object) => ({ ...object, version: 'v1', namespace, status: 'Synced' }));
    const spec = { destination: { server: 'https://kubernetes.default.svc', namespace } };
    const application = { metadata: { name: namespace, namespace: 'argocd' }, spec, status: { resources } };
    await hub.create(isHelms ? { kind: 'Secret', metadata: record } : { kind: 'Application', ...application });
  }
}

/** With Node's own heap settings, as a user runs it. */
async function timeScan({ kubeconfigs }: Sandbox) {
  const start = performance.now();
  const child = startCli(['scan', '--kubeconfig', kubeconfigs.bareHub], TELL_PEAK);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const seconds = (performance.now() - start) / 1000;
  assert.equal(status, 0, `the scan was not complete:\n${stderr}${stdout.slice(0, 2000)}`);
  const { scan, totals } = reportSchema.parse(JSON.parse(stdout));
  assert.ok((scan?.objects ?? 0) >= NAMESPACES * OBJECTS_EACH);
  assert.equal(totals.stranded, ABANDONED * OBJECTS_EACH);
  return { seconds, megabytes: peakIn(stderr) };
}

/** One `kubectl get -A` of every kind, as its default table. Its output is thrown away. */
async function timeKubectl({ kubeconfigs, directory }: Sandbox): Promise<number> {
  const common = ['--kubeconfig', kubeconfigs.bareHub, '--cache-dir', join(directory, 'kubectl')];
  const { stdout } = await promisify(execFile)('kubectl', [...common, 'api-resources', '--verbs=list', '-o', 'name']);
  return secondsOf(async () => {
    const kinds = stdout.trim().replaceAll('\n', ',');
    const [status] = await once(spawn('kubectl', [...common, 'get', '-A', kinds], { stdio: 'ignore' }), 'close');
    assert.equal(status, 0, 'kubectl failed');
  });
}

/** 50,000 objects of Argo CD and Helm, of which 500 were left behind. */
export async function* scan(): AsyncGenerator<Figure> {
  const sandbox = await startSandbox({ controllers: false });
  try {
    await plant(sandbox);
    const pairs = await rounds(3, async () => ({ ...(await timeScan(sandbox)), kubectl: await timeKubectl(sandbox) }));
    const [seconds, kubectl] = [median(pairs.map((pair) => pair.seconds)), median(pairs.map((pair) => pair.kubectl))];
    yield figure('kubectl get -A of every kind, 50,000 objects', kubectl, 's');
    yield figure('scan', seconds, 's');
    yield figure('kubectl / scan', kubectl / seconds, 'x', { least: 1 });
    yield figure('Peak memory of scan', Math.max(...pairs.map((pair) => pair.megabytes)), 'MB', { most: 300 });
  } finally {
    await sandbox.close();
  }
}
