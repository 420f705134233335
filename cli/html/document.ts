// What both pages are made of.
import { createHash } from 'node:crypto';
import type { NextStep } from '../render/steps.ts';
import { utc } from '../terminal/time.ts';
import { html, Markup } from './markup.ts';
import { STYLE } from './style.ts';

const hashOf = (source: string) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** One page that loads nothing else. */
export function documentOf(title: string, sections: readonly Markup[], scripts: readonly string[]): string {
  const policy = `default-src 'none'; script-src ${scripts.map(hashOf).join(' ')}; style-src ${hashOf(STYLE)}`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
${sections}
</main>
${scripts.map((script) => html`<script type="module">${new Markup(script)}</script>`)}
</body>
</html>
`.source;
}

export const notice = (tone: string, label: string, text: string): Markup =>
  html`<p class="notice ${tone}"><b>${label}</b><span>${text}</span></p>`;

/** A page outlives the moment that its steps speak of, so it names that moment. */
export function nextSection(steps: readonly NextStep[], now: number): Markup {
  if (steps.length === 0) return html``;
  const items = steps.map(
    ([sentence, ...commands]) => html`<li><p>${sentence}</p>${commands.map((each) => html`<code>${each}</code>`)}</li>`,
  );
  return html`<section class="card" id="next">
<div class="bar-above"><h2>What to do next <span class="quiet">as of ${utc(new Date(now).toISOString())}</span></h2></div>
<ol>${items}</ol>
</section>`;
}
