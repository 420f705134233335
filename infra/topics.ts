import { Annotations, Resource, Stack } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { CfnSubscription, type ITopic, Subscription, SubscriptionProtocol, Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { UsageError } from '../core/index.ts';
import type { Channel, EdgeSweeperProps } from './props.ts';

const CLOUDWATCH = new ServicePrincipal('cloudwatch.amazonaws.com');

export function addTopic(scope: Construct, id: string, channel: Channel | undefined, key: IKey): ITopic {
  const topic = channel?.topic ?? new Topic(scope, id, { masterKey: key, enforceSSL: true });
  for (const email of new Set(channel?.emails)) {
    new Subscription(scope, `${id}-${email}`, { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: email });
  }
  return topic;
}

/** An alarm action grants nothing, and a topic that enforces TLS has lost the default policy that let alarms in. */
export function addAlarmTopic(scope: Construct, id: string, channel: Channel | undefined, key: IKey): ITopic {
  const topic = addTopic(scope, id, channel, key);
  if (!channel?.topic && !channel?.emails?.length) {
    Annotations.of(scope).addInfo(
      `Alarms sent to ${id.toLowerCase()} reach no one. Give it e-mail addresses or a topic.`,
    );
  }
  const publish = new PolicyStatement({
    principals: [CLOUDWATCH],
    actions: ['sns:Publish'],
    resources: [topic.topicArn],
    conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
  });
  if (!topic.addToResourcePolicy(publish).statementAdded) warnMute(scope, `${id}Topic`, 'topic', 'sns:Publish');

  const actions = ['kms:Decrypt', 'kms:GenerateDataKey*'];
  const encrypt = new PolicyStatement({ principals: [CLOUDWATCH], actions, resources: ['*'] });
  if (topic.masterKey && !topic.masterKey.addToResourcePolicy(encrypt, true).statementAdded) {
    warnMute(scope, `${id}Key`, 'key', actions.join(' and '));
  }
  return topic;
}

/** For a config without `notify`: refuses a mode that deletes, unless someone would hear of a wrong deletion. */
export function requireReceiver(scope: Construct, props: EdgeSweeperProps): void {
  const { mode = 'report', pages, notices, alarmsRoutedElsewhere } = props;
  if (mode === 'report' || alarmsRoutedElsewhere || pages?.emails?.length || notices?.emails?.length) return;
  const refusal = `EdgeSweeper: mode "${mode}" deletes, and nobody would hear of a wrong deletion. Give "pages" an e-mail address or a topic with a subscriber, or add "notify" to the config. If the alarms reach on-call in another way, set alarmsRoutedElsewhere to true.`;
  const topics = [pages?.topic ?? [], notices?.topic ?? []].flat();
  if (topics.length === 0) throw new UsageError(refusal);
  // The app may add its subscriptions after the sweeper. Those of an imported topic cannot be seen from here.
  const isSubscribed = (topic: ITopic) =>
    !Resource.isOwnedResource(topic) ||
    scope.node.root.node.findAll().some((each) => each instanceof CfnSubscription && each.topicArn === topic.topicArn);
  scope.node.addValidation({ validate: () => (topics.some(isSubscribed) ? [] : [refusal]) });
}

function warnMute(scope: Construct, id: string, what: string, actions: string): void {
  Annotations.of(scope).addWarningV2(
    `edge-sweeper:imported${id}`,
    `The ${what} is imported, so its policy cannot be changed here. No alarm is sent until that policy allows cloudwatch.amazonaws.com ${actions}.`,
  );
}
