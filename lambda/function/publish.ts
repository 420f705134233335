import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import {
  acknowledge,
  awsSession,
  type Delivery,
  isUndelivered,
  METRIC_NAMESPACE,
  type MetricName,
  messageOf,
  metricsOf,
  type Notice,
  noticeOf,
  openStore,
  postNotice,
  type Receiver,
  type Report,
  type Sender,
  sum,
  unique,
} from '../../core/index.ts';
import { AWS_DEADLINES } from './aws.ts';
import { logger, logReport } from './logger.ts';
import type { Settings } from './settings.ts';

/** Where the news of a run goes. It lacks `notify` if the config could not be read. */
export type Audience = Settings & { readonly notify?: readonly Receiver[] };

/** The function's last word on a run. */
export async function announce(report: Report, audience: Audience): Promise<void> {
  logReport(report);
  const { taken } = await publish(report, audience);
  if (taken === 0 && !audience.alarmsRoutedElsewhere) return;
  // If this fails, the next run pages again.
  await acknowledge(report, openStore(audience.store)).catch((error: unknown) => logger.warn(messageOf(error)));
}

/** Emits a finished run's metrics and sends its notice. Never rejects: the run has happened either way. */
export async function publish(report: Report, audience: Audience): Promise<Delivery> {
  const { runId, findings } = report;
  // These go first, since a slow receiver may take all the time that is left.
  emitMetrics(metricsOf(report), runId, audience);
  const notice = noticeOf([report], senderOf(audience));
  const isPage = findings.some(({ pageOwed }) => pageOwed);
  const delivery = notice ? await deliver(notice, audience, isPage) : { taken: 0, failures: [] };
  for (const failure of delivery.failures) logger.error(failure, { runId });
  // A page needs a receiver, so it is also undelivered if the topics turn out to have no subscriber.
  const isUnheard = isPage && delivery.taken === 0 && !audience.alarmsRoutedElsewhere;
  emitMetrics({ UndeliveredNotice: Number(isUndelivered(delivery) || isUnheard) }, runId, audience);
  return delivery;
}

export function senderOf({ stack, functionName }: Audience): Sender {
  const target = functionName ? `--function ${functionName}` : `--stack ${stack}`;
  return { name: functionName ?? stack, command: (words) => `edge-sweeper ${words} ${target}` };
}

/** Sends a notice to each webhook and to the topic of notices. A page goes to the topic of pages too. Never rejects. */
export async function deliver(notice: Notice, audience: Audience, isPage = false): Promise<Delivery> {
  const { topicArn, pagesTopicArn, notify = [] } = audience;
  const topics = unique([topicArn ?? [], (isPage && pagesTopicArn) || []].flat());
  const deliveries = await Promise.all([...topics.map((arn) => sendToTopic(notice, arn)), postNotice(notice, notify)]);
  return { taken: sum(deliveries.map(({ taken }) => taken)), failures: deliveries.flatMap(({ failures }) => failures) };
}

function emitMetrics(values: Partial<Record<MetricName, number>>, runId: string, { service }: Audience): void {
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: service });
  for (const [name, value] of Object.entries(values)) {
    metrics.addMetric(name, name.endsWith('Seconds') ? MetricUnit.Seconds : MetricUnit.Count, value);
  }
  metrics.addMetadata('runId', runId).publishStoredMetrics();
}

/** SNS accepts a message that it has nobody to give to, so a topic counts as a receiver only if it has a subscriber. */
async function sendToTopic({ subject, message }: Notice, TopicArn: string): Promise<Delivery> {
  const { ListSubscriptionsByTopicCommand, PublishCommand, SNSClient } = await import('@aws-sdk/client-sns');
  const client = new SNSClient({ ...awsSession, ...AWS_DEADLINES });
  try {
    await client.send(new PublishCommand({ TopicArn, Subject: subject, Message: message }));
    const hasSubscriber = await client.send(new ListSubscriptionsByTopicCommand({ TopicArn })).then(
      // A subscription that nobody has confirmed has no ARN yet.
      ({ Subscriptions = [] }) => Subscriptions.some(({ SubscriptionArn }) => SubscriptionArn?.startsWith('arn:')),
      // Another account's topic may allow publishing only. Whoever named it is trusted that it has subscribers.
      (error: Error) => error.name === 'AuthorizationErrorException' || Promise.reject(error),
    );
    return { taken: Number(hasSubscriber), failures: [] };
  } catch (error) {
    return { taken: 0, failures: [`Cannot send the notice to ${TopicArn}: ${messageOf(error)}`] };
  } finally {
    client.destroy();
  }
}
