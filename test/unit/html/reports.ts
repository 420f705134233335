import { reportSchema } from '../../../core/model/report.ts';
import { runIdPrefix } from '../../../core/store/run-id.ts';

const START = Date.parse('2027-01-15T00:00:00Z');
const NO_UNITS = Object.fromEntries(Object.keys(reportSchema.shape.totals.shape).map((name) => [name, 0]));

export const READER = { source: { stack: 'Edge' }, verb: 'sweep', now: START };

/** A valid report of the run that started `turn` quarters of an hour into the day. */
export function reportAt(turn: number, { totals = {}, ...fields } = {}) {
  const time = START + turn * 900_000;
  return reportSchema.parse({
    schemaVersion: 1,
    runId: `${runIdPrefix(time)}abcd`,
    mode: 'apply',
    outcome: 'complete',
    trigger: 'schedule',
    startedBy: 'schedule',
    startedAt: new Date(time).toISOString(),
    finishedAt: new Date(time + 2000).toISOString(),
    scope: {},
    totals: { ...NO_UNITS, ...totals },
    members: null,
    halts: [],
    errors: [],
    findings: [],
    ...fields,
  });
}

export function findingOf(project: string | null, fields = {}) {
  const namespace = `ns-${crypto.randomUUID()}`;
  const at = new Date(START).toISOString();
  return {
    key: namespace,
    unit: 'namespace',
    project,
    namespace,
    objects: ['hub', 'm1'].map((cluster) => ({
      cluster,
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'Gateway',
      namespace,
      name: `web-of-${project}`,
      uid: crypto.randomUUID(),
    })),
    verdict: 'stranded',
    reason: 'project-gone',
    evidence: [{ server: 'upstream', request: `GET /projects/${project}`, answer: 'absent', at }],
    firstSeen: at,
    action: 'removed',
    notes: [],
    ...fields,
  };
}

/** A ConfigMap that the Argo CD Application `argocd/<name>` left behind. */
export function applicationFinding(name: string, fields = {}) {
  const request = `GET /apis/argoproj.io/v1alpha1/namespaces/argocd/applications/${name}`;
  return findingOf(`argocd.${name}`, {
    ...{ key: `apps/ConfigMap/${name}`, unit: 'tree', namespace: 'apps', convention: 'argocd', reason: 'source-gone' },
    source: { kind: 'Application', namespace: 'argocd', name },
    objects: [
      { cluster: 'hub', apiVersion: 'v1', kind: 'ConfigMap', namespace: 'apps', name, uid: name, fate: 'present' },
    ],
    evidence: [{ server: 'hub', request, answer: 'absent', at: new Date(START).toISOString() }],
    action: 'waiting',
    needsApproval: 'Its convention needs approval.',
    ...fields,
  });
}
