import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { type AwsResources, grantFinding, grantInvoking, grantPausing, grantReading, grantSweeping } from './access.ts';
import { addAlarms } from './alarms.ts';
import { addStore } from './bucket.ts';
import { checkProps } from './check-props.ts';
import { addConfigSecret, resolveConfig } from './config.ts';
import { Credentials } from './credentials.ts';
import { addDashboard } from './dashboard.ts';
import { addFunction } from './function.ts';
import { addOutputs } from './outputs.ts';
import type { EdgeSweeperProps } from './props.ts';
import { addSchedule, DEFAULT_SCHEDULE } from './schedule.ts';
import { addAlarmTopic, addTopic, requireReceiver } from './topics.ts';
import { addWorkflow } from './workflow.ts';

/** The sweeper as a scheduled function, with its store, alarms and dashboard. */
export class EdgeSweeper extends Construct {
  readonly function: LambdaFunction;
  readonly bucket: IBucket;
  readonly key: IKey;
  readonly alarms: readonly Alarm[];
  private readonly reach: AwsResources;

  constructor(scope: Construct, id: string, props: EdgeSweeperProps) {
    super(scope, id);
    checkProps(props);
    const config = resolveConfig(props.config);
    if (!config.hasReceiver) requireReceiver(this, props);
    const period = props.schedule ?? DEFAULT_SCHEDULE;

    const key = props.key ?? new Key(this, 'Key', { description: 'edge-sweeper', enableKeyRotation: true });
    const store = addStore(this, config.store, props.bucket, key);
    const pages = addAlarmTopic(this, 'Pages', props.pages, key);
    const tickets = addAlarmTopic(this, 'Tickets', props.tickets, key);
    const notices = addTopic(this, 'Notices', props.notices, key);
    const { secret: configSecret, revision: configRevision } = addConfigSecret(this, config);
    this.reach = { key, store, notices, pages, configSecret, credentials: new Credentials(this, config.sources) };

    const { sweeper, service, logs } = addFunction(this, { ...props, reach: this.reach, configRevision, period });
    grantSweeping(sweeper, this.reach);
    addOutputs(
      this,
      sweeper,
      this.reach,
      config.sources.some(({ eks }) => eks),
    );
    const workflow = props.workers ? addWorkflow(this, sweeper, props.workers, period) : undefined;
    const deadLetters = addSchedule(this, sweeper, workflow, period);

    this.alarms = addAlarms(this, {
      service,
      period,
      sweeper,
      pages,
      tickets,
      deadLetters,
      workflow,
      thresholds: props.thresholds,
      runbookUrl: props.runbookUrl,
    });
    addDashboard(this, { service, period, sweeper, logs, alarms: this.alarms });
    this.function = sweeper;
    this.bucket = store.bucket;
    this.key = key;
  }

  /** Lets a role or user run `runs` and `report`. It opens neither the backups nor any secret. */
  grantRead(reader: IGrantable): void {
    grantFinding(reader, this.function);
    grantReading(reader, this.reach);
  }

  /** Lets a role or user run `pause`. Also `resume`, since both write the ledger and IAM cannot tell them apart. */
  grantPause(onCall: IGrantable): void {
    grantFinding(onCall, this.function);
    grantPausing(onCall, this.reach);
  }

  /** Lets a role or user run every command with `--stack`. They can then read the clusters' credentials. */
  grantOperate(operator: IGrantable): void {
    grantFinding(operator, this.function);
    grantInvoking(operator, this.function);
    grantSweeping(operator, this.reach);
  }
}
