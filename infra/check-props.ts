import { Alias, type IKey } from 'aws-cdk-lib/aws-kms';
import { DEFAULT_THRESHOLDS, suggest, UsageError } from '../core/index.ts';
import { MODES } from '../lambda/function/mode.ts';
import { mostPeriods } from './metric.ts';
import type { EdgeSweeperProps } from './props.ts';
import { DEFAULT_SCHEDULE } from './schedule.ts';

const DAY = 24 * 60;

/** Refuses at synth what AWS would refuse at deploy, or would accept and then not do. */
export function checkProps(props: EdgeSweeperProps): void {
  const { mode, workers, memorySize, vpc, vpcSubnets, securityGroups } = props;
  if (mode !== undefined && !MODES.includes(mode)) refuse(`mode is "${mode}". ${suggest(String(mode), MODES)}`);
  if (workers !== undefined && !isWithin(workers, 2, 1000)) {
    refuse('workers must be a whole number from 2 to 1000. Leave it out to sweep in one invocation.');
  }
  if (!vpc && (vpcSubnets || securityGroups)) refuse('vpcSubnets and securityGroups need a vpc. Give it one.');
  if (memorySize !== undefined && !isWithin(memorySize, 128, 10_240)) {
    refuse('memorySize must be a whole number of MB, from 128 to 10240.');
  }
  for (const channel of ['pages', 'tickets', 'notices'] as const) {
    const bad = props[channel]?.emails?.find((email) => !/^\S+@\S+$|^\$\{Token/.test(email));
    if (bad !== undefined) refuse(`${channel}.emails has "${bad}", which is no e-mail address. Correct or remove it.`);
  }
  if (props.runbookUrl !== undefined && !/^https?:\/\/[^\s#]{1,500}$/.test(props.runbookUrl)) {
    refuse('runbookUrl must be an http or https URL of at most 500 characters, without a #.');
  }
  checkKeys(props);
  checkTiming(props);
}

function checkKeys({ key, bucket, pages, tickets, notices }: EdgeSweeperProps): void {
  const forAlarms = {
    key,
    "pages.topic's key": pages?.topic?.masterKey,
    "tickets.topic's key": tickets?.topic?.masterKey,
  };
  for (const [name, each] of Object.entries(forAlarms)) {
    if (!isManagedByAws(each)) continue;
    refuse(
      `${name} is managed by AWS, so CloudWatch cannot use it and no alarm would be sent. Give a key of your own.`,
    );
  }
  // IAM does not resolve an alias, and the CDK drops such a grant without a word unless a feature flag is set.
  const forFunction = {
    key,
    "bucket's key": bucket?.encryptionKey,
    "notices.topic's key": notices?.topic?.masterKey,
    "pages.topic's key": pages?.topic?.masterKey,
  };
  for (const [name, each] of Object.entries(forFunction)) {
    if (!each?.keyArn.includes(':alias/') || isManagedByAws(each) || each instanceof Alias) continue;
    refuse(`${name} is an alias, which the function cannot be granted. Use Key.fromLookup or Key.fromKeyArn.`);
  }
}

function isManagedByAws(key: IKey | undefined): boolean {
  return key?.keyArn.includes(':alias/aws/') === true;
}

function checkTiming({ schedule = DEFAULT_SCHEDULE, thresholds = {} }: EdgeSweeperProps): void {
  const minutes = schedule.toMinutes({ integral: false });
  if (!isWithin(minutes, 1, DAY)) refuse('schedule must be a whole number of minutes, from 1 minute to 1 day.');

  const known = Object.keys(DEFAULT_THRESHOLDS);
  for (const [name, value] of Object.entries(thresholds)) {
    if (!known.includes(name)) refuse(`thresholds.${name} is not a known key. ${suggest(name, known)}`);
    if (value === undefined) continue;
    // At 0 an alarm would never clear.
    if (!isWithin(name === 'dueAge' ? value.toSeconds() : value, 1, Number.MAX_SAFE_INTEGER)) {
      refuse(`thresholds.${name} must be whole and at least 1.`);
    }
  }

  const most = mostPeriods(schedule);
  if ((thresholds.sweepsInARow ?? 0) > most)
    refuse(`thresholds.sweepsInARow must be at most ${most} on this schedule.`);
}

function isWithin(value: number, least: number, most: number): boolean {
  return Number.isInteger(value) && value >= least && value <= most;
}

function refuse(problem: string): never {
  throw new UsageError(`EdgeSweeper: ${problem}`);
}
