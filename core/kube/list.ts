import { isNamespaceName, type KubeObject, type Resource } from '../model/kubernetes.ts';
import { type Api, call, METADATA_LIST, refused, unanswered } from './api.ts';
import { ReplyTooLarge } from './http/exchange.ts';
import { apiVersionOf, collectionPathOf, describeResource } from './paths.ts';
import { isObject, metadataOnly } from './replies.ts';
import { KubeError, type ListOptions } from './types.ts';

const METADATA_PAGE = 2000;
const WHOLE_PAGE = 500;
/** So many of the largest objects that etcd stores still fit in one reply. */
export const SMALL_PAGE = 25;
const MOST_RESTARTS = 3;

interface Page {
  readonly kind?: unknown;
  readonly apiVersion?: unknown;
  readonly metadata: { readonly continue?: string; readonly resourceVersion?: string };
  readonly items?: readonly KubeObject[] | null;
}

export interface ListResult<T> {
  readonly items: T[];
  /** Where a watch of these items starts. */
  readonly resourceVersion: string;
}

type Picker<T> = (object: KubeObject) => T | undefined;

export async function list<T>(
  api: Api,
  resource: Resource,
  options: ListOptions,
  pick: Picker<T>,
): Promise<ListResult<T>> {
  let paging = {
    limit: options.sample ?? (options.smallPages ? SMALL_PAGE : options.whole ? WHOLE_PAGE : METADATA_PAGE),
    // A server's cache ignores the limit.
    cached: options.cached === true && options.sample === undefined,
  };
  for (let restarts = 0; ; restarts++) {
    try {
      return await readPages(api, resource, { ...options, ...paging }, pick);
    } catch (error) {
      if (!(error instanceof KubeError) || restarts === MOST_RESTARTS) throw error;
      const shrinkable = error.cause instanceof ReplyTooLarge && paging.limit > SMALL_PAGE;
      if (shrinkable) paging = { limit: paging.cached ? paging.limit : SMALL_PAGE, cached: false };
      else if (error.status !== 410) throw error;
    }
  }
}

async function readPages<T>(
  api: Api,
  resource: Resource,
  options: ListOptions & { readonly limit: number },
  pick: Picker<T>,
): Promise<ListResult<T>> {
  const { namespace, labelSelector, whole, sample = Infinity, cached, limit, managedFields } = options;
  const action = `list ${describeResource(resource)}${namespace === undefined ? '' : ` in ${namespace}`}`;
  if (namespace !== undefined && !isNamespaceName(namespace)) throw unanswered(api, action, 'that name is not valid');
  const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  const query = new URLSearchParams({ limit: String(limit) });
  if (labelSelector) query.set('labelSelector', labelSelector);
  if (options.name) query.set('fieldSelector', `metadata.name=${options.name}`);
  if (cached) query.set('resourceVersion', '0');

  const items: T[] = [];
  let seen = 0;
  // A function of its own, since a loop's variables would keep each page in memory while the next is awaited.
  const readPage = async () => {
    const path = `${collectionPathOf(resource, namespace)}?${query}`;
    const reply = await call(api, action, { method: 'GET', path, accept: whole ? undefined : METADATA_LIST });
    const page = reply.body;
    if (reply.status !== 200 || !isPage(page, resource, whole)) throw refused(api, action, reply);

    for (const item of page.items ?? []) {
      // A server that ignores the path must not put other namespaces' objects in this one.
      if (resource.namespaced && namespace && (item.metadata.namespace ?? namespace) !== namespace) continue;
      if (seen++ >= sample) break;
      const picked = pick(
        whole ? { ...type, ...item } : managedFields ? { metadata: item.metadata } : metadataOnly(item),
      );
      if (picked !== undefined) items.push(picked);
    }
    return page.metadata;
  };
  const tokens = new Set<string>();
  for (;;) {
    const { continue: next, resourceVersion = '' } = await readPage();
    // A page may be short, or even empty, and still not be the last. Only the lack of a token ends a list.
    if (!next || seen >= sample) return { items, resourceVersion };
    if (tokens.has(next)) throw unanswered(api, action, 'the server sends the same page again');
    tokens.add(next);
    await options.afterPage?.();
    query.set('continue', next);
    query.delete('resourceVersion');
  }
}

function isPage(body: unknown, resource: Resource, whole = false): body is Page {
  const { kind, apiVersion, metadata, items } = (body ?? {}) as Partial<Page>;
  // Some aggregated servers leave out empty items.
  const isEmpty = items === null || (items === undefined && resource.group !== '' && kind === `${resource.kind}List`);
  if (!metadata || !(isEmpty || (Array.isArray(items) && items.every(isObject)))) return false;
  if (kind === 'PartialObjectMetadataList') return !whole;
  if (apiVersion !== apiVersionOf(resource)) return false;
  // A custom resource may call its list anything, but its items say what they are.
  return (
    kind === `${resource.kind}List` || (resource.group !== '' && !items?.some((item) => item.kind !== resource.kind))
  );
}
