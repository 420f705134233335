import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { messageOf, openStore, type Report, readLedger } from '../../core/index.ts';
import { AWS_DEADLINES } from './aws.ts';
import { logger, logReport } from './logger.ts';
import { METRIC_NAMESPACE, metricsOf } from './metrics.ts';
import { isUnfinished, type Notice, noticeOf } from './notice.ts';
import type { Audience } from './settings.ts';

/** The function's last word on a run. */
export function announce(report: Report, audience: Audience): Promise<void> {
  logReport(report);
  return publish(report, audience);
}

/** Emits a finished run's metrics and sends its notice. Never rejects: the run has happened either way. */
export async function publish(report: Report, { stack, store, service, topicArn }: Audience): Promise<void> {
  if (service) emitMetrics(report, service);
  if (!topicArn) return;
  const mayHaveBegun = report.mode === 'apply' && report.findings.some(isUnfinished);
  // A store that fails has its own alarm, and the rest of the notice is still worth sending.
  const ledger = mayHaveBegun ? await readLedger(openStore(store)).catch(() => undefined) : undefined;
  const notice = noticeOf(report, stack, ledger?.sightings);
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
