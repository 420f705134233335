import { ChangeMessageVisibilityCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import { type Message, messageOf } from '../../core/index.ts';
import { AWS_DEADLINES } from '../function/aws.ts';

const MESSAGES_PER_REQUEST = 10;
const LEASE_SECONDS = 60;

export class Queue {
  readonly #url: string;
  readonly #client = new SQSClient({ ...AWS_DEADLINES, useQueueUrlAsEndpoint: false });

  constructor(url: string) {
    this.#url = url;
  }

  async send(messages: readonly Message[]): Promise<void> {
    const entries = messages.map((message, index) => ({ Id: String(index), MessageBody: JSON.stringify(message) }));
    const requests = Map.groupBy(entries, (_, index) => Math.floor(index / MESSAGES_PER_REQUEST));
    const sendOne = async (Entries: typeof entries) => {
      const { Failed } = await this.#client.send(new SendMessageBatchCommand({ QueueUrl: this.#url, Entries }));
      if (Failed?.[0]) throw new Error(Failed[0].Message ?? Failed[0].Code);
    };
    try {
      await pMap(requests.values(), sendOne, { concurrency: 8 });
    } catch (cause) {
      throw new Error(`Cannot send work to the queue ${this.#url}: ${messageOf(cause)}`, { cause });
    }
  }

  /**
   * Hides a message only for as long as `work` lives. Lambda demands a visibility timeout above the function's own,
   * after which a failed or killed worker's batch would come back too late for its run.
   */
  async lease(ReceiptHandle: string, work: () => Promise<void>): Promise<void> {
    const input = { QueueUrl: this.#url, ReceiptHandle, VisibilityTimeout: LEASE_SECONDS };
    // A lease that lapses costs a second delivery, which does no harm.
    const renew = () => this.#client.send(new ChangeMessageVisibilityCommand(input)).catch(() => {});
    const timer = setInterval(renew, (LEASE_SECONDS * 1000) / 4);
    try {
      await renew();
      await work();
    } finally {
      clearInterval(timer);
    }
  }

  close(): void {
    this.#client.destroy();
  }
}
