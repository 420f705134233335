// What inventories and doubts cost on a cluster that Argo CD has filled.
import assert from 'node:assert/strict';
import { type Sandbox, startSandbox } from '../sandbox/index.ts';
import { groupOf, type Manifest } from '../sandbox/objects.ts';
import { configMap, deployment, manifest, mounting } from '../sandbox/workloads.ts';
import { type Figure, figure, median, range, rounds } from './measure.ts';
import { configFor, sweepMeasured } from './sweeper.ts';

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const NAMESPACES = 500;

/** Reads the same marks as `argocd` and asks for the same Applications, but reads no inventory while all are there. */
const BY_MARKS_ALONE = {
  name: 'marks',
  match: { annotations: TRACKING_ID },
  read: { id: { from: `{annotation:${TRACKING_ID}}`, pattern: '(?<application>[^:]+):.*' } },
  source: { on: 'hub', kind: 'Application.argoproj.io', namespace: 'argocd', name: '{id.application}' },
  tenant: '{id.application}',
};

function trackedBy(application: string, object: Manifest): Manifest {
  const { namespace, name } = object.metadata;
  const annotations = {
    [TRACKING_ID]: `${application}:${groupOf(object.apiVersion ?? '')}/${object.kind}:${namespace}/${name}`,
  };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

function applicationOf(name: string, objects: readonly Manifest[]): Manifest {
  const resources = objects.map((object) => {
    const { namespace, name } = object.metadata;
    return {
      group: groupOf(object.apiVersion ?? ''),
      version: 'v1',
      kind: object.kind,
      namespace,
      name,
      status: 'Synced',
    };
  });
  const spec = { destination: { server: 'https://kubernetes.default.svc' } };
  const status = { sync: { status: 'Synced' }, resources };
  return { kind: 'Application', metadata: { name, namespace: 'argocd' }, spec, status };
}

/** The Application `extras` has one of these in every namespace, so its loss has users sought all over the cluster. */
const extraOf = (index: number) => configMap(`team-${index}/extra`);

/** Each namespace gets 100 objects, of which a fifth are Deployments that mount a ConfigMap. */
async function plant({ hub }: Sandbox, from: number, to: number): Promise<void> {
  for (const index of range(from, to)) {
    const namespace = `team-${index}`;
    const objects = range(1, 100).map((each) =>
      each <= 20
        ? deployment(`${namespace}/part-${each}`, mounting(`part-${each + 20}`))
        : configMap(`${namespace}/part-${each}`),
    );
    await hub.create(manifest(`Namespace ${namespace}`));
    await hub.createAll([
      ...objects.map((object) => trackedBy(namespace, object)),
      trackedBy('extras', extraOf(index)),
      applicationOf(namespace, objects),
    ]);
  }
}

async function measure(sandbox: Sandbox, convention: object | string, stranded: number) {
  const config = configFor(sandbox, { upstream: null, conventions: [convention] });
  const { report, seconds, megabytes } = await sweepMeasured(config);
  assert.deepEqual([report.findings.length, report.totals.stranded], [stranded, stranded]);
  assert.ok(report.findings.every(({ doubts }) => !doubts));
  return { seconds, megabytes };
}

const medianSeconds = (runs: readonly { seconds: number }[]) => median(runs.map(({ seconds }) => seconds));

export async function* shared(): AsyncGenerator<Figure> {
  const sandbox = await startSandbox({ controllers: false });
  const { hub } = sandbox;
  try {
    await hub.installKinds({ group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' });
    await hub.create(manifest('Namespace argocd'));
    await plant(sandbox, 0, NAMESPACES / 10);
    const few = await rounds(3, () => measure(sandbox, 'argocd', NAMESPACES / 10));
    await plant(sandbox, NAMESPACES / 10, NAMESPACES);
    const many = await rounds(3, () => measure(sandbox, 'argocd', NAMESPACES));
    yield figure('50,000 objects with 500 candidates', medianSeconds(many), 's');
    yield figure('Peak memory', Math.max(...many.map(({ megabytes }) => megabytes)), 'MB', { most: 300 });
    yield figure('Time, 5,000 to 50,000 objects', medianSeconds(many) / medianSeconds(few), 'x', { most: 12 });

    await hub.create(applicationOf('extras', range(0, NAMESPACES).map(extraOf)));
    const pairs = await rounds(3, async () => ({
      byMarks: (await measure(sandbox, BY_MARKS_ALONE, 0)).seconds,
      seconds: (await measure(sandbox, 'argocd', 0)).seconds,
    }));
    const ratio = median(pairs.map(({ seconds, byMarks }) => seconds / byMarks));
    yield figure('50,000 objects with nothing stranded', medianSeconds(pairs), 's');
    yield figure('With inventories / by marks alone', ratio, 'x', { most: 1.2 });
  } finally {
    await sandbox.close();
  }
}
