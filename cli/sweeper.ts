import { parse } from 'node:path';
import {
  acknowledge,
  type Config,
  messageOf,
  type Notice,
  noticeOf,
  openStore,
  postNotice,
  type Report,
  type Sender,
} from '../core/index.ts';
import { commandLine, configOf, isDeployed, type SourceOptions, targetOf } from './source.ts';
import { warnOnce } from './terminal/output.ts';

/** A config, and where the news of its runs goes. */
export interface Sweeper {
  readonly config: Config;
  readonly sender: Sender;
  /** Whether something else that uses the store pages for wrong deletions, and so must get to see them. */
  readonly isPagedElsewhere: boolean;
  /** Gives a sentence for each receiver that did not take it, and whether that is all of them. Never rejects. */
  send(notice: Notice): Promise<{ readonly failures: readonly string[]; readonly isLost: boolean }>;
}

const sending =
  (receivers: number, deliver: (notice: Notice) => Promise<string[]>): Sweeper['send'] =>
  async (notice) => {
    const failures = await deliver(notice);
    return { failures, isLost: receivers > 0 && failures.length === receivers };
  };

export async function sweeperOf(options: SourceOptions): Promise<Sweeper> {
  if (!isDeployed(options)) {
    const config = await configOf(options);
    return {
      config,
      sender: { name: parse(config.origin).name, command: (words) => commandLine(options, ...words.split(' ')) },
      // A function may share a store in S3, and a command in a pod shares its watcher's.
      isPagedElsewhere: config.store.startsWith('s3://') || Boolean(process.env.EDGE_SWEEPER_EXEC),
      send: sending(config.notify.length, (notice) => postNotice(notice, config.notify)),
    };
  }
  const [{ findDeployment }, { readDeployedConfig }, { deliver, senderOf }] = await Promise.all([
    import('./deployed/index.ts'),
    import('../lambda/function/deployed-config.ts'),
    import('../lambda/function/publish.ts'),
  ]);
  const { settings } = await findDeployment(targetOf(options));
  const config = await readDeployedConfig(settings);
  const { notify } = config;
  return {
    config,
    sender: senderOf(settings),
    isPagedElsewhere: true,
    send: sending(notify.length + (settings.topicArn ? 1 : 0), (notice) => deliver(notice, { ...settings, notify })),
  };
}

/** Lets the store forget the recoveries that a report gives as done. If that fails, the next run reports them again. */
export async function forgetRecovered(report: Report, { config }: Sweeper): Promise<void> {
  await acknowledge(report, openStore(config.store)).catch((error: unknown) => warnOnce(messageOf(error)));
}

/** Sends one run's notice. Never rejects. */
export async function announce(report: Report, sweeper: Sweeper): Promise<void> {
  const notice = noticeOf([report], sweeper.sender);
  if (!notice) return;
  const { failures, isLost } = await sweeper.send(notice);
  for (const failure of failures) warnOnce(failure);
  if (!isLost && !sweeper.isPagedElsewhere) await forgetRecovered(report, sweeper);
}
