import { expect, test } from 'vitest';
import { sizeOf } from '../../../cli/render/finding.ts';
import { renderRestore } from '../../../cli/render/restore.ts';

const role = { cluster: 'hub', apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'view-shop' };
const namespace = { cluster: 'hub', apiVersion: 'v1', kind: 'Namespace', name: 'shop' };

test("a cluster-scoped object counts toward a finding's size, unless it is a Namespace", () => {
  expect([role, namespace].map((object) => sizeOf({ objects: [object] }))).toEqual([1, 0]);
});

test("restore does not take a cluster-scoped object's name for a namespace", () => {
  const objects = [role, namespace].map((object) => ({ ...object, result: 'created', runId: 'run', unit: 'unit' }));
  const groups = [{ runId: 'run', units: ['unit'], removedAt: '2026-01-01T00:00:00Z' }];

  const text = renderRestore({ mode: 'apply', objects, groups, runs: ['run'], damaged: [], kept: [] }, {}, 0).join(
    '\n',
  );

  expect(text).toContain('  cluster-scoped\n');
  expect(text).toContain('  shop\n');
});
