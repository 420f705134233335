import { InvalidArgumentError, Option } from 'commander';
import { type Finding, isLeft, type Report } from '../core/index.ts';
import { count } from './terminal/text.ts';

const TESTS = {
  stranded: isLeft,
  due: ({ action }: Finding) => action === 'due',
  unattributed: ({ verdict }: Finding) => verdict === 'unattributed',
};

export type FailOn = keyof typeof TESTS;

const isFailOn = (name: string): name is FailOn => Object.hasOwn(TESTS, name);

export function failOnOption(): Option {
  const description = 'exit 4 if the run leaves a unit that is stranded, due or unattributed (repeatable)';
  return new Option('--fail-on <what>', description).argParser((value: string, earlier: readonly FailOn[] = []) => {
    const names = value.split(',');
    if (!names.every(isFailOn)) throw new InvalidArgumentError('Give stranded, due or unattributed.');
    return [...new Set([...earlier, ...names])];
  });
}

/** A line for each of these conditions that the report meets. Silenced findings meet none. */
export function failuresOn(conditions: readonly FailOn[], { findings }: Report): string[] {
  return conditions.flatMap((name) => {
    const units = findings.filter((finding) => !finding.silenced && TESTS[name](finding)).length;
    return units > 0 ? `--fail-on ${name}: the run leaves ${count(units, `${name} unit`)}.` : [];
  });
}
