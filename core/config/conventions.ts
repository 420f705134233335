import * as z from 'zod';
import { withApproval } from '../conventions/approval.ts';
import { argocd } from '../conventions/argocd/index.ts';
import { datum } from '../conventions/datum/index.ts';
import { flux } from '../conventions/flux.ts';
import { conventionOf } from '../conventions/form/convention.ts';
import { FormError } from '../conventions/form/form.ts';
import { helm } from '../conventions/helm.ts';
import { holdingSources } from '../conventions/holding-sources.ts';
import { hypershift } from '../conventions/hypershift.ts';
import { karmada } from '../conventions/karmada.ts';
import { kcp } from '../conventions/kcp.ts';
import { withSharing } from '../conventions/sharing.ts';
import type { Convention } from '../model/convention.ts';
import { UsageError } from '../model/errors.ts';
import { type InputOrigin, problemAt } from '../model/input/problems.ts';
import { suggest } from '../model/input/suggest.ts';
import type { Policy } from '../model/policy.ts';
import { fields, section, text } from './shapes.ts';

const BUILT_IN = ['datum', 'karmada', 'hypershift', 'kcp', 'flux', 'argocd', 'helm'] as const;

const dnsLabel = (what: string) =>
  text.regex(/^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/, `must be ${what}, in lower case, digits and dashes.`);
const namespace = dnsLabel('the name of one namespace');
const on = z.enum(['upstream', 'hub']);
const marks = z.union([text, z.record(text, z.string())]);
const remove = z.enum(['auto', 'approved']).describe('Whether what it finds goes by itself, or waits for approve.');

const source = fields({
  on: on.optional().describe('The server to ask. By default, the upstream.'),
  path: text.optional().describe('A URL prefix under which that server serves the API.'),
  group: z.string().trim().optional().describe("By default the copy's own, as are kind, namespace and name."),
  kind: text.optional().describe('Kind or Kind.group.'),
  namespace: text.optional(),
  name: text.optional(),
});

const read = fields({
  from: text.describe('A template.'),
  in: z.literal('contents').optional().describe("Read it from the namespace's objects, which must agree."),
  replace: z.record(z.string().min(1), z.string()).optional().describe('Text to replace in it first.'),
  pattern: text.optional().describe('An RE2 pattern for the whole value. Its named groups are the fields.'),
  json: z.boolean().optional().describe('The value is JSON, whose strings are the fields.'),
});

const form = fields({
  use: z.undefined().optional().meta({ not: {} }),
  name: dnsLabel('a name').describe('What findings and approve --convention call it.'),
  with: z.record(text, z.string()).optional().describe('The values of {param:KEY}.'),
  match: fields({
    kind: z
      .union([text, z.array(text).min(1)])
      .optional()
      .describe('Kind or Kind.group, or a list of them.'),
    namespace: text.optional().describe('A glob.'),
    name: text.optional().describe('A glob.'),
    labels: marks.optional().describe('A selector, as kubectl takes, or a mapping.'),
    annotations: marks.optional().describe('A selector, as kubectl takes, or a mapping.'),
    manager: text.optional().describe('A field manager.'),
  }).describe('The copies. Every given field must match.'),
  read: z.record(text, read).optional().describe('Named values, for the templates after them.'),
  require: z
    .array(z.tuple([z.string(), z.string()], 'must be a pair of templates, as in ["{label:KEY}", "{name}"].'))
    .optional()
    .describe("Pairs of templates that must be equal, or the object is not this convention's."),
  source: z.union([source, z.array(source).min(1)]).describe('What keeps a copy. All of a list must be absent.'),
  tenant: text.optional().describe("A template for the project. By default the source's namespace, else its name."),
  keep: z.array(text).optional().describe('Labels or annotations that hold a unit, as key or key=value.'),
  remove: remove.default('approved'),
}).superRefine((written, issues) => {
  if (BUILT_IN.some((name) => name === written.name)) {
    const message = `is that of a built-in convention. Rename yours, or write "use: ${written.name}" for that one.`;
    issues.addIssue({ code: 'custom', path: ['name'], message });
  }
  try {
    conventionOf(written);
  } catch (error) {
    if (!(error instanceof FormError)) throw error;
    issues.addIssue({ code: 'custom', path: [...error.path], message: error.message });
  }
});

const builtIn = <Name extends (typeof BUILT_IN)[number], Shape extends z.ZodRawShape>(
  name: Name,
  removes: z.infer<typeof remove>,
  shape: Shape,
) => fields({ use: z.literal(name), ...shape, remove: remove.default(removes) });

const gitOps = { on: on.default('hub').describe('The server that holds the sources.') };
const identifier = text.regex(/^[-\w.:]*$/, 'must be one value of letters, digits and dashes, without quotes in it.');

const mapping = z.discriminatedUnion(
  'use',
  [
    builtIn('datum', 'auto', {
      with: section({
        claimsNamespace: namespace.optional().describe('The hub namespace of hostname claims.'),
        domainsNamespace: namespace.optional().describe('The hub namespace of domain claims.'),
      }),
    }),
    // Nothing on a copy names its hub, so another hub's copies look stranded. `doctor` asks until `remove` is set.
    fields({ use: z.literal('karmada'), remove: remove.optional().meta({ default: 'approved' }) }),
    builtIn('hypershift', 'approved', {}),
    builtIn('kcp', 'auto', {
      with: fields({
        syncTargetName: identifier.describe("The SyncTarget's name."),
        syncTargetUID: identifier.describe("The SyncTarget's UID."),
        dnsNamespace: namespace.describe("The namespace of the workspaces' DNS objects."),
      }),
    }),
    builtIn('flux', 'approved', { with: section(gitOps) }),
    builtIn('argocd', 'approved', {
      with: section({
        ...gitOps,
        namespace: namespace.default('argocd').describe("Argo CD's own namespace, if no argocd-cm is found."),
        installationID: identifier
          .optional()
          .describe('Judge only this installation. By default, each that has an argocd-cm.'),
      }),
    }),
    builtIn('helm', 'approved', {}),
    form,
  ],
  {
    error: (issue) =>
      issue.code === 'invalid_union'
        ? `is not a built-in convention. ${suggest(String(Reflect.get(Object(issue.input), 'use')), BUILT_IN)}`
        : undefined,
  },
);

export type ConventionEntry = z.output<typeof mapping>;

const nameOf = (entry: ConventionEntry): string => entry.use ?? entry.name;

const entry = z.union([z.enum(BUILT_IN), mapping]).transform((written, issues): ConventionEntry => {
  if (typeof written !== 'string') return written;
  if (written !== 'kcp') return mapping.parse({ use: written });
  issues.addIssue('needs values. Write { use: kcp, with: { syncTargetName, syncTargetUID, dnsNamespace } }.');
  return z.NEVER;
});

export const conventionsSchema = z
  .array(entry)
  .min(1)
  .superRefine(
    (entries, issues) => {
      const names = entries.map(nameOf);
      names.forEach((name, index) => {
        if (names.indexOf(name) === index) return;
        issues.addIssue({ code: 'custom', path: [index], message: `repeats the name ${name}. Keep one of them.` });
      });
    },
    { when: ({ issues }) => issues.length === 0 },
  )
  .prefault(['datum']);

/** The part of a config that its conventions depend on. */
interface ConventionSettings extends Policy {
  readonly conventions: readonly ConventionEntry[];
  readonly upstream?: { readonly kind: 'milo' | 'kubernetes'; readonly clusterName: string } | undefined;
  readonly members?: object | undefined;
}

function plainConventionOf(entry: ConventionEntry, config: ConventionSettings): Convention {
  switch (entry.use) {
    case 'datum':
      return datum({ ...config, ...entry.with, upstream: config.upstream ?? { kind: 'milo' } });
    case 'karmada':
      return karmada;
    case 'hypershift':
      return holdingSources(hypershift());
    case 'kcp':
      return kcp(entry.with);
    case 'flux':
      return flux(entry.with);
    case 'argocd':
      return argocd(entry.with);
    case 'helm':
      return helm({ besideFlux: config.conventions.some(({ use }) => use === 'flux') });
    default:
      return conventionOf(entry);
  }
}

/** Adds what the entry asks for, both to the convention and to the one that it settles into. */
function completed(plain: Convention, entry: ConventionEntry): Convention {
  const { settle } = plain;
  const held = entry.use === 'flux' || entry.use === 'argocd' ? holdingSources(plain) : plain;
  // One operator owns everything in an edge namespace, so there nobody else can want a copy.
  const shared = entry.use === 'datum' ? held : withSharing(held);
  return {
    ...(entry.remove === 'auto' ? shared : withApproval(shared)),
    ...(settle && { settle: async (listOn) => completed(await settle(listOn), entry) }),
  };
}

export function conventionsOf(config: ConventionSettings): Convention[] {
  return config.conventions.map((entry) => completed(plainConventionOf(entry, config), entry));
}

/** Refuses a config whose other keys do not fit its conventions. */
export function checkNeeds(config: ConventionSettings, origin: InputOrigin): void {
  const refuse = (path: PropertyKey[], message: string) => {
    throw new UsageError(problemAt(origin, path, message));
  };
  const asksUpstream = (entry: ConventionEntry) =>
    entry.use === 'datum' || plainConventionOf(entry, config).asks?.some(({ on }) => on === 'upstream');

  config.conventions.forEach((entry, index) => {
    if (!config.upstream && asksUpstream(entry)) {
      refuse(['upstream'], `is missing. Add it, since the convention ${nameOf(entry)} asks it.`);
    }
    if (!config.members && entry.use === 'karmada') {
      refuse(['conventions', index], 'judges the copies on members. Remove "members: false".');
    }
  });
  if (config.rules.length > 0 && !config.conventions.some(({ use }) => use === 'datum')) {
    refuse(['rules'], "are only for Datum's marks. Add datum to conventions, or write them as a convention.");
  }
}
