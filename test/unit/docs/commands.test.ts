import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { program } from '../../../cli/main.ts';

/** The words after `edge-sweeper`, for each line of a shell block that starts with it. */
function commandsOn(page) {
  const blocks = [...readFileSync(page, 'utf8').matchAll(/```(?:sh|console)\n(.*?)```/gs)].map(([, block]) => block);
  const lines = blocks.join('\n').matchAll(/^[$ ]*edge-sweeper (?!COMMAND)([^#|>\n]+)/gm);
  return [...lines].map(([, line]) =>
    line.match(/"[^"]*"|'[^']*'|\S+/g).map((word) => word.replace(/^["']|["']$/g, '')),
  );
}

/** What the CLI's own parser says against these words. No command runs. */
function complaintAbout(words) {
  const root = program();
  for (const command of [root, ...root.commands]) command.configureOutput({ writeErr() {}, outputError() {} });
  for (const command of root.commands) command.action(() => {});
  return root.parseAsync(words, { from: 'user' }).then(
    () => [],
    ({ message }) => `${words.join(' ')}: ${message}`,
  );
}

test('the CLI accepts every command that the manual shows', async () => {
  const commands = globSync(['*.md', 'docs/*.md']).flatMap(commandsOn);

  expect(commands.length).toBeGreaterThan(50);
  expect(await complaintAbout(['sweep', '--aply'])).toContain('unknown option');
  expect((await Promise.all(commands.map(complaintAbout))).flat()).toEqual([]);
});
