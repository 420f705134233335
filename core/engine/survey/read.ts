import { isEdgeNamespace, projectSelector, WITHOUT_PROJECT_LABEL } from '../../conventions/datum/marks.ts';
import { CLAIMS_NAMESPACE } from '../../conventions/datum/operators.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { Rule } from '../../model/policy.ts';
import type { Scope } from '../../model/request.ts';
import type { Ledger } from '../../store/ledger.ts';
import { CLAIM_RULE, type Item, matchesKind, unique } from '../item.ts';
import type { Listing, Scan } from './scan.ts';

/** Past this many projects or namespaces, a list per kind is less work than a list per kind in each. */
export const MANY = 50;

export async function readEverything(scan: Scan): Promise<Item[]> {
  const items = await scan.list(scan.kinds.map((resource) => ({ resource })));
  // Namespaces come last: one created meanwhile would otherwise look like objects without their namespace.
  return items.concat(await scan.namespaces({}));
}

function ruleListings(scan: Scan, rule: Rule): Listing[] {
  const labels = Object.entries(rule.match.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  const options = { namespace: rule.match.namespace, labelSelector: labels.join(',') || undefined, cached: true };
  return scan.kinds.filter((resource) => matchesKind(rule, resource)).map((resource) => ({ resource, ...options }));
}

/**
 * The namespaces in which these projects have something on one cluster. A label selector makes a server walk the whole
 * kind, which is quick only in its cache; what is found there is read again from storage.
 */
export async function nominate(scan: Scan, projects: readonly string[], rules: readonly Rule[]): Promise<string[]> {
  const selector = projectSelector(projects);
  const labelled = selector === undefined ? [] : [{ labelSelector: selector, cached: true }];
  const isTheirs = ({ marks }: Item) => marks.project !== undefined && projects.includes(marks.project);
  const listings = [
    ...labelled.flatMap((options) => scan.kinds.map((resource) => ({ resource, ...options }))),
    ...rules.flatMap((rule) => ruleListings(scan, rule)),
  ];
  const found = await Promise.all([
    scan.list(listings, isTheirs),
    ...[...labelled, { labelSelector: WITHOUT_PROJECT_LABEL, cached: true }].map(async (options) =>
      (await scan.namespaces(options)).filter((shell) => isEdgeNamespace(shell.name) && isTheirs(shell)),
    ),
  ]);
  return unique(found.flat().map((item) => item.namespace ?? item.name));
}

/** The namespaces that a scope names outright, and those of its projects that only the ledger may know. */
export function rememberedNamespaces({ projects = [], networks = [] }: Scope, ledger: Ledger): string[] {
  return [
    ...networks.map(({ namespace }) => namespace),
    ...Object.entries(ledger.origins).flatMap(([name, { project }]) => (projects.includes(project) ? [name] : [])),
    ...Object.values(ledger.sightings).flatMap(({ project, namespace }) =>
      projects.includes(project) ? [namespace] : [],
    ),
  ];
}

function claimListings(scan: Scan, projects: readonly string[]): Listing[] {
  const selectors = [projectSelector(projects) ?? [], WITHOUT_PROJECT_LABEL].flat();
  return ruleListings(scan, CLAIM_RULE).flatMap((listing) =>
    selectors.map((labelSelector) => ({ ...listing, labelSelector })),
  );
}

/** Everything in these namespaces, but of the claims, which all projects share, only those of `projects`. */
export async function readNamespaces(scan: Scan, names: readonly string[], projects: readonly string[]) {
  const listings = names.flatMap((namespace): Listing[] =>
    namespace === CLAIMS_NAMESPACE
      ? claimListings(scan, projects)
      : scan.kinds.map((resource) => ({ resource, namespace })),
  );
  const items = await scan.list(listings);
  const shells = names.map((name) => ({ name }));
  return items.concat(await scan.get(NAMESPACES, shells));
}
