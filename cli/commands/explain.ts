import { Command } from 'commander';
import { explain, isAnswered } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { parseQuery } from '../explain/query.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { renderExplanation } from '../render/explanation.ts';
import { configOf, type SourceOptions, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print, warnOnce } from '../terminal/output.ts';

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('Say why something is still here, or why it went')
    .argument(
      '<what>',
      'a source (shop, or argocd/shop), a namespace, kind/namespace/name or a hostname; for Datum, also a project, or project/namespace/name; add @MEMBER for one member of Karmada',
    )
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'explain argocd/shop --config sweeper.yaml',
    'explain Deployment/apps/web --config sweeper.yaml',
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
      explain(query, { ...connected, ...attendance, warn: warnOnce }),
    ),
  );
  if (!isAnswered(explanation) || explanation.errors.some(({ silenced }) => !silenced))
    process.exitCode = EXIT.incomplete;
  print(options.output, explanation, (shown) =>
    renderExplanation(shown, { source: options, verb: 'sweep', now: Date.now() }),
  );
}
