import { expect, test } from 'vitest';
import { collectedWith, indexByOwner } from '../../../core/engine/units/dependents.ts';

const resource = { group: '', version: 'v1', plural: 'configmaps', kind: 'ConfigMap', namespaced: true };

test('a dependent is found although two members, cloned from one backup, have its owner under one UID', () => {
  const copies = ['m1', 'm2'].map((cluster) => ({ cluster, resource, namespace: 'shop', name: 'web', uid: 'web' }));
  const child = { ...copies[0], name: 'child', uid: 'child', owners: [{ uid: 'web' }] };

  expect(collectedWith(copies, indexByOwner([...copies, child]))).toEqual([child]);
});
