import * as z from 'zod';
import { listOf, textAt, valueAt } from '../../model/json.ts';
import { isNamespace, isTerminating } from '../../model/object.ts';
import type { ReadObject, ServerReader } from './read.ts';

export interface WebhookFinding {
  readonly name: string;
  /** As `Kind/name`. */
  readonly configuration: string;
  /** `unknown` if only the API server can tell whether it answers. */
  readonly state: 'dead' | 'unknown';
  readonly why: string;
}

const CONFIGURATIONS = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'];

const words = z.array(z.string()).default([]);
const selectorSchema = z
  .object({
    matchLabels: z.record(z.string(), z.string()).default({}),
    matchExpressions: z.array(z.object({ key: z.string(), operator: z.string(), values: words })).default([]),
  })
  .prefault({});
const webhookSchema = z.object({
  name: z.string(),
  failurePolicy: z.string().optional(),
  clientConfig: z.object({ service: z.object({ namespace: z.string(), name: z.string() }).optional() }),
  rules: z
    .array(z.object({ operations: words, apiGroups: words, resources: words, scope: z.string().default('*') }))
    .default([]),
  namespaceSelector: selectorSchema,
  objectSelector: selectorSchema,
});
type Webhook = z.infer<typeof webhookSchema>;

function selects({ matchLabels, matchExpressions }: Webhook['objectSelector'], { object }: ReadObject): boolean {
  const labels = new Map(Object.entries(object.metadata.labels ?? {}));
  return (
    Object.entries(matchLabels).every(([key, value]) => labels.get(key) === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const fits = ['In', 'NotIn'].includes(operator)
        ? values.some((each) => each === labels.get(key))
        : labels.has(key);
      return fits === ['In', 'Exists'].includes(operator);
    })
  );
}

/** Whether it is asked about a write that the object still needs: its delete, or the removal of a finalizer. */
function intercepts({ rules, objectSelector }: Webhook, found: ReadObject): boolean {
  const { meta, object } = found;
  const { group, plural, namespaced } = meta.resource;
  const writes = [
    ...(isTerminating(meta) ? [] : [['DELETE', plural]]),
    ...(object.metadata.finalizers?.length ? [['UPDATE', plural]] : []),
    ...(isNamespace(meta) ? [['UPDATE', `${plural}/finalize`]] : []),
  ];
  const covers = (patterns: readonly string[], value: string) => patterns.includes('*') || patterns.includes(value);
  const coversPath = (pattern: string, path: string) => {
    const [[kind = '', part], [wanted = '', subresource]] = [pattern.split('/'), path.split('/')];
    return covers([kind], wanted) && (part === '*' || part === subresource);
  };
  const applies = ({ operations, apiGroups, resources, scope }: Webhook['rules'][number]) =>
    covers(apiGroups, group) &&
    covers([scope], namespaced ? 'Namespaced' : 'Cluster') &&
    writes.some(([verb = '', path = '']) => covers(operations, verb) && resources.some((one) => coversPath(one, path)));
  return selects(objectSelector, found) && rules.some(applies);
}

const SERVICES = { group: '', kind: 'Service' };
const SLICES = { group: 'discovery.k8s.io', kind: 'EndpointSlice' };

/** Undefined if its Service has a ready endpoint. The webhook itself is never called. */
async function healthOf({ clientConfig: { service } }: Webhook, server: ServerReader) {
  if (!service) return { state: 'unknown', why: 'It is called by URL.' } as const;
  const { namespace, name } = service;
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const services = await server.all(SERVICES, { namespace });
  const slices = await server.all(SLICES, { namespace, labelSelector });
  const found = services.find(({ metadata }) => metadata.name === name);
  const its = `Its Service ${namespace}/${name}`;
  if (server.cannotRead(SERVICES) || server.cannotRead(SLICES))
    return { state: 'unknown', why: `${its} could not be read.` } as const;
  if (!found) return { state: 'dead', why: `${its} does not exist.` } as const;
  if (textAt(found.spec, 'type') === 'ExternalName') return { state: 'unknown', why: `${its} is external.` } as const;
  const isReady = slices.some(({ endpoints }) =>
    listOf(endpoints).some((one) => valueAt(one, 'conditions.ready') !== false),
  );
  return isReady ? undefined : ({ state: 'dead', why: `${its} has no ready endpoint.` } as const);
}

/** The webhooks that must answer before a namespace can go, and are not known to be up. */
export async function findWebhooks(server: ServerReader, namespace: ReadObject, contents: readonly ReadObject[]) {
  const findings: WebhookFinding[] = [];
  for (const kind of CONFIGURATIONS) {
    for (const { metadata, webhooks } of await server.all({ group: 'admissionregistration.k8s.io', kind })) {
      for (const webhook of listOf(webhooks).flatMap((each) => webhookSchema.safeParse(each).data ?? [])) {
        const isInTheWay =
          webhook.failurePolicy !== 'Ignore' &&
          selects(webhook.namespaceSelector, namespace) &&
          [namespace, ...contents].some((found) => intercepts(webhook, found));
        const health = isInTheWay && (await healthOf(webhook, server));
        if (health) findings.push({ name: webhook.name, configuration: `${kind}/${metadata.name}`, ...health });
      }
    }
  }
  return findings;
}
