import { listOf, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/kubernetes.ts';
import type { ReadObject, ServerReader } from './read.ts';
import { findWebhooks, type WebhookFinding } from './webhooks.ts';

/** What keeps a namespace terminating, other than finalizers. */
export interface Causes {
  /** While any is down, nobody can see that the namespace is empty. */
  readonly apiServices: readonly { readonly name: string; readonly why: string }[];
  readonly webhooks: readonly WebhookFinding[];
  /** What the namespace controller last complained of, in its own words. */
  readonly conditions: readonly { readonly type: string; readonly message: string }[];
}

export const NO_CAUSES: Causes = { apiServices: [], webhooks: [], conditions: [] };

const conditionsOf = ({ status }: KubeObject) => listOf(valueAt(status, 'conditions'));

export async function findCauses(
  server: ServerReader,
  namespace: ReadObject,
  contents: readonly ReadObject[],
): Promise<Causes> {
  const apiServices = (await server.all({ group: 'apiregistration.k8s.io', kind: 'APIService' })).flatMap((object) =>
    conditionsOf(object)
      .filter(({ type, status }) => type === 'Available' && status !== 'True')
      .map(({ reason, message }) => ({
        name: object.metadata.name,
        why: [reason, message].filter(Boolean).join(': '),
      })),
  );
  const conditions = conditionsOf(namespace.object)
    .filter(({ status }) => status === 'True')
    .map((condition) => ({ type: textAt(condition, 'type') ?? '', message: textAt(condition, 'message') ?? '' }));
  return { apiServices, webhooks: await findWebhooks(server, namespace, contents), conditions };
}
