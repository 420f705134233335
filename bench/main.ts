import { cpus, totalmem } from 'node:os';
import { blocked, limits, namespaces, network, pause, restoring, scoped, trees, unit } from './cost/rows.ts';
import { fleet, members, million, spread } from './fleet.ts';
import { importing } from './import.ts';
import { live } from './live.ts';
import type { Figure } from './measure.ts';
import { removal } from './removal.ts';
import { scan } from './scan.ts';
import { shared } from './shared.ts';
import { signal } from './signal.ts';
import { stranded } from './stranded.ts';
import { workers } from './workers.ts';

const BENCHMARKS: Record<string, () => AsyncIterable<Figure>> = {
  removal,
  signal,
  import: importing,
  live,
  scan,
  shared,
  workers,
  unit,
  limits,
  namespaces,
  trees,
  stranded,
  network,
  scoped,
  restore: restoring,
  blocked,
  pause,
  members,
  spread,
  fleet,
  million,
};

function print({ what, value, target }: Figure): void {
  const goal = target ? `${target.text}: ${target.met ? 'met' : 'MISSED'}` : '';
  console.log(`  ${what.padEnd(58)} ${value.padStart(12)}   ${goal}`.trimEnd());
}

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

console.log(
  `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
);
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.log(`\n${name}`);
  try {
    for await (const figure of run()) print(figure);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}
