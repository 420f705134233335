import { homedir } from 'node:os';
import { resolve } from 'node:path';

/** Expands a leading `~`, which no shell has seen when the path comes from a file. */
export function absolutePath(path: string, directory = '.'): string {
  return resolve(
    directory,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );
}
