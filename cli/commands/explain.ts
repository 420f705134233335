import { Command } from 'commander';
import { explain } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { parseQuery } from '../explain/query.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { renderExplanation } from '../render/explanation.ts';
import { configOf, type SourceOptions, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('Say why something is still here, or why it went')
    .argument(
      '<what>',
      'a hostname, a project, an edge namespace, project/namespace/name, or kind/namespace/name as on the hub; add @MEMBER for one member',
    )
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'explain shop --stack EdgeSweeper',
    'explain www.shop.example.com --stack EdgeSweeper',
    'explain shop/default/web --stack EdgeSweeper',
    'explain Gateway/ns-6f1c2a90/web --config sweeper.yaml',
  );
}

async function run(what: string, options: SourceOptions & OutputOptions): Promise<void> {
  const query = parseQuery(what);
  const explanation = await whileConnected(await configOf(options), (connected) =>
    attend({ doing: 'Looking for it', stopping: 'Stopping.' }, (attendance) =>
      explain(query, { ...connected, ...attendance }),
    ),
  );
  const { findings, removals, rescues, located, errors } = explanation;
  const isAnswered = findings.length + removals.length + rescues.length + located.length > 0;
  if (!isAnswered || errors.some(({ silenced }) => !silenced)) process.exitCode = EXIT.incomplete;
  print(options.output, explanation, (shown) =>
    renderExplanation(shown, { source: options, verb: 'sweep', now: Date.now() }),
  );
}
