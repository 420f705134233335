import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import type { Manifest } from '../objects.ts';

export const run = promisify(execFile);

export const yamlOf = (manifests: readonly Manifest[]): string =>
  manifests.map((each) => stringify(each)).join('---\n');

/** A Git repository with a folder of manifests for each Application. */
export async function createRepository(directory: string) {
  const git = (...args: string[]) =>
    run('git', ['-C', directory, '-c', 'user.name=sandbox', '-c', 'user.email=sandbox@example.com', ...args]);
  mkdirSync(directory);
  await git('init', '--quiet', '--initial-branch=main');
  return {
    url: `file://${directory}`,
    /** Replaces the manifests of these folders, and gives the new commit. */
    async commit(folders: Readonly<Record<string, readonly Manifest[]>>): Promise<string> {
      for (const [folder, manifests] of Object.entries(folders)) {
        mkdirSync(join(directory, folder), { recursive: true });
        writeFileSync(join(directory, folder, 'all.yaml'), yamlOf(manifests));
      }
      await git('add', '--all');
      await git('commit', '--quiet', '--allow-empty', '--no-gpg-sign', '--message=Change the manifests');
      return (await git('rev-parse', 'HEAD')).stdout.trim();
    },
  };
}
