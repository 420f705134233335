import { type Command, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { checkProjectNames, duration, isProjectName, UsageError } from '../core/index.ts';

export interface OutputOptions<Format extends string = 'table' | 'json'> {
  readonly output: Format;
}

export function outputOption(formats: readonly string[] = ['table', 'json']): Option {
  return new Option('-o, --output <format>', 'what to print').choices(formats).default(formats[0]);
}

/** Repeatable. An unset shell variable must never widen a command to every project, so an empty name is refused. */
function projectOption(description: string): Option {
  return new Option('-p, --project <name>', `${description} (repeatable)`).argParser(
    (name: string, earlier: readonly string[] = []) => {
      checkProjectNames([name]);
      return [...new Set([...earlier, name])];
    },
  );
}

/** A source's `project` is its namespace and its name, with a dot between. */
export const projectOfSource = (source: string): string => source.replace('/', '.');

/** Adds `--project` and `--source`, which fill the same list. `lead` is continued, as in "only what is left of". */
export function withProjects(command: Command, lead: string): Command {
  const help = `${lead} this source, such as the Application argocd/shop or the release apps/redis (repeatable)`;
  const add = (source: string) => {
    const project = projectOfSource(oneValue(source, undefined));
    if (!isProjectName(project)) throw new InvalidArgumentError('Give it as NAMESPACE/NAME, such as argocd/shop.');
    command.setOptionValue('project', repeated(project, command.getOptionValue('project')));
  };
  return command.option('--source <namespace/name>', help, add).addOption(projectOption(`${lead} this Datum project`));
}

export function refuseHtmlOnTerminal(format: string): void {
  if (format === 'html' && process.stdout.isTTY)
    throw new UsageError('A web page is no use on a terminal. Add "> report.html", and open that file.');
}

/** For an option that takes one value, where the last of several would otherwise win unnoticed. */
export function oneValue(value: string, earlier: string | undefined): string {
  if (value.trim() === '') throw new InvalidArgumentError('It is empty.');
  if (value.startsWith('--')) throw new InvalidArgumentError('That is another option, so its value is missing.');
  if (earlier !== undefined) throw new InvalidArgumentError('The option was given already. Give it once.');
  return value;
}

export interface ReasonOptions {
  readonly reason?: string | undefined;
}

export const reasonOption = (): Option => new Option('--reason <text>', 'why, for the history').argParser(oneValue);

const dateOrTime = z.union([
  z.iso.date(),
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);

/** Gives a time, so that the command which a plan prints means the same when it is run later. */
export function pastTime(value: string, earlier: string | undefined): string {
  const ago = duration.safeParse(oneValue(value, earlier)).data;
  if (ago !== undefined) return new Date(Math.max(0, Date.now() - ago)).toISOString();
  if (dateOrTime.safeParse(value).success) return value;
  throw new InvalidArgumentError('Give a duration such as 2d, a date such as 2027-01-15, or 2027-01-15T03:00:00Z.');
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...new Set([...earlier, oneValue(value, undefined)])];
}

export function wholeNumber(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(value);
}

/** Ends a command's help with examples, each given without the program's name. */
export function withExamples(command: Command, ...examples: readonly string[]): Command {
  return command.addHelpText('after', ['\nExamples:', ...examples.map((each) => `  edge-sweeper ${each}`)].join('\n'));
}
