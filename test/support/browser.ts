import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { beforeAll, expect, onTestFinished } from 'vitest';

export const PHONE = { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true };

const places = (process.env.PATH ?? '').split(delimiter).map((directory) => join(directory, 'chromium'));

/**
 * Starts Chromium for a suite, and gives a function that opens HTML in it from a file. Every page must also run without
 * an error, a refusal by its own policy, or a request.
 */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: places.find(existsSync),
      args: ['--disable-gpu', '--disable-quic'],
    });
    return () => browser.close();
  });

  return async (html: string, options: BrowserContextOptions = {}) => {
    const directory = mkdtempSync(join(tmpdir(), 'edge-sweeper-page-'));
    const url = pathToFileURL(join(directory, 'report.html'));
    const page = await browser.newPage({ offline: true, ...options });
    const troubles: string[] = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('request', (request) => request.url().startsWith(url.href) || troubles.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      rmSync(directory, { recursive: true });
      expect(troubles).toEqual([]);
    });
    /** Shows another in the same tab, which is much quicker than a new one. */
    const load = async (next: string) => {
      writeFileSync(url, next);
      await page.goto(url.href);
    };
    await load(html);
    return { page, load, texts: (selector: string) => page.locator(selector).allTextContents() };
  };
}
