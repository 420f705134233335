import type { Problem } from '../../core/index.ts';
import type { SourceOptions } from '../source.ts';
import { indented, wrap } from '../terminal/layout.ts';
import { bold, typed } from '../terminal/style.ts';

/** What a rendering needs to know of whoever reads it. */
export interface Viewer {
  readonly source: SourceOptions;
  /** The command by which they sweep. */
  readonly verb: 'sweep' | 'invoke';
  readonly now: number;
  /** They see every finding already. */
  readonly all?: boolean | undefined;
  /** What to do next, for a report that no store has, and that no command can therefore name. */
  readonly steps?: readonly NextStep[] | undefined;
}

/** A sentence, and the command lines that act on it. */
export type NextStep = readonly [sentence: string, ...commands: string[]];

/** A command is never wrapped, so that it can be pasted. */
function stepLines([sentence, ...commands]: NextStep): string[] {
  return [...wrap(sentence, '  '), ...indented(indented(commands.map(typed)))];
}

export function nextSection(steps: readonly NextStep[]): string[] {
  return steps.length > 0 ? [bold('Next'), ...steps.flatMap(stepLines)] : [];
}

export const NO_WITNESS = 'No approval lifts this halt. Check that the config names the right cluster for the sources:';

/** `doctor` helps with any error but a refused removal, or a run that was told to stop. */
export function mendStep(errors: readonly Problem[], doctor: string): NextStep[] {
  const isBroken = errors.some(({ cause, silenced }) => !silenced && !['removal', 'stopped'].includes(cause));
  return isBroken ? [['Check the connections, the permissions and the store:', doctor]] : [];
}

/** After an upstream restore, resuming too soon deletes the copies of all that the restore lost. */
export function resumeSentence({ by }: { readonly by: string }, otherwise: string): string {
  return by === 'edge-sweeper'
    ? 'The sweeper paused itself. Once the restored cluster has all the sources that it should, and a plan shows nothing live as stranded:'
    : otherwise;
}
