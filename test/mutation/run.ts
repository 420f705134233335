/** Plants each defect in a copy of the source, and checks that a test fails. Arguments choose mutants by rule or suite. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '../../sandbox/processes.ts';
import { startServers } from '../../sandbox/servers/index.ts';
import { MUTANTS, type Mutant } from './mutants.ts';

const ROOT = join(import.meta.dirname, '../..');
const words = process.argv.slice(2);
const chosen = MUTANTS.filter(
  ({ rule, suite }) => words.length === 0 || words.some((word) => `${suite} ${rule}`.includes(word)),
);
if (chosen.length === 0) {
  console.error(`No mutant's suite or rule contains ${words.join(' or ')}. They are in test/mutation/mutants.ts.`);
  process.exit(2);
}

const copy = temporaryDirectory();
for (const name of [
  'core',
  'lambda',
  'cli',
  'bench',
  'schemas',
  'sandbox',
  'test',
  'package.json',
  'vitest.config.ts',
]) {
  cpSync(join(ROOT, name), join(copy.path, name), { recursive: true });
}
symlinkSync(join(ROOT, 'node_modules'), join(copy.path, 'node_modules'));
const running = process.env.SANDBOX_SERVERS ? undefined : await startServers({ members: ['m1', 'm2'] });
// A built CLI would not have the defect.
const env = { SANDBOX_SERVERS: JSON.stringify(running?.servers), ...process.env, EDGE_SWEEPER_FROM_SOURCE: '1' };

/** The first test of a suite that fails. A defect that keeps the tests from running at all is an error. */
async function firstFailure(suite: string, names = '.'): Promise<string | undefined> {
  const output = join(copy.path, 'results.json');
  rmSync(output, { force: true });
  const args = ['run', `test/${suite}.test.ts`, '-t', names, '--bail=1', '--reporter=json', `--outputFile=${output}`];
  await once(spawn(join(ROOT, 'node_modules/.bin/vitest'), args, { cwd: copy.path, env, stdio: 'ignore' }), 'exit');
  const [{ assertionResults: tests, message }] = JSON.parse(readFileSync(output, 'utf8')).testResults;
  if (tests.length === 0) throw new Error(`${suite} did not run: ${message}`);
  return tests.find(({ status }) => status === 'failed')?.title;
}

async function killerOf({ rule, file, from, to, suite, first }: Mutant): Promise<string | undefined> {
  const path = join(copy.path, file);
  const source = readFileSync(path, 'utf8');
  writeFileSync(path, source.split(from).join(to));
  try {
    const killer = await firstFailure(suite, first);
    if (killer) return killer;
    console.error(`No test that matches /${first}/ catches "${rule}", so all of ${suite} runs.`);
    return await firstFailure(suite);
  } finally {
    writeFileSync(path, source);
  }
}

let [survivors, brokenSuites] = [0, 0];
for (const [suite, mutants] of Map.groupBy(chosen, (mutant) => mutant.suite)) {
  const killers = new Set<string>();
  for (const mutant of mutants) {
    const killer = await killerOf(mutant);
    if (killer) killers.add(killer);
    else survivors++;
    console.log(killer ? `caught    ${mutant.rule}: ${killer}` : `SURVIVED  ${mutant.rule}`);
  }
  const broken = killers.size > 0 && (await firstFailure(suite, [...killers].map(RegExp.escape).join('|')));
  if (!broken) continue;
  brokenSuites++;
  console.log(`BROKEN    ${suite}: "${broken}" fails with no defect planted, so it caught nothing.`);
}
console.log(`${chosen.length - survivors} of ${chosen.length} defects were caught.`);
if (brokenSuites > 0) console.log(`That count is not to be trusted, since ${brokenSuites} suites are broken.`);
process.exitCode = survivors + brokenSuites > 0 ? 1 : 0;
await Promise.all([running?.stop(), copy.remove()]);
