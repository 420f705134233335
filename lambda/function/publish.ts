import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import {
  acknowledge,
  awsSession,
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
  await publish(report, audience);
  // If this fails, the next run pages again.
  await acknowledge(report, openStore(audience.store)).catch((error: unknown) => logger.warn(messageOf(error)));
}

/** Emits a finished run's metrics and sends its notice. Never rejects: the run has happened either way. */
export async function publish(report: Report, audience: Audience): Promise<void> {
  if (audience.service) emitMetrics(report, audience.service);
  const notice = noticeOf([report], senderOf(audience));
  for (const failure of notice ? await deliver(notice, audience) : []) logger.error(failure, { runId: report.runId });
}

export function senderOf({ stack, functionName }: Audience): Sender {
  const target = functionName ? `--function ${functionName}` : `--stack ${stack}`;
  return { name: functionName ?? stack, command: (words) => `edge-sweeper ${words} ${target}` };
}

/** Sends a notice to the topic and to each webhook, and gives a sentence for each that did not take it. */
export async function deliver(notice: Notice, { topicArn, notify = [] }: Audience): Promise<string[]> {
  const toTopic = (arn: string) =>
    send(notice, arn).then(
      () => [],
      (error: unknown) => [`Cannot send the notice to ${arn}: ${messageOf(error)}`],
    );
  return (await Promise.all([topicArn ? toTopic(topicArn) : [], postNotice(notice, notify)])).flat();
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
