import * as z from 'zod';
import { scanSchema } from './scan.ts';

const time = z.iso.datetime();
const count = z.int().nonnegative();

const verdictSchema = z.enum(['live', 'stranded', 'unknown', 'unattributed']);

export const reasonSchema = z.enum([
  // live
  'exists',
  'upstream-stuck',
  'deletion-begun',
  'scaffold-left',
  // stranded
  'project-gone',
  'namespace-gone',
  'namespace-replaced',
  'owner-gone',
  'last-edge-namespace-gone',
  'source-gone',
  'dropped',
  // unknown
  'no-proof',
  // unattributed
  'no-marks',
  'invalid-mark',
  'marks-disagree',
  'other-upstream',
]);

const evidenceSchema = z.object({
  server: z.string(),
  request: z.string().describe('The read, such as "GET /api/v1/namespaces/default".'),
  answer: z.enum(['present', 'absent', 'unknown']),
  detail: z.string().optional(),
  at: time,
  serverTime: time.optional().describe('For an absence: the Date header of the 404.'),
});

const fateSchema = z
  .enum(['deleted', 'terminating', 'present', 'unconfirmed'])
  .describe('How the run left it. "unconfirmed": it should go with what was deleted, but was not read again.');

const objectSchema = z.object({
  cluster: z.string().describe('"hub" or the name of a member.'),
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
  owners: z.array(z.string()).optional().describe('The UIDs of its owners.'),
  finalizers: z.array(z.string()).optional().describe('What keeps it, once it is terminating.'),
  fate: fateSchema.optional(),
});

export const doubtSchema = z.object({
  cause: z.enum([
    'in-use',
    'shared',
    'system',
    'no-witness',
    'sets-something-off',
    'not-all-ours',
    'listed-elsewhere',
    'unreadable',
  ]),
  object: objectSchema
    .pick({ cluster: true, apiVersion: true, kind: true, namespace: true, name: true })
    .optional()
    .describe('The object behind it, such as the Deployment that mounts a ConfigMap of the unit.'),
  message: z.string().describe('One sentence, such as "Deployment apps/web mounts it."'),
});

const questionSchema = z.enum(['unseen-project', 'unchecked-members', 'secret-data', 'stored-data']);

const findingSchema = z.object({
  key: z
    .string()
    .describe(
      '"<namespace>" for a namespace, else "<namespace>/<kind>/<name>" of the root. The kind has its group if a namesake exists.',
    ),
  alsoKeys: z.array(z.string()).optional().describe('The other roots, when several trees share an object.'),
  unit: z.enum(['namespace', 'tree', 'shared']),
  convention: z.string().optional().describe('The convention that attributed it.'),
  rule: z.string().optional().describe('The built-in or configured rule that matched.'),
  source: z
    .object({ kind: z.string(), namespace: z.string().optional(), name: z.string() })
    .optional()
    .describe('What its marks name as its source, in the words of that system: an Application, or a release.'),
  project: z.string().nullable(),
  namespace: z.string(),
  objects: z.array(objectSchema),
  verdict: verdictSchema,
  reason: reasonSchema,
  evidence: z.array(evidenceSchema),
  firstSeen: time.nullable().describe('The first run that found it stranded.'),
  dueAt: time.optional().describe('When its grace ends.'),
  begunBy: z.string().optional().describe('The run that began to remove it.'),
  wasRemoved: z.boolean().optional().describe('An earlier run reported it removed, while its namespace was closing.'),
  new: z.boolean().optional().describe('This run is the first to find it stranded.'),
  approved: z.boolean().optional(),
  approval: z
    .object({ by: z.string(), at: time, reason: z.string().optional() })
    .optional()
    .describe('Who approved it, when and why.'),
  needsApproval: z.string().optional().describe('Why it waits until "approve" selects it.'),
  questions: z
    .array(questionSchema)
    .optional()
    .describe('What needsApproval asks. projects.include, members and backup.secrets answer the first three for good.'),
  doubts: z
    .array(doubtSchema)
    .optional()
    .describe('If it is stranded: why someone may still want it. Only "approve --unit" answers a doubt.'),
  leftOnPurpose: z.boolean().optional().describe('It is held by a label or annotation that asks to keep it.'),
  unreviewed: z.boolean().optional().describe('It stays, since the run in scope.plan did not show all of it stranded.'),
  lacksRole: z.boolean().optional().describe('A server refused its removal for want of a role.'),
  recovery: z
    .enum(['recovering', 'recovered', 'lost'])
    .optional()
    .describe('It was wanted after its deletion began: whether it is back, on its way, or cannot return.'),
  newRecovery: z.boolean().optional().describe('This run made the wrong deletion, or is the first to find it.'),
  pageOwed: z
    .boolean()
    .optional()
    .describe('No receiver had taken the page for the wrong deletion when this run ended.'),
  silenced: z.boolean().optional(),
  action: z.enum(['none', 'waiting', 'held', 'due', 'removing', 'removed', 'blocked', 'failed']),
  notes: z.array(z.string()).describe('Why the action is what it is: holds, finalizers, refusals, what it waits for.'),
  irreversible: z
    .array(z.string())
    .optional()
    .describe('If it is stranded: what its removal takes that no restore brings back.'),
  createdAt: time.optional().describe('When the oldest of its objects was created.'),
  hostnames: z.array(z.string()).optional().describe('If it is stranded: the hostnames that its objects serve.'),
  hostnamesUnread: z
    .array(z.string())
    .optional()
    .describe('Kinds whose hostnames could not be read, so it may serve more than "hostnames" says.'),
  blockingFinalizers: z
    .array(z.string())
    .optional()
    .describe('If it is stranded: finalizers that the sweeper may not strip, so it stays until their controllers act.'),
  servedBy: z
    .array(z.object({ member: z.string(), since: time }))
    .optional()
    .describe('Members that still hold it.'),
});

const problemSchema = z.object({
  cause: z.enum(['hub', 'upstream', 'kind', 'member', 'removal', 'store', 'clock', 'stopped', 'internal']),
  message: z.string(),
  cluster: z.string().optional(),
  group: z.string().optional(),
  project: z.string().optional(),
  silenced: z.boolean().optional(),
});

const totalsSchema = z.object({
  projects: count,
  namespaces: count.describe('Edge namespaces in scope.'),
  objects: count.describe('Objects in scope, on all clusters.'),
  live: count.describe('Units by verdict, as are the next three.'),
  stranded: count,
  unknown: count,
  unattributed: count,
  waiting: count.describe('Units by action, as are the rest.'),
  held: count,
  due: count,
  removing: count,
  removed: count,
  blocked: count,
  failed: count,
});

/** A report without its lists: what the history of runs is made of. */
export const summarySchema = z.object({
  schemaVersion: z.literal(1),
  version: z.string().optional().describe('The release of edge-sweeper that made it. Absent before 0.2.0.'),
  runId: z.string(),
  mode: z.enum(['plan', 'apply']),
  outcome: z.enum(['complete', 'incomplete', 'failed', 'halted', 'paused']),
  trigger: z.enum(['schedule', 'manual', 'signal', 'resync']),
  startedBy: z.string(),
  startedAt: time,
  finishedAt: time,
  scope: z
    .object({
      projects: z.array(z.string()).optional(),
      networks: z.array(z.object({ namespace: z.string(), name: z.string() })).optional(),
      now: z.boolean().optional(),
      force: z.boolean().optional(),
      plan: z.string().optional().describe('The run that was reviewed. Only what it found stranded may go.'),
    })
    .describe('With neither projects nor networks, the whole hub.'),
  conventions: z.array(z.string()).optional().describe('The conventions that it judged by.'),
  totals: totalsSchema,
  left: count.optional().describe('The stranded units that neither this run nor an earlier one removed.'),
  closing: count
    .optional()
    .describe('The stranded units that an earlier run removed, if their namespaces were still closing.'),
  recoveries: count.optional().describe('How many wrong deletions it reports, if any.'),
});

const haltSchema = z.object({
  limit: z.enum(['witness', 'maxNamespaces', 'maxObjects', 'maxPercent']),
  message: z.string(),
  convention: z.string().optional().describe('The one that has no witness. Other conventions go on.'),
});

export const reportSchema = summarySchema.extend({
  members: z.array(z.string()).nullable().describe('The members that were to be checked; null when members are off.'),
  halts: z.array(haltSchema).describe('Why the run halted or, for a plan, would halt.'),
  haltsAhead: z.array(haltSchema).optional().describe('The limits that will halt a sweep once the grace has ended.'),
  paused: z.object({ reason: z.string(), by: z.string(), at: time }).optional(),
  touched: count
    .optional()
    .describe('How many units this run sent a write to. Absent if the results of its removals were lost.'),
  scan: scanSchema.optional().describe('Only in the report of a scan, which no store keeps.'),
  errors: z.array(problemSchema),
  omittedFindings: count
    .optional()
    .describe('How many findings were dropped from this old report to save space. Its run did nothing to them.'),
  findings: z.array(findingSchema).describe('Every unit but the plainly live ones, which totals counts.'),
});

export type Report = z.infer<typeof reportSchema>;
export type Summary = z.infer<typeof summarySchema>;
export type Finding = z.infer<typeof findingSchema>;
export type Doubt = z.infer<typeof doubtSchema>;
export type Question = z.infer<typeof questionSchema>;
export type Evidence = z.infer<typeof evidenceSchema>;
export type Fate = z.infer<typeof fateSchema>;
export type Problem = z.infer<typeof problemSchema>;
export type Halt = Report['halts'][number];
export type Action = Finding['action'];
export type Reason = Finding['reason'];

/** No grace ends this wait: only `approve` does. */
export const awaitsApproval = ({ action, needsApproval, approved }: Finding): boolean =>
  action === 'waiting' && needsApproval !== undefined && !approved;

/** The broadest option of `approve` that approves a unit. The narrower ones approve it too. */
export function approvedBy({
  reason,
  doubts = [],
}: {
  readonly reason: Reason;
  readonly doubts?: readonly Doubt[] | undefined;
}): 'convention' | 'project' | 'unit' {
  if (doubts.some(({ cause }) => cause !== 'no-witness')) return 'unit';
  return doubts.length > 0 || reason === 'dropped' ? 'project' : 'convention';
}

/** The same for one doubt in every run. The text of a failure varies, so all unreadable kinds count as one doubt. */
export function idOfDoubt({ cause, object, message }: Doubt): string {
  if (cause === 'unreadable' || cause === 'no-witness' || cause === 'system') return cause;
  const isOneOfSeveral = !object || cause === 'shared' || cause === 'sets-something-off';
  return `${cause} ${isOneOfSeveral ? message : [object.cluster, object.kind, object.namespace, object.name].join('/')}`;
}

/** What an approval must have been given in view of. Anything that appears later voids it. */
export const questionsOf = ({ reason, doubts = [] }: Parameters<typeof approvedBy>[0]): string[] => [
  ...(reason === 'dropped' ? [reason] : []),
  ...doubts.map(idOfDoubt),
];
