import type { SourceOptions } from '../source.ts';
import { indented, wrap } from '../terminal/layout.ts';
import { bold, typed } from '../terminal/style.ts';

/** What a rendering needs to know of whoever reads it. */
export interface Reader {
  readonly source: SourceOptions;
  /** The command by which they sweep. */
  readonly verb: 'sweep' | 'invoke';
  readonly now: number;
  /** They see every finding already. */
  readonly all?: boolean | undefined;
}

/** A sentence, and the command lines that act on it. */
export type Step = readonly [sentence: string, ...commands: string[]];

/** A command is never wrapped, so that it can be pasted. */
function stepLines([sentence, ...commands]: Step): string[] {
  return [...wrap(sentence, '  '), ...indented(indented(commands.map(typed)))];
}

export function nextSection(steps: readonly Step[]): string[] {
  return steps.length > 0 ? [bold('Next'), ...steps.flatMap(stepLines)] : [];
}

/** After an upstream restore, resuming too soon deletes the copies of all that the restore lost. */
export function resumeSentence({ by }: { readonly by: string }, otherwise: string): string {
  return by === 'edge-sweeper'
    ? 'The sweeper paused itself. Once upstream has all that it should, and a plan shows nothing live as stranded:'
    : otherwise;
}

export const projectFlags = (projects: readonly string[] = []): string[] =>
  projects.flatMap((project) => ['--project', project]);
