import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { parseAddress } from '../../../cli/monitoring/address.ts';
import { Exporter } from '../../../cli/monitoring/exporter.ts';
import { Digest } from '../../../core/alerting/digest.ts';
import { finding, findings, NOON, reportOf } from '../../support/aws/reports.ts';

const MINUTE = 60_000;
const FAILED = { outcome: 'failed', errors: [{ cause: 'hub', message: 'hub: cannot be reached' }] };
const wrong = (project, recovery) => finding(project, { verdict: 'live', action: 'failed', recovery });

let runs = 0;
function full(fields = {}) {
  const now = new Date().toISOString();
  return reportOf({ trigger: 'resync', runId: `run-${++runs}`, startedAt: now, finishedAt: now, ...fields });
}
const signal = (fields = {}) => full({ trigger: 'signal', scope: { projects: ['shop'] }, ...fields });

beforeEach(() => void vi.useFakeTimers({ now: new Date(NOON) }));
afterEach(() => void vi.useRealTimers());

describe("a watcher's notices", () => {
  function start() {
    const receiver = { isUp: true, notices: [] };
    const digest = new Digest({ name: 'prod', command: (words) => `edge-sweeper ${words}` }, async (notice) => {
      if (receiver.isUp) receiver.notices.push(notice);
      return receiver.isUp ? { taken: 1, failures: [] } : { taken: 0, failures: ['down'] };
    });
    const add = (report, then = 1000) => digest.add(report) ?? vi.advanceTimersByTimeAsync(then);
    const subjects = () => receiver.notices.map(({ subject }) => /: (.*) \(prod\)/.exec(subject)[1]);
    return { digest, receiver, add, subjects };
  }

  test('200 runs within five minutes make two, which lose no unit and count none twice', async () => {
    const { add, subjects, receiver } = start();

    for (const unit of findings(100, { action: 'waiting', new: true })) await add(signal({ findings: [unit] }));
    for (const unit of findings(100, { action: 'removed' }).slice(0, 99)) await add(signal({ findings: [unit] }));
    const unapproved = signal({ findings: [finding('blog', { action: 'waiting', new: true, needsApproval: 'Why.' })] });
    await add(unapproved);
    await add(full(), 10 * MINUTE);

    expect(subjects()).toEqual(['1 newly stranded', '99 removed, 1 to approve, 1 newly stranded']);
    const { message } = receiver.notices[1];
    expect(message).toContain('This covers 199 runs.');
    expect(message).toContain(`approve ${unapproved.runId} --unit KEY`);
    expect(message).not.toMatch(/restore run-/);
  });

  test('a wrong deletion waits for no other news, and a second one is told while the first is open', async () => {
    const { add, subjects, receiver } = start();
    const [first, second] = [wrong('shop', 'lost'), wrong('blog', 'recovering')];
    await add(full({ findings: [finding('old', { action: 'removed' })] }));

    await add(signal({ findings: [first] }), 10_000);
    await add(full({ findings: [first] }), 10 * MINUTE);
    await add(full({ findings: [first, second] }), 10_000);
    await add(full({ findings: [first, { ...second, recovery: 'recovered' }] }), 10_000);

    expect(subjects()).toEqual(['1 removed', '1 wrongly deleted', '1 wrongly deleted', '1 wrongly deleted']);
    expect(receiver.notices.slice(1).map(({ message }) => /ns-of-\w+\s+\w+/.exec(message)[0].split(/\s+/))).toEqual([
      ['ns-of-shop', 'lost'],
      ['ns-of-blog', 'recovering'],
      ['ns-of-blog', 'recovered'],
    ]);
  });

  test('what is not back is told again each hour, and what is back never', async () => {
    const { add, subjects } = start();
    const units = [wrong('shop', 'lost'), wrong('blog', 'recovered')];

    for (let sweep = 0; sweep < 9; sweep++) await add(full({ findings: units }), 15 * MINUTE);

    expect(subjects()).toEqual(['2 wrongly deleted', '1 wrongly deleted', '1 wrongly deleted']);
  });

  test('what no receiver took is sent later, and is not told until then', async () => {
    const { add, subjects, receiver, digest } = start();
    const unit = wrong('shop', 'recovered');
    receiver.isUp = false;
    await add(full({ findings: [unit, finding('old', { action: 'removed' })] }), 20 * MINUTE);
    expect(digest.hasTold(unit)).toBe(false);

    receiver.isUp = true;
    await add(full({ findings: [unit] }), 20 * MINUTE);

    expect(subjects()).toEqual(['1 wrongly deleted, 1 removed']);
    expect(digest.hasTold(unit)).toBe(true);
  });

  test('failing is told once three of six full sweeps have failed, once, and so is its end', async () => {
    const { add, subjects, receiver } = start();

    for (const fields of [FAILED, {}, {}, {}, {}, FAILED, FAILED, {}]) await add(full(fields));
    expect(subjects()).toEqual([]);
    for (const report of [full(FAILED), signal(), full(FAILED), full(), full()]) await add(report);
    expect(subjects()).toEqual(['sweeps failing']);
    for (const fields of [{}, {}, {}]) await add(full(fields));

    expect(subjects()).toEqual(['sweeps failing', 'sweeps work again']);
    expect(receiver.notices[0].message).toContain('hub: cannot be reached');
  });
});

describe("a watcher's metrics", () => {
  async function samples(exporter) {
    const lines = [...(await exporter.scrape()).matchAll(/^edge_sweeper_(\S+) (\S+)$/gm)];
    return Object.fromEntries(lines.map(([, name, value]) => [name, Number(value)]));
  }

  test('a gauge is absent until a full sweep measures it, and stands through signals and failures', async () => {
    const exporter = new Exporter();
    expect(await samples(exporter)).not.toHaveProperty('stranded_units');

    exporter.add(full({ findings: findings(300) }));
    exporter.add(signal({ findings: findings(2, { action: 'removed' }) }));
    vi.advanceTimersByTime(MINUTE);
    exporter.add(full(FAILED));

    expect(await samples(exporter)).toMatchObject({
      stranded_units: 300,
      removed_units_total: 2,
      sweeps_total: 2,
      failed_sweeps_total: 1,
      failing: 1,
      last_full_sweep_timestamp_seconds: Date.parse(NOON) / 1000 + 60,
    });
    expect(await exporter.scrape()).not.toContain('{');
  });

  test('any failed sweep makes it unready, and only a full one ready', () => {
    const exporter = new Exporter();
    const isReadyAfter = (report) => exporter.add(report) ?? exporter.whyUnready === undefined;

    const history = [signal(), full(), signal(FAILED), signal(), full(FAILED), full({ outcome: 'halted' })];

    expect(history.map(isReadyAfter)).toEqual([false, true, false, false, false, true]);
  });

  test('a wrong deletion that nobody has scraped is not told, however old it is', async () => {
    const exporter = new Exporter();
    const back = wrong('blog', 'recovered');
    exporter.add(full({ findings: [back] }));
    vi.advanceTimersByTime(60 * MINUTE);

    expect([exporter.hasTold(back), (await samples(exporter)).recoveries]).toEqual([false, 1]);
  });

  test('a wrong deletion that takes the place of a closed one is told apart by its time', async () => {
    const exporter = new Exporter();
    const after = (project) => {
      vi.advanceTimersByTime(MINUTE);
      exporter.add(full({ findings: [wrong(project, 'lost')] }));
      return samples(exporter);
    };
    const seen = [await after('shop'), await after('shop'), await after('blog')];

    expect(seen.map(({ recoveries }) => recoveries)).toEqual([1, 1, 1]);
    expect(seen.map((each) => each.last_recovery_timestamp_seconds - Date.parse(NOON) / 1000)).toEqual([60, 60, 180]);
  });

  test('a wrong deletion that is back counts for 15 minutes, and one that is not until a whole sweep lacks it', async () => {
    const exporter = new Exporter();
    const back = wrong('blog', 'recovered');
    const countAfter = async (minutes, report) => {
      vi.advanceTimersByTime(minutes * MINUTE);
      exporter.add(report);
      return (await samples(exporter)).recoveries;
    };

    expect(await countAfter(0, signal({ findings: [wrong('shop', 'lost'), back] }))).toBe(2);
    expect(await countAfter(14, signal({ findings: [back] }))).toBe(2);
    expect(exporter.hasTold(back)).toBe(false);
    expect(await countAfter(1, full(FAILED))).toBe(1);
    expect(exporter.hasTold(back)).toBe(true);
    expect(await countAfter(1, full({ errors: [{ cause: 'store', message: 'Damaged.' }] }))).toBe(1);
    expect(await countAfter(1, full({ findings: [back] }))).toBe(0);
  });
});

test('--listen needs both a host and a port', () => {
  expect(['localhost:80', '[::1]:9464'].map(parseAddress)).toEqual([
    { host: 'localhost', port: 80 },
    { host: '::1', port: 9464 },
  ]);
  for (const bad of ['9464', ':9464', '::1:9464', 'localhost', 'http://localhost:80']) {
    expect(() => parseAddress(bad)).toThrow('must be HOST:PORT');
  }
  expect(() => parseAddress('localhost:65536')).toThrow('at most 65535');
});
