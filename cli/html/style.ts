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
.halted, .paused, .due, .removing, .needs-approval, .recovered { --tone: var(--caution); }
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

.card, .tiles > div { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card { margin-top: 16px; overflow: hidden; }
.bar-above { display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center; justify-content: space-between; padding: 14px 18px 12px; }
.bar-above h2 span { margin-left: 4px; font-size: 13px; }

.tiles { display: flex; flex-wrap: wrap; gap: 16px; margin-top: 16px; }
.tiles > div { flex: auto; padding: 12px 18px; }
.tiles h2 { color: var(--quiet); font-size: 11px; letter-spacing: 0.06em; text-transform: uppercase; }
.tiles dl { display: flex; flex-wrap: wrap; gap: 4px 24px; }
.tiles dl div { display: flex; flex: auto; flex-direction: column-reverse; }
.tiles dd { color: var(--tone); font-size: 28px; font-weight: 650; line-height: 1.3; }
.tiles .live dd { color: var(--ink); }
.tiles dt { color: var(--quiet); }

svg { display: block; width: calc(100% - 80px); margin: 0 20px 12px 60px; overflow: visible; }
svg text { fill: var(--quiet); font-size: 11px; }
svg .panel { fill: var(--ink); font-size: 12px; }
.tick { dominant-baseline: middle; text-anchor: end; }
.time { text-anchor: middle; }
.time.last { text-anchor: end; }
.grid { stroke: var(--line); }
.trend { stroke: var(--calm); stroke-width: 2; stroke-linecap: round; }
.dot { fill: var(--calm); stroke: var(--calm); stroke-width: 1.5; }
.dot.partial { fill: var(--card); border-radius: 50%; box-shadow: inset 0 0 0 2px var(--calm); }
.bar { fill: var(--good); background: var(--good); }
.bar.scoped { opacity: 0.4; }
.run { fill: transparent; }
.broken { fill: var(--bad); background: var(--bad); opacity: 0.15; }
.run:hover { fill: var(--quiet); opacity: 0.15; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; color: var(--quiet); font-size: 12px; list-style: none; }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; }

#filters { display: flex; flex-wrap: wrap; gap: 6px; }
#search { width: calc(100% - 36px); margin: 0 18px 14px; padding: 8px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--page); }
#more { width: 100%; padding: 12px; border: 0; border-top: 1px solid var(--line); background: none; color: var(--calm); }
.project { display: grid; grid-template-columns: 170px minmax(0, 1fr); border-top: 1px solid var(--line); }
.project h3 { padding: 8px 8px 8px 18px; }
.finding + .finding { border-top: 1px solid var(--line); }
.finding summary { display: grid; grid-template-columns: 8px 124px 1fr 150px 76px; gap: 2px 12px; align-items: center; padding: 8px 18px 8px 10px; font-size: 13px; }
.finding summary::before { content: ""; width: 6px; height: 6px; border: solid var(--quiet); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
.finding[open] summary::before { rotate: 45deg; }
.finding summary:hover, .finding[open] { background: color-mix(in srgb, var(--page) 70%, transparent); }
.finding small { margin-left: 8px; padding: 0 5px; border: 1px solid var(--line); border-radius: 4px; color: var(--quiet); font: 11px system-ui, sans-serif; white-space: nowrap; }
.size { text-align: right; }
.details { padding: 0 18px 14px 30px; font-size: 13px; overflow-x: auto; }
.details p + p { margin-top: 2px; }
table { width: 100%; margin-top: 10px; border-collapse: collapse; }
caption { font-weight: 600; text-align: left; }
th { color: var(--quiet); font-size: 12px; font-weight: 400; text-align: left; white-space: nowrap; }
th, td { padding: 3px 16px 3px 0; vertical-align: top; }
td { min-width: 84px; border-top: 1px solid var(--line); font-size: 12px; }
td:first-child { white-space: nowrap; }
td:nth-child(4) { min-width: 180px; }

@media (max-width: 860px) {
  main { padding: 16px 12px; }
  .project { display: block; }
  .project h3 { padding-bottom: 0; }
  .finding summary { grid-template-columns: 8px 124px 1fr auto; padding-left: 18px; }
  .finding summary code { grid-area: 2 / 2 / auto / -1; }
  .time:nth-last-of-type(even) { display: none; }
  .time:last-of-type { text-anchor: end; }
  table { min-width: 640px; }
}
`;
