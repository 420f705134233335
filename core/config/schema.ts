import * as z from 'zod';
import type { Document } from '../kube/kubeconfig/load.ts';
import { absolutePath } from '../model/input/path.ts';
import { type InputOrigin, validate } from '../model/input/problems.ts';
import type { Policy } from '../model/policy.ts';
import { type ConventionEntry, checkNeeds, conventionsSchema } from './conventions.ts';
import { duration, durationWithin } from './duration.ts';
import { type Receiver, receivers } from './receivers.ts';
import { secrets } from './secrets.ts';
import { fields, list, section, text } from './shapes.ts';

const serverKeys = (qps: number) => ({
  kubeconfig: text.optional().describe('A kubeconfig file. With no source, KUBECONFIG or ~/.kube/config is read.'),
  secret: text.optional().describe('The name or ARN of a Secrets Manager secret that holds a kubeconfig.'),
  eks: text.optional().describe('The name or ARN of an EKS cluster, reached with the AWS credentials at hand.'),
  inCluster: z.boolean().optional().describe("The cluster that this pod runs in, as the pod's service account."),
  context: text.optional().describe("The kubeconfig's context. Required when no source is named."),
  qps: z.number().min(0).default(qps).describe('The most requests per second. It drops on 429. 0 means no cap.'),
});

export const SOURCES = ['kubeconfig', 'secret', 'eks', 'inCluster'] as const;

function checkSource(server: Server, issues: z.RefinementCtx): void {
  const [first, second] = SOURCES.filter((source) => server[source] !== undefined && server[source] !== false);
  if (second) {
    issues.addIssue({ code: 'custom', path: [second], message: `cannot be given with ${first}. Keep one of them.` });
  } else if ((first === 'eks' || first === 'inCluster') && server.context) {
    issues.addIssue({ code: 'custom', path: ['context'], message: `has no meaning with ${first}. Remove it.` });
  } else if (!first && !server.context) {
    issues.addIssue(
      'names no cluster. Give it kubeconfig, secret, eks or inCluster, or a context of your default kubeconfig.',
    );
  }
}

const server = fields(serverKeys(400)).superRefine(checkSource);

const upstream = fields({
  ...serverKeys(50),
  kind: z.enum(['milo', 'kubernetes']).default('milo').describe('Milo with its projects, or one plain cluster.'),
  clusterName: text.optional().describe('For kind kubernetes: the name in its project marks. By default, single.'),
})
  .superRefine(checkSource)
  .refine(({ kind, clusterName }) => kind === 'kubernetes' || clusterName === undefined, {
    path: ['clusterName'],
    error: 'is only for "kind: kubernetes". Remove it, or set that kind.',
  });

const memberClusters = z.record(text, server).superRefine((clusters, issues) => {
  const names = Object.keys(clusters);
  if (names.length === 0) issues.addIssue('is empty. Name a member, or remove it.');
  for (const name of names.filter((name) => name === 'hub' || name === 'upstream')) {
    issues.addIssue({ code: 'custom', path: [name], message: `would be taken for the ${name} in reports. Rename it.` });
  }
});

// A name that nothing can have would match nothing in silence, and an exclusion would then hold nothing.
const globOf = (what: string) =>
  text.regex(
    /^([-a-z0-9.*?!^[\]]|\{[-a-z0-9.*?,]*\})*$/,
    `can match no ${what}. Write one name or glob per entry, in lower case, without spaces or curly quotes.`,
  );
const projectGlob = globOf('project');
const finalizerGlob = text.regex(
  /^([-\w./*?!^[\]]|\{[-\w./*?,]*\})*$/,
  'can match no finalizer. Write one name or glob per entry, without spaces or curly quotes.',
);
const namespaceName = text.regex(
  /^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/,
  'must be the name of one namespace, not a glob.',
);
const kindName = text.regex(
  /^([A-Z][A-Za-z0-9]*(\.[-a-z0-9.]+)?)?$/,
  'must be a kind as manifests write it, such as ConfigMap or Gateway.gateway.networking.k8s.io.',
);

const checkedMembers = fields({
  via: z.literal('karmada').optional().describe("Reach every member through the hub's cluster proxy."),
  clusters: memberClusters.optional().describe('Each member by its name in Karmada, with its own connection.'),
  ignore: list(globOf('member')).describe('Globs of the members that are never checked, such as dead edges.'),
}).refine(({ via, clusters }) => !(via && clusters), 'has both via and clusters. Keep one of them.');

const members = z.union(
  [z.literal(false), checkedMembers],
  'must be false, or a mapping with via, clusters or ignore. Leave it out to check the members that the hub lists.',
);

const rule = fields({
  name: text.describe('What reports call this rule.'),
  match: fields({
    namespace: namespaceName.optional().describe('The hub namespace that holds the objects.'),
    kind: kindName.optional().describe('Kind or Kind.group.'),
    labels: z.record(text, z.string()).optional().describe('Labels that an object must all have.'),
  })
    .refine(
      ({ namespace, kind, labels = {} }) => namespace || kind || Object.keys(labels).length > 0,
      'is empty, which would match everything. Give it a namespace, a kind or labels.',
    )
    .describe('Every given field must match.'),
  until: z.enum(['owner', 'last-edge-namespace']).describe('What must be gone before the objects go.'),
});

const rules = list(rule).superRefine((all, issues) => {
  all.forEach(({ name }, index) => {
    if (all.findIndex((other) => other.name === name) === index) return;
    issues.addIssue({
      code: 'custom',
      path: [index, 'name'],
      message: 'is taken by an earlier rule. Rename one of them.',
    });
  });
});

const silence = fields({
  member: text.optional().describe('The name of a member.'),
  group: text.optional().describe('An API group.'),
  project: text.optional().describe('The name of a project.'),
  until: z.iso.date('must be a date written as YYYY-MM-DD.').describe('The last day of the silence, in UTC.'),
  reason: text.describe('Why, for whoever reads the report.'),
}).refine(
  ({ member, group, project }) => [member, group, project].filter(Boolean).length === 1,
  'must name exactly one of member, group and project.',
);

const store = text.regex(
  /^(s3:\/\/[a-z0-9][a-z0-9.-]+[a-z0-9](\/.*)?|(?![A-Za-z0-9]+:\/\/|[sS]3:).+)$/,
  'must be a directory or s3://bucket/prefix, with the bucket in lower case.',
);

const count = z.int().min(0);

export const configSchema = fields({
  $schema: z.string().optional().describe('For editors. Ignored.'),
  hub: server.describe('The Karmada control plane that operators mirror into.'),
  upstream: upstream.optional().describe('Where customers write. It is only read, and needed if a convention asks it.'),
  store: store.describe('Holds the ledger, backups and reports: a directory, or s3://bucket/prefix.'),
  conventions: conventionsSchema.describe('Whose copies are swept: built-in conventions by name, and your own.'),
  depth: z.enum(['project', 'namespace', 'owner']).default('owner').describe('The last rule that is applied.'),
  grace: duration.prefault('30m').describe('How far apart two runs must find a unit stranded before it is due.'),
  graceAfterSignal: duration.prefault('1m').describe('Replaces grace for what a deletion signal names.'),
  limits: section({
    maxNamespaces: count.default(50).describe('The most namespaces removed within the window, over all runs.'),
    maxObjects: count.default(5000).describe('The most objects removed within the window, over all runs.'),
    maxPercent: z.number().min(0).max(100).default(20).describe('The largest stranded share in a full run.'),
    window: durationWithin('1s').prefault('1h').describe('The period that maxNamespaces and maxObjects cover.'),
  }).describe('A run that would pass a limit halts until it is approved.'),
  finalizers: section({
    strip: list(finalizerGlob).describe('Globs of the finalizers that may be removed. Never those of karmada.io.'),
    after: duration.prefault('15m').describe('How long an object terminates before it loses them.'),
  }).describe('What to do about objects that a finalizer holds.'),
  projects: section({
    include: z
      .array(projectGlob)
      .min(1)
      .optional()
      .describe(
        'Globs of the projects that belong to this upstream. Unset, a purged project that was never seen live needs approval.',
      ),
    exclude: list(projectGlob).describe('Globs of the projects whose objects are held.'),
  }).describe('Which projects are swept.'),
  backup: section({
    secrets: secrets
      .optional()
      .describe(
        'Whether backups include the data of Secrets, or whom it is sealed for. Unset, a unit with such data needs approval.',
      ),
    retention: durationWithin('1s').prefault('30d').describe('How long backups and reports are kept.'),
  }).describe('What is saved before a delete.'),
  requestTimeout: durationWithin('1ms', '1h').prefault('30s').describe('The deadline of a request, body included.'),
  members: members
    .nullish()
    .describe('The edge clusters. By default, those that the hub lists. With false, none is checked.'),
  rules: rules.describe('Rules for shared objects that have no anchor.'),
  silence: list(silence).describe('Known trouble that is reported, but kept out of the outcome and the alarms.'),
  notify: receivers.describe('Webhooks that get each notice, as JSON that Slack takes.'),
});

/** At most one of `kubeconfig`, `secret`, `eks` and `inCluster`. With none, the default kubeconfig and a `context`. */
export interface Server extends z.output<typeof server> {
  /** What a program gave in place of all these. */
  readonly given?: Document | undefined;
}

/** With neither `via` nor `clusters`, the hub's proxy is used if the hub lists members. */
interface MembersConfig extends z.output<typeof checkedMembers> {
  readonly clusters?: Readonly<Record<string, Server>> | undefined;
}

/** Durations are in milliseconds and paths are absolute. */
export interface Config extends Policy {
  /** What messages call this config, such as its file. */
  readonly origin: string;
  readonly hub: Server;
  readonly upstream?: (Server & { readonly kind: 'milo' | 'kubernetes'; readonly clusterName: string }) | undefined;
  readonly conventions: readonly ConventionEntry[];
  /** Undefined for `members: false`. */
  readonly members?: MembersConfig | undefined;
  readonly store: string;
  readonly requestTimeout: number;
  readonly notify: readonly Receiver[];
}

/** Paths are relative to `origin.directory`, or else to the working directory. Throws a `UsageError`. */
export function parseConfig(value: unknown, origin: InputOrigin & { readonly directory?: string | undefined }): Config {
  const {
    $schema: _,
    hub,
    upstream,
    members,
    store,
    projects,
    backup,
    ...rest
  } = validate(configSchema, value, origin);
  const absolute = (path: string) => absolutePath(path, origin.directory);
  const located = <S extends Server>(server: S): S =>
    server.kubeconfig ? { ...server, kubeconfig: absolute(server.kubeconfig) } : server;
  const locatedMembers = ({ clusters, ...others }: MembersConfig): MembersConfig => ({
    ...others,
    clusters: clusters && Object.fromEntries(Object.entries(clusters).map(([name, each]) => [name, located(each)])),
  });

  const config: Config = {
    ...rest,
    origin: origin.name,
    hub: located(hub),
    upstream: upstream && { ...located(upstream), clusterName: upstream.clusterName ?? 'single' },
    members: members === false ? undefined : locatedMembers(members ?? { ignore: [] }),
    projects: { include: projects.include ?? ['*'], isIncludeSet: !!projects.include, exclude: projects.exclude },
    backup: { secrets: backup.secrets, retention: backup.retention },
    store: store.startsWith('s3://') ? store : absolute(store),
  };
  checkNeeds(config, origin);
  return config;
}
