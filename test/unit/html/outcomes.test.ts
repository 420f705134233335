import { describe, expect, test } from 'vitest';
import { failuresOn } from '../../../cli/fail-on.ts';
import { renderLeaksHtml } from '../../../cli/html/leaks.ts';
import { renderHtml } from '../../../cli/html/page.ts';
import { renderRuns } from '../../../cli/render/runs.ts';
import { leftAndClosing } from '../../../core/model/left.ts';
import { summarizeLeaks } from '../../../core/operations/leaks.ts';
import { recordLeaks } from '../../../core/store/leaks.ts';
import { MemoryStore } from '../../safety/model/store.ts';
import { PHONE, useBrowser } from '../../support/browser.ts';
import { lacks } from '../../support/moto.ts';
import { applicationFinding, findingOf, READER, reportAt } from './reports.ts';

const DAY = 86_400_000;
const AT = '2027-01-15T00:00:00Z';

describe.skipIf(lacks('chromium'))('what a page says of its run', () => {
  const show = useBrowser();
  const pageOf = (fields, history = []) => renderHtml(reportAt(9, fields), history, READER);

  test('a failed, halted or paused run and a wrong deletion each show in the tab, the headline and the next step', async () => {
    const { page, texts, load } = await show('', PHONE);
    const due = { totals: { stranded: 1, due: 1 }, findings: [findingOf('shop', { action: 'due' })] };
    const wrong = findingOf('shop', {
      verdict: 'live',
      reason: 'exists',
      action: 'failed',
      recovery: 'recovering',
      pageOwed: true,
    });
    async function read(fields) {
      await load(pageOf(fields));
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
      const command = (await texts('#next code'))[0].split(' ')[1];
      return [(await page.title()).replace(/ \d{8}\S+,| · .*/g, ''), ...(await texts('.notice b')), command];
    }

    expect(await read({ ...due, mode: 'plan' })).toEqual(['Plan complete: Found 1 stranded unit, 1 due', 'sweep']);
    expect(await read({ outcome: 'failed', touched: 2, errors: [{ cause: 'hub', message: 'hub: 503' }] })).toEqual([
      'Apply failed: The run could not go on',
      'Deletions',
      'Error',
      'doctor',
    ]);
    expect(await texts('.notice span')).toEqual(['It had begun to remove 2 units.', 'hub: 503']);
    expect(await read({ ...due, outcome: 'halted', halts: [{ limit: 'maxObjects', message: 'Too many.' }] })).toEqual([
      'Apply halted: Removed 0 of 1 stranded unit',
      'Halt',
      'approve',
    ]);
    expect(await read({ ...due, outcome: 'paused', paused: { by: 'ann', at: AT, reason: 'restoring' } })).toEqual([
      'Apply paused: Removed 0 of 1 stranded unit',
      'Paused',
      'resume',
    ]);
    expect(await texts('.notice span')).toEqual(['By ann at 2027-01-15 00:00:00 UTC: restoring']);
    expect(await read({ outcome: 'incomplete', totals: { live: 1, failed: 1 }, findings: [wrong] })).toEqual([
      'Apply incomplete: Wrongly deleted: 1 unit',
      'Wrong deletion',
      'Nobody was paged',
      'explain',
    ]);
  });

  test('a namespace that is still closing is not counted again, by a plan or by an apply', async () => {
    const runOf = (mode, ...units) => {
      const findings = units.map(([action, wasRemoved]) => findingOf('shop', { action, wasRemoved }));
      const having = (name) => findings.filter(({ action }) => action === name).length;
      const totals = {
        stranded: findings.length,
        due: having('due'),
        removing: having('removing'),
        removed: having('removed'),
      };
      return { mode, findings, totals, ...leftAndClosing(findings) };
    };
    const history = [reportAt(0, runOf('apply', ['removed'], ['removed']))];
    const { texts, load } = await show(pageOf(runOf('plan', ['removing', true], ['removing', true], ['due']), history));

    expect(await texts('h1, .notice b')).toEqual(['Found 1 stranded unit, 1 due complete', 'Closing']);
    expect((await texts('#readout')).join()).toContain('1 stranded, 0 removed, 1 left');

    await load(pageOf(runOf('apply', ['removed', true], ['removing', true], ['removed']), history));
    expect(await texts('h1')).toEqual(['Removed 1 of 1 stranded unit complete']);
    expect((await texts('#readout')).join()).toContain('1 stranded, 1 removed, 0 left');

    const closing = reportAt(9, runOf('apply', ['removed', true], ['removing', true], ['removed']));
    expect(renderRuns([closing], READER)[1]).toMatch(/complete\S* +1 +1 \(1 removing\)/);
    expect(failuresOn(['stranded'], closing)).toEqual([]);
  });

  test("an Argo CD user reads why, and every doubt, without a word of Datum's", async () => {
    const doubts = ['Deployment apps/web mounts it.', 'Pod apps/a mounts it.', 'Pod apps/b mounts it.'];
    const findings = [
      applicationFinding('shop', { doubts: doubts.map((message) => ({ cause: 'in-use', message })) }),
      applicationFinding('blog', { reason: 'dropped' }),
    ];
    const run = {
      mode: 'plan',
      conventions: ['argocd'],
      totals: { projects: 2, stranded: 2, waiting: 2, live: 3 },
      findings,
    };
    const { page, texts, load } = await show(pageOf(run, [reportAt(0, run)]));

    expect(await texts('h3')).toEqual(['Application argocd/shop', 'Application argocd/blog']);
    expect(await texts('summary .why p')).toEqual([
      'Application argocd/shop no longer exists.',
      ...doubts.slice(0, 2).map((doubt) => `Doubt: ${doubt}`),
      'Application argocd/blog exists, but no longer wants it.',
    ]);
    await page.locator('summary').first().click();
    expect(await texts('.details .doubt')).toEqual([`Doubt: ${doubts[2]}`]);
    expect(await page.locator('body').innerText()).not.toMatch(/project|upstream|edge namespace|\bhub\b|member/i);
    await page.getByRole('link', { name: 'Application argocd/blog' }).click();
    await page.getByText('Only matching source:argocd/blog').waitFor();
    expect(await texts('h3')).toEqual(['Application argocd/blog']);

    const namespaces = [{ name: 'old', state: 'stuck', objects: { Pod: 2 } }];
    await load('');
    await load(pageOf({ ...run, scan: { context: 'staging', objects: 9, systems: [], namespaces } }));
    expect(await page.title()).toMatch(
      /^Scan of staging, complete: Found 1 object left behind, 1 object dropped, 1 stuck/,
    );
    expect(await texts('.notice span')).toEqual(['Namespace old cannot finish terminating, and holds 2 objects.']);
  });

  test('the page of a period shows its trend day by day, and names what leaks most', async () => {
    const store = new MemoryStore().open();
    const start = Date.parse(AT);
    for (const day of [0, 1, 2, 3, 5, 6]) {
      const firstSeen = start + (day + 0.5) * DAY;
      const leftovers = Array.from({ length: day }, (_, index) => ({
        ...{ id: `${day}-${index}`, key: 'ns', project: 'shop', convention: 'datum', firstSeen },
        ...(index === 0 ? { reason: 'project-gone', kinds: ['Secret'] } : { reason: 'owner-gone', kinds: ['Gateway'] }),
        end: index > 0 ? { at: firstSeen + 1000, how: 'removed' } : undefined,
      }));
      await recordLeaks(store, reportAt(day * 96 + 48), leftovers, async () => []);
    }
    const until = start + 6.6 * DAY;
    const leaks = await summarizeLeaks(store, { since: start, until }, until);
    const { page, texts } = await show(renderLeaksHtml(leaks, READER), PHONE);

    expect(await texts('h1')).toEqual(['Found 17 leftovers worsening']);
    expect((await texts('.summary')).join()).toContain(
      'The kind that leaks most is Gateway, in 12 of 17. The reason that leaks most is owner-gone, in 12 of 17.',
    );
    expect([await page.locator('rect.bar').count(), await page.locator('.column.broken').count()]).toEqual([5, 1]);
    expect(await texts('#readout')).toEqual(['2027-01-21, 1 run\n6 found, 5 removed, 0 cleared, 5 left']);
    for (const _ of [1, 2]) await page.getByRole('button', { name: 'Earlier day' }).tap();
    expect(await texts('#readout')).toEqual(['2027-01-19, 0 runs\n0 found, 0 removed, 0 cleared']);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  });
});
