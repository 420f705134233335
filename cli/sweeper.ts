import { parse } from 'node:path';
import {
  acknowledge,
  type Config,
  type Delivery,
  messageOf,
  type Notice,
  noticeOf,
  openStore,
  postNotice,
  type Report,
  type Sender,
  type SweepRequest,
} from '../core/index.ts';
import { checkMode } from '../lambda/function/mode.ts';
import { commandLine, configOf, isDeployed, type SourceOptions, targetOf } from './source.ts';
import { warnOnce } from './terminal/output.ts';

/** A config, and where the news of its runs goes. */
export interface Sweeper {
  readonly config: Config;
  readonly sender: Sender;
  /** Rejects with a `UsageError` if the sweeper is deployed in a mode that forbids this. It asks afresh each time. */
  checkMode(request: Pick<SweepRequest, 'apply' | 'projects'>): Promise<void>;
  /** Whether something else that uses the store pages for wrong deletions, and so must get to see them. */
  readonly isPagedElsewhere: boolean;
  /** Never rejects. */
  send(notice: Notice): Promise<Delivery>;
}

export async function sweeperOf(options: SourceOptions): Promise<Sweeper> {
  if (!isDeployed(options)) {
    const config = await configOf(options);
    return {
      config,
      checkMode: async () => {},
      sender: { name: parse(config.origin).name, command: (words) => commandLine(options, ...words.split(' ')) },
      // A command in a pod shares its watcher's store.
      isPagedElsewhere: Boolean(process.env.EDGE_SWEEPER_EXEC),
      send: (notice) => postNotice(notice, config.notify),
    };
  }
  const [{ findDeployment }, { readDeployedConfig }, { deliver, senderOf }] = await Promise.all([
    import('./deployed/index.ts'),
    import('../lambda/function/deployed-config.ts'),
    import('../lambda/function/publish.ts'),
  ]);
  const { functionName, settings } = await findDeployment(targetOf(options));
  const config = await readDeployedConfig(settings);
  const { notify } = config;
  return {
    config,
    async checkMode(request) {
      if (request.apply)
        checkMode(
          request,
          (await findDeployment({ ...targetOf(options), stack: undefined, functionName })).settings.mode,
        );
    },
    sender: senderOf(settings),
    isPagedElsewhere: true,
    send: (notice) => deliver(notice, { ...settings, notify }),
  };
}

/** Records that the pages for a report's wrong deletions were taken. If that fails, the next run pages again. */
export async function acknowledgePages(report: Report, { config }: Sweeper): Promise<void> {
  await acknowledge(report, openStore(config.store)).catch((error: unknown) => warnOnce(messageOf(error)));
}

/** Sends one run's notice. Never rejects. */
export async function announce(report: Report, sweeper: Sweeper): Promise<void> {
  const notice = noticeOf([report], sweeper.sender);
  if (!notice) return;
  const { taken, failures } = await sweeper.send(notice);
  for (const failure of failures) warnOnce(failure);
  if (taken > 0 && !sweeper.isPagedElsewhere) await acknowledgePages(report, sweeper);
}
