import { expect, test } from 'vitest';
import { needsRecheck } from '../../../core/engine/record/record.ts';
import { newRecord, transition } from '../../../core/engine/record/transition.ts';

const HOUR = 60 * 60 * 1000;
const NOW = Date.parse('2026-06-01T12:00:00Z');

function removedFor(reason) {
  const key = 'apps/ConfigMap/web';
  const sighting = { key, unit: 'tree', convention: 'argocd', namespace: 'apps', clusters: ['hub'] } as const;
  const record = newRecord(key, { ...sighting, roots: { [key]: NOW }, firstSeen: NOW });
  const evidence = [{ server: 'hub', request: 'GET', answer: 'absent', at: new Date(NOW).toISOString() }];
  const verdict = { verdict: 'stranded', reason, evidence, notes: [] };
  return transition(transition(record, { type: 'deleted', at: NOW }), { type: 'removed', verdict, at: NOW });
}

test.for([
  ['source-gone', 'schedule', 23, true],
  ['source-gone', 'schedule', 25, false],
  ['source-gone', 'signal', 1, false],
  ['dropped', 'schedule', 1, false],
])('a unit removed as %s: a run by %s after %i hours asks again: %s', ([reason, trigger, hours, asks]) => {
  expect(needsRecheck(removedFor(reason), { request: { trigger }, startedAt: NOW + hours * HOUR })).toBe(asks);
});
