import { describe, expect, test } from 'vitest';
import { renderHtml } from '../../../cli/html/page.ts';
import { openStore } from '../../../core/store/open.ts';
import { loadReport } from '../../../core/store/reports.ts';
import { PHONE, useBrowser } from '../../support/browser.ts';
import { lacks } from '../../support/moto.ts';
import { findingOf, READER, reportAt } from './reports.ts';

describe.skipIf(lacks('chromium'))('the report in a browser', () => {
  const show = useBrowser();
  const open = (report, history = [], options = {}) => show(renderHtml(report, history, READER), options);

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
    expect(await texts('.notice b')).toEqual(['Halt', 'Error', 'Silenced']);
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
    expect(await texts('#filters .badge')).toEqual(['lost 1', 'needs-approval 1']);
    expect(await texts('.tiles > *')).toEqual(['1 lost', '1 needs-approval']);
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
    expect(await texts('.notice span')).toEqual([expect.stringContaining('does not say whether it deleted anything')]);
  });

  test('findings are grouped by project, most urgent first, and open to their evidence', async () => {
    const blocked = { action: 'blocked', notes: ['It is kept by example.com/lb.'] };
    const unattributed = { verdict: 'unattributed', action: 'none' };
    const findings = [findingOf(null, unattributed), findingOf('blog'), findingOf('shop'), findingOf('shop', blocked)];
    const { page, texts } = await open(reportAt(0, { findings }));
    expect(await texts('.project h3')).toEqual(['shop', 'blog', 'No project']);
    expect(await texts('.finding .badge')).toEqual(['blocked', 'removed', 'removed', 'unattributed']);

    await page.locator('.finding summary').first().press('Enter');

    await page.getByText('It is kept by example.com/lb.').waitFor();
    expect(await texts('td')).toEqual([
      ...['00:00:00', 'upstream', 'GET /projects/shop', 'absent'],
      ...['Gateway', 'web-of-shop', 'seen on hub, m1'],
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

    await page.getByRole('button', { name: 'held 0' }).click();
    expect(await texts('#findings')).toEqual(['No finding matches.']);

    await page.getByRole('searchbox').clear();
    expect(await texts('.finding .badge')).toEqual(Array(10).fill('held'));

    await page.goto(`${page.url().split('#')[0]}#finding=${findings[9998].key}`);
    await page.locator('.details').waitFor();
    expect(await texts('.finding[open] summary code')).toEqual([findings[9998].key]);
  });

  test('a search, a filter and a finding each have a URL, and a project can be matched exactly', async () => {
    const findings = [findingOf('shop'), findingOf('shop', { action: 'held' }), findingOf('shop-2'), findingOf(null)];
    const { page, texts } = await open(reportAt(0, { findings }));
    const hash = () => page.evaluate(() => location.hash);

    await page.getByRole('searchbox').fill('shop');
    expect(await texts('.project h3')).toEqual(['shop', 'shop-2']);
    await page.getByRole('link', { name: 'shop', exact: true }).click();
    await page.getByRole('button', { name: 'removed 1' }).click();
    await page.locator('.finding summary').click();
    expect(await hash()).toBe(`#q=project:shop&status=removed&finding=${findings[0].key}`);

    await page.reload();
    expect(await page.getByRole('searchbox').inputValue()).toBe('project:shop');
    expect(await texts('[aria-pressed=true]')).toEqual(['removed 1']);
    expect(await texts('.finding[open] summary code')).toEqual([findings[0].key]);
    expect(await page.getByText('Copy a link to this finding').getAttribute('href')).toBe(
      `#finding=${findings[0].key}`,
    );

    await page.getByRole('button', { name: 'Clear filters' }).click();
    expect([await hash(), ...(await texts('#tally'))]).toEqual(['', '4']);

    await page.getByRole('link', { name: '1 held' }).click();
    await page.getByText('1 of 4').waitFor();
    await page.goto(`${page.url().split('#')[0]}#finding=other&status=%E0`);
    await page.getByText('This run has no finding other.').waitFor();
  });

  test('search takes what people type and paste, and no chip moves meanwhile', async () => {
    const findings = [
      findingOf('shop', { hostnames: ['www.shop.example'], action: 'due' }),
      findingOf('shop-2', { hostnames: ['*.blog.example'], action: 'held' }),
      ...Array.from({ length: 20 }, (_, n) => findingOf(`p${n}`)),
    ];
    const { page, texts } = await open(reportAt(0, { findings }));
    const places = () =>
      page.locator('#filters button').evaluateAll((all) => all.map((chip) => chip.getBoundingClientRect().toJSON()));
    await page.locator('#filters').evaluate((filters) => filters.scrollIntoView());
    const before = await places();

    for (const [query, project] of Object.entries({
      'project: shop': 'shop',
      'Project="shop"': 'shop',
      '"web-of-shop-2"': 'shop-2',
      '“web-of-p19”,': 'p19',
      'https://www.shop.example:443/cart?p1=1': 'shop',
      'www.shop.example/cart': 'shop',
      'https://news.blog.example/': 'shop-2',
      [`https://hub.example/apis/a/v1/namespaces/${findings[3].namespace}/gateways/web-of-p1`]: 'p1',
      [`file:///report.html#finding=${findings[4].key}`]: 'p2',
    })) {
      await page.getByRole('searchbox').fill(query);
      expect(await texts('.project h3'), query).toEqual([project]);
    }
    await page.getByRole('button', { name: 'held 0' }).click();

    expect(await places()).toEqual(before);
  });

  test('a link says that it was copied, and opens in focus, under its project and any filter', async () => {
    const findings = Array.from({ length: 40 }, () => findingOf('shop'));
    const { key } = findings[25];
    const { page, texts } = await open(reportAt(0, { findings }), [], {
      ...PHONE,
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    const follow = async (fragment) => {
      await page.goto(`${page.url().split('#')[0]}#${fragment}`);
      await page.reload();
    };
    const isInView = (selector) =>
      page.locator(selector).evaluate((element) => {
        const { x, y, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 24, y + height / 2));
      });

    await follow(`status=removed&finding=${key}`);
    await page.locator('.finding[open] summary:focus').waitFor();
    expect(await Promise.all(['#filtered', 'h3', '.finding[open] .badge'].map(isInView))).toEqual([true, true, true]);
    await page.getByText('Copy a link').tap();
    await page.getByText('Copied.').waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(new RegExp(`html#finding=${key}$`));

    await follow('status=blocked');
    expect(await texts('[aria-pressed=true], #filtered span')).toEqual(['blocked 0', 'Only blocked']);
    await follow(`status=blocked&finding=${key}`);
    await page.locator('.finding[open]').waitFor();
  });

  test('a finding shows what a reviewer needs, and who approved it', async () => {
    const finding = findingOf('shop', {
      action: 'due',
      createdAt: '2027-01-05T00:00:00.000Z',
      hostnames: ['a', 'b', 'c', 'd'].map((name) => `${name}.example.com`),
      hostnamesUnread: ['Ingress'],
      blockingFinalizers: ['example.com/lb'],
      approved: true,
      approval: { by: 'ops', at: '2027-01-14T00:00:00.000Z', reason: 'CHG-7' },
    });
    const { page, texts } = await open(reportAt(0, { scope: { plan: 'reviewed' }, findings: [finding] }));
    await page.getByRole('searchbox').fill('d.example.com');
    await page.locator('.finding summary').click();

    expect(await texts('.serves')).toEqual(['a.example.com, b.example.com, c.example.com and 1 more']);
    expect((await texts('.details')).join()).toMatch(
      /10d before this run.*Approved by ops at 2027-01-14 00:00:00 UTC \(CHG-7\).*d\.example\.com.*could not be read from: Ingress.*lifts example\.com\/lb/,
    );
    expect(await texts('.notice span')).toEqual([
      'Only what run reviewed found stranded could go.',
      expect.stringMatching(/ops.*CHG-7/),
    ]);
  });

  test("the first release's report opens, and claims no fate that it does not have", async () => {
    const { page, texts } = await open(
      await loadReport(openStore('test/fixtures/store-v1'), '20261225-071108-759733d'),
    );
    await page.locator('.finding summary').first().click();

    expect(await texts('h1')).toEqual(['Removed 2 of 3 stranded units incomplete']);
    expect(new Set(await texts('td[data-label=Fate]'))).toEqual(
      new Set(['seen on hub', 'seen on hub, m1', 'seen on hub/karmada-es-m1']),
    );
  });

  test('the line is what each whole run left, the bars count every removal, and touch and keys read them', async () => {
    const history = [
      reportAt(9, { totals: { stranded: 99 } }),
      reportAt(3, { outcome: 'failed' }),
      reportAt(2, { scope: { networks: [{ namespace: 'a', name: 'b' }] }, totals: { stranded: 1 } }),
      reportAt(1, { scope: { projects: ['shop'] }, totals: { stranded: 2, removed: 2 } }),
      reportAt(0, { outcome: 'incomplete', totals: { stranded: 40 } }),
    ];
    const report = reportAt(4, { totals: { stranded: 24, removed: 4 } });
    const { page, texts } = await open(report, [report, ...history], PHONE);
    const drawn = (shape: string, ...names: string[]) =>
      page.locator(shape).evaluateAll((all, names) => all.map((one) => names.map(one.getAttribute, one)), names);
    const [zero, half, most] = (await drawn('.grid', 'y1')).flat();

    expect(await texts('.tick')).toEqual(['0', '20', '40', '0', '4']);
    expect(Number(zero)).toBeGreaterThan(Number(most));
    expect(await drawn('circle', 'class', 'cx', 'cy')).toEqual([
      ['dot hollow', '10.000%', most],
      ['dot', '90.000%', half],
    ]);
    expect(await drawn('rect.bar', 'class', 'height')).toEqual([
      ['bar pale', '23.0'],
      ['bar', '46.0'],
    ]);

    const figures = async () => (await texts('#readout'))[0].split('\n')[1];
    expect(await figures()).toBe('apply, whole hub, complete: 24 stranded, 4 removed, 20 left');
    const { width } = await page.getByRole('slider').boundingBox();
    await page.getByRole('slider').tap({ position: { x: width * 0.3, y: 60 } });
    expect(await figures()).toBe('apply, shop, complete: 2 stranded, 2 removed');
    await page.getByRole('button', { name: 'Earlier run' }).tap();
    expect(await figures()).toBe('apply, whole hub, incomplete: 40 stranded, 0 removed, 40 left');
    for (const key of ['End', 'ArrowRight', 'ArrowLeft']) await page.getByRole('slider').press(key);
    expect(await figures()).toBe('apply, whole hub, failed');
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
    for (const place of ['header', '.notice', '#readout', 'h3', '.finding code', '.details p:not(:has(a))', 'table']) {
      expect((await texts(place)).filter((each) => !each.includes(shown))).toEqual([]);
    }
  });
});
