import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadPlan } from '../../../core/engine/plan/review.ts';
import { listRuns, loadReport, saveReport } from '../../../core/store/reports.ts';
import { expire } from '../../../core/store/retention.ts';
import { newRunId } from '../../../core/store/run-id.ts';
import { MemoryStore } from '../../safety/model/store.ts';

const DAY = 24 * 60 * 60 * 1000;
const small = JSON.parse(readFileSync('test/fixtures/store-v2/reports/20261225-144054-033e369.json', 'utf8'));

/** One removed unit, and 300 that wait. Each has a name and UIDs of its own, as on a real hub. */
function largeReport(day) {
  const findingOf = (action) => {
    const [first] = small.findings;
    const text = JSON.stringify({ ...first, action, begunBy: undefined }).replaceAll(
      first.namespace,
      `ns-${randomUUID()}`,
    );
    const finding = JSON.parse(text);
    return { ...finding, objects: finding.objects.map((object) => ({ ...object, uid: randomUUID() })) };
  };
  const findings = [findingOf('removed'), ...Array.from({ length: 300 }, () => findingOf('waiting'))];
  return { ...small, runId: newRunId(day * DAY), findings };
}

const bytesOf = ({ documents }, { runId }) => documents.get(`reports/${runId}.json`).body.length;

test('a large report is compressed and opens whole, and a small one stays plain JSON', async () => {
  const memory = new MemoryStore();
  const large = largeReport(1);

  for (const report of [small, large]) await saveReport(memory.open(), report);

  expect(await loadReport(memory.open(), large.runId)).toEqual(large);
  expect(bytesOf(memory, large)).toBeLessThan(JSON.stringify(large).length / 6);
  expect(JSON.parse(memory.documents.get(`reports/${small.runId}.json`).body)).toEqual(small);

  await memory.open().put(`reports/${large.runId}.json`, '{"schemaVersion":3,"gzip":"AAAA"}');
  await expect(loadReport(memory.open(), large.runId)).rejects.toThrow(`${large.runId}.json is not valid JSON`);
});

test('past the budget, the oldest reports keep only what their runs did', async () => {
  const memory = new MemoryStore();
  const store = memory.open();
  const reports = [1, 2, 3, 4, 5].map(largeReport);
  await saveReport(store, reports[0]);
  const budget = 2.5 * bytesOf(memory, reports[0]);

  for (const report of reports.slice(1)) await saveReport(store, report, budget);

  const loaded = await Promise.all(reports.map(({ runId }) => loadReport(store, runId)));
  expect(loaded.map(({ omittedFindings }) => omittedFindings)).toEqual([300, 300, 300, undefined, undefined]);
  expect(loaded[0]).toMatchObject({ totals: small.totals, findings: [reports[0].findings[0]] });
  expect(await listRuns(store, 10)).toHaveLength(5);
  await expect(loadPlan({ plan: reports[0].runId }, store)).rejects.toThrow('was shortened');

  await expire(store, 10 * DAY, DAY, { backups: true });
  expect(JSON.parse(memory.documents.get('report-sizes.json').body).bytes).toEqual({});
});
