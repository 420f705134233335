import { describe, expect } from 'vitest';
import { renderHtml } from '../../../cli/html/page.ts';
import { TERMS } from '../../../cli/html/terms.ts';
import { renderReport } from '../../../cli/render/report.ts';
import { updateLedger } from '../../../core/store/ledger.ts';
import { PHONE, useBrowser } from '../../support/browser.ts';
import { runCli } from '../../support/cli.ts';
import { KEEP } from '../../support/faults.ts';
import { lacks } from '../../support/moto.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { sweeperOf } from '../../support/sweeper.ts';

const MEMBERS = { members: { via: 'karmada' } };

describe.skipIf(lacks('chromium'))('the pages of real runs', () => {
  const show = useBrowser();

  test('each says what happened, and what to do next as the terminal does', async ({ world }) => {
    const { factory, hub, karmada } = world;
    const [, gone, served, stuck, kept] = await factory.plantAll(['alive', 'gone', 'served', 'stuck', 'kept']);
    await karmada.propagate(served.all, { members: ['m1'] });
    await hub.patch(stuck.object, { metadata: { finalizers: ['example.com/lb'] } });
    await hub.patch(kept.object, { metadata: KEEP });
    await factory.purgeProject('gone');
    for (const { owner } of [served, stuck, kept]) await factory.deleteOwner(owner);
    const settings = { ...MEMBERS, finalizers: { after: '0s' } };
    const sweeper = sweeperOf(world, settings);
    const config = world.writeConfig(settings);
    const pause = (paused) =>
      sweeper.use(({ store }) => updateLedger(store, (ledger) => Object.assign(ledger, { paused })));
    const broken = await world.proxy('hub');
    broken.intercept({}, () => failure(403));

    const first = await sweeperOf(world, { ...settings, grace: '1h', limits: { maxObjects: 1 } }).plan();
    const halted = await sweeperOf(world, { ...settings, limits: { maxObjects: 1 } }).apply();
    await pause({ by: 'ops', reason: 'Milo is being restored', at: Date.now() });
    const paused = await sweeper.apply();
    await pause(undefined);
    const failed = await sweeperOf(world, { hub: { kubeconfig: broken.kubeconfig } }).apply();
    const mistyped = await sweeper.apply({ projects: ['stuk'] });
    const mixed = await sweeper.apply();
    const after = await sweeper.plan();
    await karmada.reconcile();
    const forced = await sweeper.apply({ projects: ['stuck', 'stuk'], now: true, force: true });

    const reader = { source: { config }, verb: 'sweep', now: Date.now() };
    const { page, texts, load } = await show('', PHONE);
    async function open(report) {
      await load(renderHtml(report, [halted, paused, failed, mistyped, mixed], reader));
      const lines = renderReport(report, reader).map((line) => line.trim());
      expect(await texts('#next li > *')).toEqual(lines.slice(lines.indexOf('Next') + 1));
      for (const summary of await page.locator('.finding summary').all()) await summary.dispatchEvent('click');
      const used = await texts('.badge:not(button), .finding summary .quiet:not(.size), small');
      expect(await texts('#terms dt')).toEqual(expect.arrayContaining([...new Set(used)]));
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
      return [...(await texts('h1')), ...(await texts('.notice b'))];
    }

    expect(await open(first)).toEqual(['Found 4 stranded units, 0 due complete', 'Will halt after the grace']);
    expect(await texts('.serves')).toContain('web.gone.example.com');
    expect((await texts('.details')).join()).toMatch(/Created at .*until a controller lifts example\.com\/lb/);
    expect(await open(halted)).toEqual(['Removed 0 of 4 stranded units halted', 'Halt']);
    expect(new Set(await texts('.project:has(.due) table:nth-of-type(2) td[data-label=Fate]'))).toEqual(
      new Set(['still there on hub', 'still there on hub, m1']),
    );
    expect(await open(paused)).toEqual(['Removed 0 of 4 stranded units paused', 'Paused']);
    expect(await open(failed)).toEqual(['The run could not go on failed', 'Deletions', 'Error']);
    expect(await texts('.notice span')).toContain('It deleted nothing.');
    expect(await open(mistyped)).toEqual(['Nothing was found for stuk complete']);
    expect(await texts('.badge.complete')).toEqual([]);
    expect(await open(forced)).toEqual([
      'Removed 1 of 1 stranded unit complete',
      '--now',
      '--force',
      'Check the names',
    ]);

    expect(await open(mixed)).toEqual(['Removed 1 of 4 stranded units, 1 more being removed incomplete', 'Error']);
    expect([mixed.touched, mixed.left, after.left]).toEqual([3, 3, 3]);
    expect((await texts('#readout')).join()).toContain('4 stranded, 1 removed, 3 left');
    expect(await texts('.tiles a')).toEqual(['1 blocked', '1 removing', '1 removed', '1 held']);
    const fates = (project) =>
      page
        .locator('.project', { has: page.getByRole('link', { name: project, exact: true }) })
        .locator('tr:has(td[data-label=Fate])')
        .evaluateAll((rows) => rows.map(({ cells }) => `${cells[0].textContent}: ${cells[2].textContent}`).sort());
    expect(await fates('gone')).toEqual([
      ...['ConfigMap', 'DNSEndpoint', 'Gateway'].map((kind) => `${kind}: deleted on hub`),
      'Namespace: terminating on hub',
    ]);
    expect(await fates('stuck')).toEqual(
      expect.arrayContaining(['DNSEndpoint: deleted on hub', 'Gateway: terminating on hub']),
    );
    expect(await fates('served')).toEqual(
      expect.arrayContaining(['Gateway: deleted on hub\nstill there on m1', 'Work: unconfirmed on hub/karmada-es-m1']),
    );
    expect(await fates('kept')).toContain('Gateway: still there on hub');
    expect([await hub.exists(gone.object), await hub.exists(kept.object)]).toEqual([false, true]);
    expect(await texts('.removing + code')).toEqual([expect.stringContaining(`Gateway/${served.edgeNamespace}/web`)]);
    const sizes = (await texts('.size')).map((size) => `Objects (${Number.parseInt(size, 10)})`);
    expect(await texts('table:nth-of-type(2) caption')).toEqual(sizes);
    expect(await texts('#terms dd')).toEqual(expect.arrayContaining([TERMS.unconfirmed, TERMS.finalizer, TERMS.Work]));

    await page.goto(`${page.url().split('#')[0]}#finding=${gone.edgeNamespace}`);
    await page.reload();
    for (const label of ['Read', 'Answer']) {
      const box = await page.locator(`.finding[open] td[data-label=${label}]`).last().boundingBox();
      expect(box.x + box.width).toBeLessThanOrEqual(PHONE.viewport.width);
      expect(box.y + box.height).toBeLessThanOrEqual(PHONE.viewport.height);
    }

    await sweeper.apply();
    await load((await runCli(['report', '--since', '30d', '-o', 'html', '--config', config])).stdout);
    expect(await texts('h1, .tiles > *')).toEqual(['Found 4 leftovers', '4 found', '3 removed', '0 cleared', '1 left']);
    expect(await texts('#terms dt')).toEqual(expect.arrayContaining(['leftover', 'cleared', 'stay', 'owner-gone']));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  });
});
