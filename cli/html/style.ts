export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #0f1216);
  --card: light-dark(#fff, #181c22);
  --line: light-dark(#e2e5ea, #2b313a);
  --ink: light-dark(#1a1f29, #e6e9ee);
  --quiet: light-dark(#5c6675, #9aa4b2);
  --good: light-dark(#12744a, #4cc38a);
  --caution: light-dark(#955800, #f0b44c);
  --bad: light-dark(#bf2630, #ff8087);
  --calm: light-dark(#2a5bd0, #84a9ff);
  --tone: var(--quiet);
}
.complete, .removed { --tone: var(--good); }
.empty-scope, .halted, .paused, .due, .removing, .needs-approval, .unreviewed, .recovered { --tone: var(--caution); }
.incomplete, .failed, .blocked, .unknown, .recovering, .lost { --tone: var(--bad); }
.stranded, .waiting { --tone: var(--calm); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: auto; padding: 28px 24px 48px; overflow-wrap: anywhere; }
h1, h2, h3, p, dl, dd, ul { margin: 0; padding: 0; }
h1 { margin: 4px 0 6px; font-size: 27px; line-height: 1.25; letter-spacing: -0.01em; }
h2 { font-size: 15px; }
h3 { font-size: 14px; font-weight: 600; }
code, td { font: 12.5px/1.5 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
button, input { font: inherit; color: inherit; }
button, summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--calm); outline-offset: -1px; }
a { color: var(--calm); }
.quiet { color: var(--quiet); font-weight: 400; }
.empty { padding: 28px; color: var(--quiet); text-align: center; }

.badge {
  display: inline-block; padding: 1px 10px; border: 1px solid transparent; border-radius: 99px;
  background: color-mix(in srgb, var(--tone) 12%, transparent); color: var(--tone);
  font-size: 12px; font-weight: 600; letter-spacing: 0; text-align: center; white-space: nowrap;
}
h1 .badge { margin-left: 6px; padding: 4px 12px; font-size: 13px; vertical-align: 5px; }
button.badge:hover { border-color: var(--tone); }
button.badge[aria-pressed=true] { background: var(--tone); color: var(--card); }

.notice {
  display: flex; gap: 12px; margin-top: 10px; padding: 8px 14px; border-left: 3px solid var(--tone); border-radius: 6px;
  background: color-mix(in srgb, var(--tone) 8%, var(--card));
}
.notice b { flex: none; color: var(--tone); }
.fold { margin-top: 8px; }

.card, .tiles > * { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card { margin-top: 16px; overflow: clip; }
.bar-above { display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center; justify-content: space-between; padding: 14px 18px 12px; }
.bar-above h2 span { margin-left: 4px; font-size: 13px; }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(136px, 1fr)); gap: 10px; margin-top: 16px; }
.tiles > * { padding: 10px 14px; color: var(--quiet); text-decoration: none; white-space: nowrap; }
.tiles > a:hover { border-color: var(--tone); }
.tiles b { display: block; color: var(--tone); font-size: 28px; font-weight: 650; line-height: 1.3; }

#next ol { margin: 0; padding: 0 18px 14px; list-style: none; }
#next li + li { margin-top: 10px; }
#next code { display: block; margin-top: 4px; padding: 6px 10px; border-radius: 6px; background: var(--page); user-select: all; }
#terms dl { columns: 340px; column-gap: 28px; padding: 0 18px 14px; font-size: 13px; }
#terms dl div { padding-bottom: 5px; break-inside: avoid; }
#terms dt { display: inline; margin-right: 6px; font-weight: 600; }
#terms dd { display: inline; color: var(--quiet); }

#plot { margin: 0 20px 8px 60px; cursor: crosshair; touch-action: pan-y; user-select: none; }
#plot:focus-visible { outline-offset: 4px; }
.readout { display: flex; align-items: center; border-top: 1px solid var(--line); font-size: 13px; }
.readout p { flex: auto; padding: 6px 0; text-align: center; white-space: pre-line; }
.readout button { flex: none; width: 48px; height: 48px; border: 0; background: none; color: var(--calm); font-size: 22px; }
.readout button[aria-disabled=true] { color: var(--line); cursor: default; }
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--quiet); font-size: 11px; }
svg .panel { fill: var(--ink); font-size: 12px; }
.tick { dominant-baseline: middle; text-anchor: end; }
.time { text-anchor: middle; }
.time.last { text-anchor: end; }
.grid { stroke: var(--line); }
.trend { stroke: var(--calm); stroke-width: 2; stroke-linecap: round; }
.dot { fill: var(--calm); stroke: var(--calm); stroke-width: 1.5; }
.hollow { fill: var(--card); border-radius: 50%; box-shadow: inset 0 0 0 2px var(--calm); }
.bar { fill: var(--good); }
.day .bar { fill: var(--caution); }
.pale { background: var(--good); opacity: 0.4; }
.column { fill: transparent; }
.broken { fill: var(--bad); background: var(--bad); opacity: 0.15; }
.column.selected { fill: var(--quiet); stroke: var(--quiet); opacity: 0.15; }
.broken.selected { fill: var(--bad); opacity: 0.3; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; color: var(--quiet); font-size: 12px; list-style: none; }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; }

#filters { display: flex; flex-wrap: wrap; gap: 6px; padding: 0 18px 10px; }
#filters span { display: inline-block; font-variant-numeric: tabular-nums; text-align: right; }
#filtered { position: sticky; top: 0; z-index: 2; height: 32px; padding: 0 12px 0 18px; align-items: center; background: color-mix(in srgb, var(--calm) 10%, var(--card)); font-size: 13px; }
#filtered:not([hidden]) { display: flex; }
#filtered span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
#findings { --pinned: 0px; }
#filtered:not([hidden]) ~ #findings { --pinned: 32px; }
#search { width: calc(100% - 36px); margin: 0 18px 14px; padding: 8px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--page); }
#clear { flex: none; margin-left: 8px; padding: 6px; border: 0; background: none; color: var(--calm); font-size: 13px; }
#more { width: 100%; padding: 12px; border: 0; border-top: 1px solid var(--line); background: none; color: var(--calm); }
.project { display: grid; grid-template-columns: 170px minmax(0, 1fr); border-top: 1px solid var(--line); }
.project h3 { position: sticky; top: var(--pinned); z-index: 1; align-self: start; padding: 8px 8px 8px 18px; background: var(--card); }
.project h3 a { color: inherit; text-decoration-color: var(--line); text-underline-offset: 3px; }
.finding + .finding { border-top: 1px solid var(--line); }
.finding summary { display: grid; grid-template-columns: 8px 124px 1fr 150px 76px; gap: 2px 12px; align-items: center; padding: 8px 18px 8px 10px; font-size: 13px; scroll-margin-top: calc(var(--pinned) + 60px); }
.finding summary::before { content: ""; width: 6px; height: 6px; border: solid var(--quiet); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
.finding[open] summary::before { rotate: 45deg; }
.finding summary:hover, .finding[open] { background: color-mix(in srgb, var(--page) 70%, transparent); }
.finding small { margin-left: 8px; padding: 0 5px; border: 1px solid var(--line); border-radius: 4px; color: var(--quiet); font: 11px system-ui, sans-serif; white-space: nowrap; }
.finding .serves { display: block; color: var(--quiet); }
.why { grid-column: 3 / -1; color: var(--quiet); }
.doubt { color: var(--ink); }
.doubt b { color: var(--caution); }
.copied { margin-left: 8px; color: var(--good); }
.size { text-align: right; }
.details { padding: 0 18px 14px 30px; font-size: 13px; overflow-x: auto; }
.details p + p { margin-top: 2px; }
table { width: 100%; margin-top: 10px; border-collapse: collapse; }
caption { font-weight: 600; text-align: left; }
th { color: var(--quiet); font-size: 12px; font-weight: 400; text-align: left; white-space: nowrap; }
th, td { padding: 3px 16px 3px 0; vertical-align: top; }
td { min-width: 84px; border-top: 1px solid var(--line); font-size: 12px; }
td:first-child { white-space: nowrap; }
td { white-space: pre-line; }
.figures { padding: 0 18px 12px; overflow-x: auto; }
.figures table { margin: 0; }
.figures td { min-width: 0; font: inherit; font-variant-numeric: tabular-nums; }
.figures td:first-child { width: 22%; font-weight: 600; }
.summary { margin-top: 12px; font-size: 15px; }

@media (max-width: 860px) {
  main { padding: 16px 12px; }
  .project { display: block; }
  .project h3 { padding-bottom: 4px; }
  .why { grid-column: 2 / -1; }
  .finding summary { grid-template-columns: 8px 124px 1fr auto; padding-left: 18px; }
  .finding summary code { grid-area: 2 / 2 / auto / -1; }
  .time:nth-last-of-type(even) { display: none; }
  .time:last-of-type { text-anchor: end; }
}
@media (max-width: 600px) {
  h1 { font-size: 22px; }
  .notice { display: block; }
  .notice b { display: block; }
  #plot { margin-left: 48px; }
  svg .time { display: none; }
  svg :not(.time) + .time, svg .time:last-of-type { display: inline; }
  #search { font-size: 16px; }
  button.badge { padding-block: 6px; }
  .finding summary { grid-template-columns: 8px auto 1fr auto; column-gap: 8px; }
  .details { padding-left: 18px; }
  table, tbody, caption { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 6px 0; border-top: 1px solid var(--line); }
  tr:has(th), td:empty { display: none; }
  td { min-width: 0; padding: 0; border: 0; }
  .details td:nth-child(n + 3), .figures td:first-child { width: 100%; white-space: pre-line; }
  .details td:nth-child(n + 4)::before, .figures td + td::before { content: attr(data-label) " "; color: var(--quiet); }
}
`;
