import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import {
  acknowledge,
  awsSession,
  type Delivery,
  METRIC_NAMESPACE,
  messageOf,
  metricsOf,
  type Notice,
  noticeOf,
  openStore,
  postNotice,
  type Report,
  type Sender,
} from '../../core/index.ts';
import { AWS_DEADLINES } from './aws.ts';
import { logger, logReport } from './logger.ts';
import type { Audience } from './settings.ts';

/** The function's last word on a run. */
export async function announce(report: Report, audience: Audience): Promise<void> {
  logReport(report);
  const { taken } = await publish(report, audience);
  if (taken === 0) return;
  // If this fails, the next run pages again.
  await acknowledge(report, openStore(audience.store)).catch((error: unknown) => logger.warn(messageOf(error)));
}

/** Emits a finished run's metrics and sends its notice. Never rejects: the run has happened either way. */
export async function publish(report: Report, audience: Audience): Promise<Delivery> {
  if (audience.service) emitMetrics(report, audience.service);
  const notice = noticeOf([report], senderOf(audience));
  const delivery = notice ? await deliver(notice, audience) : { taken: 0, failures: [] };
  for (const failure of delivery.failures) logger.error(failure, { runId: report.runId });
  return delivery;
}

export function senderOf({ stack, functionName }: Audience): Sender {
  const target = functionName ? `--function ${functionName}` : `--stack ${stack}`;
  return { name: functionName ?? stack, command: (words) => `edge-sweeper ${words} ${target}` };
}

/** Sends a notice to the topic and to each webhook. Never rejects. */
export async function deliver(notice: Notice, { topicArn, notify = [] }: Audience): Promise<Delivery> {
  const toTopic = (arn: string) =>
    send(notice, arn).then(
      () => [],
      (error: unknown) => [`Cannot send the notice to ${arn}: ${messageOf(error)}`],
    );
  const [ofTopic, { taken, failures }] = await Promise.all([
    topicArn ? toTopic(topicArn) : [],
    postNotice(notice, notify),
  ]);
  return { taken: taken + (topicArn && ofTopic.length === 0 ? 1 : 0), failures: [...ofTopic, ...failures] };
}

function emitMetrics(report: Report, service: string): void {
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: service });
  for (const [name, value] of Object.entries(metricsOf(report))) {
    metrics.addMetric(name, name.endsWith('Seconds') ? MetricUnit.Seconds : MetricUnit.Count, value);
  }
  metrics.addMetadata('runId', report.runId).publishStoredMetrics();
}

async function send({ subject, message }: Notice, topicArn: string): Promise<void> {
  const { PublishCommand, SNSClient } = await import('@aws-sdk/client-sns');
  const client = new SNSClient({ ...awsSession, ...AWS_DEADLINES });
  try {
    await client.send(new PublishCommand({ TopicArn: topicArn, Subject: subject, Message: message }));
  } finally {
    client.destroy();
  }
}
