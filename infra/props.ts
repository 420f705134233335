import type { Duration } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';

export interface EdgeSweeperProps {
  /**
   * The CLI's config: the path of its file, or the same content as an object. Every server must be reached by `secret`
   * or `eks`. A `store` in S3 names an existing bucket; any other, or none, gives way to `bucket`.
   */
  readonly config: string | Readonly<Record<string, unknown>>;

  /**
   * `report` never deletes, `manual` deletes only in runs for named projects, and `apply` deletes on schedule too.
   * The last two need a receiver: `notify` in the config, or a subscriber to `pages` or `notices`.
   * @default 'report'
   */
  readonly mode?: 'report' | 'manual' | 'apply' | undefined;

  /**
   * The time between sweeps, in whole minutes, up to a day. It is also the period of the alarms.
   * @default Duration.minutes(15)
   */
  readonly schedule?: Duration | undefined;

  /**
   * Shares each scheduled sweep among at most this many invocations, through a Step Functions state machine. From 2 to
   * 1,000, of which it uses at most 40.
   * @default - a sweep is one invocation, and there is no state machine
   */
  readonly workers?: number | undefined;

  /**
   * The function's memory, in MB.
   * @default 1024
   */
  readonly memorySize?: number | undefined;

  /** @default - the function runs outside any VPC */
  readonly vpc?: IVpc | undefined;

  /** @default - the VPC's private subnets */
  readonly vpcSubnets?: SubnetSelection | undefined;

  /** @default - in a VPC, a new group that allows all outbound traffic */
  readonly securityGroups?: readonly ISecurityGroup[] | undefined;

  /**
   * Holds the ledger, the backups and the reports.
   * @default - a new private, versioned and encrypted bucket, which outlives the stack
   */
  readonly bucket?: IBucket | undefined;

  /**
   * Encrypts the new bucket and topics. The function may use it, also for secrets and an existing bucket.
   * @default - a new key, which outlives the stack
   */
  readonly key?: IKey | undefined;

  /**
   * Gets the alarms that should wake someone, and word when they clear: no sweep, sweeps failing, a mass stranding, a
   * wrong deletion. It also gets the notice of each wrong deletion.
   * @default - a new topic without subscribers
   */
  readonly pages?: Channel | undefined;

  /**
   * Gets every other alarm.
   * @default - a new topic without subscribers
   */
  readonly tickets?: Channel | undefined;

  /**
   * Gets one message for each run that marked or removed something.
   * @default - a new topic without subscribers
   */
  readonly notices?: Channel | undefined;

  /**
   * Says that the alarms reach on-call without the topics, as through EventBridge. A mode that deletes then needs no
   * receiver, and a wrong deletion counts as paged once its metric is published.
   * @default false
   */
  readonly alarmsRoutedElsewhere?: boolean | undefined;

  /**
   * Where on-call can open your copy of docs/runbook.md. Each alarm links to its section there.
   * @default - alarms link to a second CloudWatch dashboard, which shows the runbook
   */
  readonly runbookUrl?: string | undefined;

  /** @default - the default of each threshold */
  readonly thresholds?: Thresholds | undefined;
}

export interface Channel {
  /** @default - a new encrypted topic */
  readonly topic?: ITopic | undefined;

  /** @default - no e-mail subscribers */
  readonly emails?: readonly string[] | undefined;
}

/** An alarm trips at its threshold or above. */
export interface Thresholds {
  /**
   * How many sweeps in a row must be missed or show a fault before its alarm trips. Failed sweeps need not come in a
   * row: this many among twice as many trip theirs.
   * @default 3
   */
  readonly sweepsInARow?: number | undefined;

  /**
   * How many units in their grace page as a mass stranding.
   * @default 25
   */
  readonly waitingUnits?: number | undefined;

  /** @default 100 */
  readonly strandedUnits?: number | undefined;

  /** @default 25 */
  readonly dueUnits?: number | undefined;

  /**
   * How long one unit may stay after its grace has ended.
   * @default Duration.days(1)
   */
  readonly dueAge?: Duration | undefined;

  /** @default 1 */
  readonly unknownVerdicts?: number | undefined;

  /** @default 1 */
  readonly unattributedNamespaces?: number | undefined;

  /** @default 1 */
  readonly blockedRemovals?: number | undefined;
}
