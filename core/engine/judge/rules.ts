import { NETWORK, NO_MILO_PROJECT } from '../../conventions/datum/operators.ts';
import type { Policy } from '../../model/policy.ts';
import { unique } from '../item.ts';
import { type About, type Owner, type Ruling, unattributed } from '../question.ts';
import { type Fact, type Found, Inquiry, presentIn, withName, withUid } from './inquiry.ts';
import { after, LIVE, ruleOn, stranded, unknown, unlessAnyLives } from './rulings.ts';

type Depth = Policy['depth'];

/** A ruling on an edge namespace, with the name of the upstream namespace that has its UID, if one was found. */
export type NamespaceRuling = Ruling & { readonly matched?: string };

const nowOf = (inquiry: Inquiry) => inquiry.options.clock.now();

/** With a plain Kubernetes upstream, the only project is the one that stands for that cluster. */
export function ruleOnCluster({ project, options: { upstream } }: Inquiry): Ruling {
  if (upstream.kind === 'milo' || project === upstream.clusterName) return LIVE;
  return unattributed(
    'other-upstream',
    `It is marked ${project}, and upstream.clusterName is ${upstream.clusterName}.`,
  );
}

/** Rule 1. */
async function ruleOnProject(inquiry: Inquiry): Promise<Ruling> {
  if (inquiry.options.upstream.kind !== 'milo') return ruleOnCluster(inquiry);
  const fact = await inquiry.itself();
  if (fact.state === 'absent' && inquiry.project === NO_MILO_PROJECT) {
    const note = `It is marked ${NO_MILO_PROJECT}, as by an operator that runs without Milo.`;
    return { ...unattributed('other-upstream', note), evidence: [fact.evidence] };
  }
  return ruleOn(fact, 'Project', 'project-gone', nowOf(inquiry));
}

/** Why nothing can be concluded inside the project, if that is so. */
async function doubtAbout(inquiry: Inquiry): Promise<Ruling | undefined> {
  const listed = await inquiry.namespaces();
  if (!listed.found) return unknown(listed.evidence);
  if (inquiry.options.upstream.kind !== 'milo' || withName(listed, 'default')) return undefined;
  const why = `upstream: project ${inquiry.project} lists no namespace "default", so it is not ready or has lost its storage.`;
  return unknown({ ...listed.evidence, answer: 'unknown' }, why);
}

/** Rule 2. */
async function ruleOnUid(inquiry: Inquiry, uid: string, names: readonly string[]): Promise<NamespaceRuling> {
  const askByName = () => Promise.all(names.map((name) => inquiry.namespace(name)));
  const matchAmong = (facts: readonly Fact[]): NamespaceRuling | undefined => {
    for (const fact of facts) {
      if (fact.state !== 'present' || fact.found.uid !== uid) continue;
      return { ...ruleOn(fact, 'Namespace', 'namespace-gone', nowOf(inquiry)), matched: fact.found.name };
    }
    return undefined;
  };
  const settled = (inquiry.asksByName && matchAmong(await askByName())) || (await doubtAbout(inquiry));
  if (settled) return settled;
  const listed = await inquiry.namespaces();
  const inList = withUid(listed, uid);
  const facts = inList ? [presentIn(listed, inList)] : await askByName();
  const match = matchAmong(facts);
  if (match) return match;
  const failed = facts.find(({ state }) => state === 'unknown');
  if (failed) return unknown(failed.evidence);
  const evidence = [{ ...listed.evidence, detail: `none has UID ${uid}` }, ...facts.map((fact) => fact.evidence)];
  if (facts.length === 0) {
    return {
      ...unattributed('no-marks', 'No mark names an upstream namespace whose absence could be proven.'),
      evidence,
    };
  }
  return stranded(facts.some(({ state }) => state === 'present') ? 'namespace-replaced' : 'namespace-gone', evidence);
}

/** Rules 1 and 2. */
async function locate(inquiry: Inquiry, uid: string, names: readonly string[], depth: Depth): Promise<NamespaceRuling> {
  const project = await ruleOnProject(inquiry);
  if (project.verdict !== 'live' || depth === 'project') return project;
  const namespace = await ruleOnUid(inquiry, uid, names);
  return { ...after(project, namespace), matched: namespace.matched };
}

/** Rules 1 and 2, and a guard against a wrong mark: no other project that its contents name may have its UID. */
export async function ruleOnNamespace(
  inquiry: Inquiry,
  { uid, names, rivals }: Pick<About<'namespace'>, 'uid' | 'names' | 'rivals'>,
  depth: Depth,
): Promise<NamespaceRuling> {
  const ruling = await locate(inquiry, uid, names, depth);
  if (ruling.verdict !== 'stranded') return ruling;
  for (const rival of rivals) {
    const { verdict, evidence, ...rest } = await locate(new Inquiry(rival, inquiry.options), uid, names, 'namespace');
    const both = [...ruling.evidence, ...evidence];
    if (verdict === 'unknown') return { ...rest, verdict, evidence: both };
    if (verdict !== 'live') continue;
    const note = `It is marked ${inquiry.project}, but project ${rival} has the namespace with its UID.`;
    return { ...unattributed('marks-disagree', note), evidence: both };
  }
  return ruling;
}

/** A Network that is being deleted counts as gone, since it waits for its contexts to go first. */
async function ruleOnNetwork(inquiry: Inquiry, namespace: string, name: string, uid?: string): Promise<Ruling> {
  const asGone = (fact: Fact, matters: (found: Found) => boolean) => {
    const isGone = fact.state === 'present' && (fact.found.deletedAt !== undefined || !matters(fact.found));
    if (!isGone) return ruleOn(fact, NETWORK.kind, 'owner-gone', nowOf(inquiry));
    const detail = `${fact.evidence.detail}, ${matters(fact.found) ? 'being deleted' : 'another Network'}`;
    return stranded('owner-gone', [{ ...fact.evidence, detail }]);
  };
  const named = asGone(await inquiry.object(NETWORK, namespace, name), () => true);
  if (named.verdict !== 'stranded' || uid === undefined) return named;

  const listed = await inquiry.all(NETWORK);
  if (!listed.found) return unknown(listed.evidence);
  const inList = withUid(listed, uid);
  const others = unique([...((await inquiry.namespaces()).found?.values() ?? [])].map((found) => found.name));
  const facts = inList
    ? [presentIn(listed, inList)]
    : await Promise.all(others.filter((other) => other !== namespace).map((ns) => inquiry.object(NETWORK, ns, name)));
  return unlessAnyLives([named, ...facts.map((fact) => asGone(fact, (found) => found.uid === uid))]);
}

/** Rule 3, and rule 4 for NetworkContexts. `namespace` is the upstream namespace to ask in. */
export async function ruleOnOwners(inquiry: Inquiry, namespace: string, owners: readonly Owner[]): Promise<Ruling> {
  const ruleOnOwner = async (owner: Owner) =>
    'network' in owner
      ? ruleOnNetwork(inquiry, namespace, owner.network, owner.uid)
      : ruleOn(await inquiry.object(owner, namespace, owner.name), owner.kind, 'owner-gone', nowOf(inquiry));
  return unlessAnyLives(await Promise.all(owners.map(ruleOnOwner)));
}

/** Rule 4, for a shared object kept until its owner is gone. It has no UID to match, so it is followed by names. */
export async function ruleOnShared(inquiry: Inquiry, question: About<'shared'>, depth: Depth): Promise<Ruling> {
  const { namespace, owner } = question;
  const project = await ruleOnProject(inquiry);
  if (project.verdict !== 'live' || depth === 'project' || namespace === undefined) return project;
  const doubt = inquiry.asksByName ? undefined : await doubtAbout(inquiry);
  if (doubt) return after(project, doubt);
  const home = after(
    project,
    ruleOn(await inquiry.namespace(namespace), 'Namespace', 'namespace-gone', nowOf(inquiry)),
  );
  if (home.verdict !== 'live' || depth === 'namespace' || !owner) return home;
  return after(home, await ruleOnOwners(inquiry, namespace, [owner]));
}
