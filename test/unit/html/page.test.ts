import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { renderHtml } from '../../../cli/html/page.ts';
import { lacks } from '../../support/moto.ts';
import { findingOf, reportAt } from './reports.ts';

const places = (process.env.PATH ?? '').split(delimiter).map((directory) => join(directory, 'chromium'));

describe.skipIf(lacks('chromium'))('the report in a browser', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: places.find(existsSync) });
    return () => browser.close();
  });

  /** Every page must also run without an error, a refusal by its own policy, or a request. */
  async function open(report, history = []) {
    const page = await browser.newPage({ offline: true });
    const troubles: string[] = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('request', (request) => troubles.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(troubles).toEqual([]);
    });
    await page.setContent(renderHtml(report, history));
    return { page, texts: (selector: string) => page.locator(selector).allTextContents() };
  }

  test('it leads with the outcome, and with why the run halted or fell short', async () => {
    const error = { cause: 'upstream', message: 'upstream: cannot list namespaces (503)' };
    const { texts } = await open(
      reportAt(0, {
        outcome: 'halted',
        totals: { stranded: 1200, due: 1200 },
        halts: [{ limit: 'maxNamespaces', message: 'Due namespaces: 1200.' }],
        errors: [{ cause: 'member', message: 'm2 is down', silenced: true }, error, { ...error, project: 'shop' }],
      }),
    );

    expect(await texts('h1')).toEqual(['Removed 0 of 1,200 stranded units halted']);
    expect(await texts('.notice span')).toEqual(['Due namespaces: 1200.', `${error.message} (2 times)`, 'm2 is down']);
    expect(await texts('.notice b')).toEqual(['Halted', 'Error', 'Silenced']);
    expect((await texts('header')).join()).toContain('Members were not checked');
  });

  test('it leads with a wrong deletion, and tells a need for approval from a grace', async () => {
    const asks = {
      action: 'waiting',
      dueAt: '2027-01-10T12:30:00.000Z',
      needsApproval: 'It was replaced.',
      convention: 'datum',
    };
    const findings = [
      { ...findingOf('blog'), ...asks },
      { ...findingOf('shop'), verdict: 'live', action: 'failed', recovery: 'lost' },
    ];
    const { page, texts } = await open(
      reportAt(0, { outcome: 'incomplete', totals: { waiting: 1, failed: 1 }, findings }),
    );

    expect(await texts('h1')).toEqual(['Wrongly deleted: 1 unit incomplete']);
    expect(await texts('#filters button')).toEqual(['lost 1', 'needs-approval 1']);
    expect(await texts('.tiles dt')).not.toContain('waiting');
    await page.locator('.finding summary').last().click();
    await page.locator('.details').last().waitFor();
    const details = (await texts('.details')).join();
    expect(details).toMatch(/Convention: datum.*approve --unit.*It was replaced\./);
    expect(details).not.toContain('Due at');
  });

  test('a failed run shows no counts, which would read as a clean hub', async () => {
    const { texts } = await open(reportAt(0, { outcome: 'failed' }));

    expect(await texts('h1')).toEqual(['The run could not go on failed']);
    expect(await texts('.tiles')).toEqual([]);
  });

  test('findings are grouped by project, most urgent first, and open to their evidence', async () => {
    const blocked = { action: 'blocked', notes: ['It is held by example.com/held.'] };
    const unattributed = { verdict: 'unattributed', action: 'none' };
    const findings = [findingOf(null, unattributed), findingOf('blog'), findingOf('shop'), findingOf('shop', blocked)];
    const { page, texts } = await open(reportAt(0, { findings }));
    expect(await texts('.project h3')).toEqual(['shop', 'blog', 'No project']);
    expect(await texts('.finding .badge')).toEqual(['blocked', 'removed', 'removed', 'unattributed']);

    await page.locator('.finding summary').first().press('Enter');

    await page.getByText('It is held by example.com/held.').waitFor();
    expect(await texts('td')).toEqual([
      ...['00:00:00', 'upstream', 'GET /projects/shop', 'absent'],
      ...['Gateway', 'web-of-shop', 'hub, m1'],
    ]);
  });

  test('of 10,000 findings one page is built, and search and filters reach them all', async () => {
    const findings = Array.from({ length: 10_000 }, (_, n) => findingOf(`p${n}`, n % 1000 ? {} : { action: 'held' }));
    const { page, texts } = await open(reportAt(0, { findings }));
    expect(await page.locator('*').count()).toBeLessThan(2000);

    await page.getByRole('button', { name: 'Show more (9,900 left)' }).click();
    expect(await texts('.finding')).toHaveLength(200);

    await page.getByRole('searchbox').fill('gateway WEB-OF-P9999');
    expect(await texts('.project h3')).toEqual(['p9999']);
    expect(await texts('#tally')).toEqual(['1 of 10,000']);

    await page.getByRole('searchbox').fill('Gateway/web-of-p9998');
    expect(await texts('.project h3')).toEqual(['p9998']);

    await page.getByRole('button', { name: 'held 10' }).click();
    expect(await texts('#findings')).toEqual(['No finding matches.']);

    await page.getByRole('searchbox').clear();
    expect(await texts('.finding .badge')).toEqual(Array(10).fill('held'));
  });

  test('the stranded line leaves out scoped and failed runs, and the bars count every removal', async () => {
    const history = [
      reportAt(9, { totals: { stranded: 99 } }),
      reportAt(3, { outcome: 'failed' }),
      reportAt(2, { scope: { networks: [{ namespace: 'a', name: 'b' }] }, totals: { stranded: 1 } }),
      reportAt(1, { scope: { projects: ['shop'] }, totals: { stranded: 2, removed: 2 } }),
      reportAt(0, { outcome: 'incomplete', totals: { stranded: 40 } }),
    ];
    const report = reportAt(4, { totals: { stranded: 20, removed: 4 } });
    const { page, texts } = await open(report, [report, ...history]);
    const drawn = (shape: string, ...names: string[]) =>
      page.locator(shape).evaluateAll((all, names) => all.map((one) => names.map(one.getAttribute, one)), names);
    const [zero, half, most] = (await drawn('.grid', 'y1')).flat();

    expect(await texts('.tick')).toEqual(['0', '20', '40', '0', '4']);
    expect(Number(zero)).toBeGreaterThan(Number(most));
    expect(await drawn('circle', 'class', 'cx', 'cy')).toEqual([
      ['dot partial', '10.000%', most],
      ['dot', '90.000%', half],
    ]);
    expect(await drawn('rect.bar', 'class', 'height')).toEqual([
      ['bar scoped', '23.0'],
      ['bar', '46.0'],
    ]);
    expect((await texts('svg title'))[1]).toContain('apply, shop, complete: 2 stranded, 2 removed');
  });

  test('text from a cluster stays text, wherever it is shown', async () => {
    const text = `</script></title><!--<script>"'><mark>&amp; $& \u202e`;
    const shown = text.replace('\u202e', '\\u202e');
    const finding = findingOf(text, { key: text, namespace: text, rule: text, notes: [text] });
    const fields = { startedBy: text, scope: { projects: [text] }, members: [text] };
    const report = reportAt(1, {
      ...fields,
      halts: [{ limit: 'witness', message: text }],
      paused: { by: text, reason: text, at: '2027-01-15T00:00:00Z' },
      errors: [{ cause: 'hub', message: text }],
      findings: [finding],
    });
    const { page, texts } = await open({ ...report, runId: `x${text}` }, [reportAt(0, fields)]);
    await page.locator('.finding summary').click();
    await page.locator('.details').waitFor();

    expect(await page.locator('mark').count()).toBe(0);
    expect(await page.title()).toContain(shown);
    for (const place of ['header', '.notice', 'svg title', 'h3', '.finding code', '.details p', 'table']) {
      expect((await texts(place)).filter((each) => !each.includes(shown))).toEqual([]);
    }
  });
});
