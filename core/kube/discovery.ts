import * as z from 'zod';
import { messageOf } from '../model/errors.ts';
import { type GroupKind, isKind, type Resource } from '../model/kubernetes.ts';
import { type Api, call, refused, unanswered } from './api.ts';
import { apiVersionOf, describeResource, versionPathOf } from './paths.ts';
import { type Discovery, KubeError } from './types.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

/** Go writes an empty list as null, or leaves it out. */
function many<Item extends z.ZodType>(item: Item) {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const name = z.string();
const verbs = many(name);
const responseKind = z.object({ kind: name.optional() }).nullish();
const aggregatedVersion = z.object({
  version: name,
  freshness: name.optional(),
  resources: many(z.object({ resource: name, responseKind, scope: name.optional(), verbs })),
});
const legacyVersion = z.object({ version: name });

const rootSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('APIGroupDiscoveryList'),
    items: many(
      z.object({ metadata: z.object({ name: name.default('') }).prefault({}), versions: many(aggregatedVersion) }),
    ),
  }),
  z.object({ kind: z.literal('APIVersions'), versions: many(name) }),
  z.object({
    kind: z.literal('APIGroupList'),
    groups: many(z.object({ name, versions: many(legacyVersion), preferredVersion: legacyVersion.optional() })),
  }),
]);

const resourceListSchema = z.object({
  groupVersion: name,
  resources: many(z.object({ name, kind: name, namespaced: z.boolean(), verbs })),
});

/** What one version of a group serves, or why that is not known. */
interface Served {
  readonly group: string;
  readonly resources: Discovery['resources'];
  readonly why?: string;
}

export async function discover(api: Api): Promise<Discovery> {
  const [core, groups] = await Promise.all([readRoot(api, '/api'), readRoot(api, '/apis')]);
  if (!core.some(({ resources }) => resources.length > 0)) {
    throw unanswered(api, 'discover the core group', core[0]?.why ?? 'the server lists nothing in it');
  }

  const resources = new Map<string, Discovery['resources'][number]>();
  const broken = new Map<string, Discovery['broken'][number]>();
  for (const { group, resources: served, why } of [...core, ...groups]) {
    if (why && !broken.has(group)) broken.set(group, { group, why });
    for (const resource of served) {
      if (!resources.has(describeResource(resource))) resources.set(describeResource(resource), resource);
    }
  }
  return { resources: [...resources.values()], broken: [...broken.values()] };
}

/** The resource of a kind, or undefined if it is not served. Throws if its API group is broken, and so may hide it. */
export function findServed({ resources, broken }: Discovery, kind: GroupKind): Resource | undefined {
  const resource = resources.find((served) => isKind(served, kind));
  const failure = broken.find(({ group }) => group === kind.group);
  if (!resource && failure) throw new KubeError(failure.why);
  return resource;
}

/** Each group's versions, the most preferred first. */
async function readRoot(api: Api, path: string): Promise<Served[]> {
  const root = await read(api, path, rootSchema, AGGREGATED);
  switch (root.kind) {
    case 'APIGroupDiscoveryList':
      return root.items.flatMap(({ metadata, versions }) =>
        versions.map((each) => fromAggregated(api, metadata.name, each)),
      );
    case 'APIVersions':
      return Promise.all(root.versions.map((version) => readVersion(api, '', version)));
    case 'APIGroupList':
      return Promise.all(
        root.groups.flatMap(({ name: group, versions, preferredVersion }) => {
          const ordered = new Set([preferredVersion ?? [], versions].flat().map(({ version }) => version));
          return [...ordered].map((version) =>
            readVersion(api, group, version).catch((error) => {
              if (api.signal.aborted) throw error;
              return { group, resources: [], why: messageOf(error) };
            }),
          );
        }),
      );
  }
}

function fromAggregated(api: Api, group: string, served: z.output<typeof aggregatedVersion>): Served {
  const { version, freshness } = served;
  if (freshness === 'Stale') {
    const why = `${api.name}: ${apiVersionOf({ group, version })} does not answer. Check the APIService ${version}.${group}.`;
    return { group, resources: [], why };
  }
  const resources = served.resources.flatMap(({ resource: plural, responseKind, scope, verbs }) =>
    responseKind?.kind
      ? { group, version, plural, kind: responseKind.kind, namespaced: scope === 'Namespaced', verbs }
      : [],
  );
  return { group, resources };
}

async function readVersion(api: Api, group: string, version: string): Promise<Served> {
  const listed = await read(api, versionPathOf({ group, version }), resourceListSchema);
  const resources = listed.resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name: plural, ...rest }) => ({ group, version, plural, ...rest }));
  return { group, resources };
}

async function read<Schema extends z.ZodType>(api: Api, path: string, schema: Schema, accept?: string) {
  const action = `discover ${path}`;
  const reply = await call(api, action, { method: 'GET', path, accept });
  const parsed = schema.safeParse(reply.body);
  if (reply.status !== 200 || !parsed.success) throw refused(api, action, reply);
  return parsed.data;
}
