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

/** The words that the CLI's own parser does not take. It only parses, so no command and no hook runs. */
function refusedOf([name, ...words]) {
  const command = program().commands.find((each) => each.name() === name);
  if (!command) return [name];
  const { operands, unknown } = command.parseOptions(words);
  return [...operands.slice(command.registeredArguments.length), ...unknown].map((word) => `${name} ${word}`);
}

test('the CLI accepts every command that the manual shows', () => {
  const commands = globSync(['*.md', 'docs/*.md']).flatMap(commandsOn);

  expect(commands.length).toBeGreaterThan(50);
  expect(refusedOf(['sweep', 'shop', '--aply'])).toEqual(['sweep shop', 'sweep --aply']);
  expect(commands.flatMap(refusedOf)).toEqual([]);
});
