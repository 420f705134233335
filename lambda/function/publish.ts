import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import {
  acknowledge,
  METRIC_NAMESPACE,
  messageOf,
  metricsOf,
  type Notice,
  noticeOf,
  openStore,
  type Report,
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
export async function publish(report: Report, { stack, service, topicArn }: Audience): Promise<void> {
  if (service) emitMetrics(report, service);
  if (!topicArn) return;
  const notice = noticeOf(report, stack);
  if (!notice) return;
  try {
    await send(notice, topicArn);
  } catch (error) {
    logger.error(`Cannot send the notice of run ${report.runId} to ${topicArn}: ${messageOf(error)}`);
  }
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
  const client = new SNSClient(AWS_DEADLINES);
  try {
    await client.send(new PublishCommand({ TopicArn: topicArn, Subject: subject, Message: message }));
  } finally {
    client.destroy();
  }
}
