import {
  type Chain,
  Chains,
  type Config,
  type Connected,
  followAll,
  isKind,
  matcher,
  messageOf,
  PROJECTS,
  type Reader,
  UpstreamReader,
  type Verdict,
} from '../../core/index.ts';
import { WATCH_PROJECTS } from '../rbac/needs.ts';
import { ownerKindsOf, type Tour } from '../rbac/tour.ts';
import { count, listed } from '../terminal/text.ts';
import { type Check, type Fix, failed, isForbidden, note, ok } from './check.ts';
import type { Brief } from './clusters.ts';
import { lacking, whoAmI } from './permissions.ts';
import { checkWitness } from './witness.ts';

const TOPIC = 'upstream';

/** Asked for so that a list lacks it and a GET must follow, which tries both verbs. */
const NOBODY = 'edge-sweeper-doctor';

const failureOf = ({ verdict, notes }: Verdict) => (verdict === 'unknown' ? notes.join(' ') : undefined);

type Ask = (project: string, namespace?: string, owner?: Parameters<Chains['ofShared']>[2]) => Promise<Verdict>;

/** The projects that may be asked, or what is wrong. A read in a project that is gone would cost Milo a cache. */
async function liveProjects(upstream: Reader, config: Config, ask: Ask): Promise<Set<string>> {
  if (config.upstream?.kind === 'kubernetes') return new Set([config.upstream.clusterName]);
  const names = await upstream.list(PROJECTS, {}, ({ metadata }) => metadata.name);
  const failure = names.length === 0 ? 'it lists no Project.' : failureOf(await ask(NOBODY));
  if (failure) throw new Error(failure);
  return new Set(names);
}

/** Tries in one project each read that a sweep would make. Milo authorizes by project, so a review would not tell. */
async function tryReads(project: string, live: Set<string>, owners: ReturnType<typeof ownerKindsOf>, ask: Ask) {
  const reads = owners.flatMap(({ projects, ...kind }) => {
    const asked = [...projects].find((each) => live.has(each));
    return asked === undefined ? [] : { kind: kind.kind, fact: ask(asked, 'default', { ...kind, name: NOBODY }) };
  });
  const all = [{ kind: 'Namespace', fact: ask(project, NOBODY) }, ...reads];
  const failures = (await Promise.all(all.map(({ fact }) => fact))).flatMap((fact) => failureOf(fact) ?? []);
  return { kinds: all.map(({ kind }) => kind), failures };
}

export async function checkUpstream(connected: Connected, seen: Tour, { config, prescribe }: Brief): Promise<Check[]> {
  const { upstream, conventions } = connected;
  const { upstream: server } = config;
  if (!upstream || !server) return [];
  const look: Fix = { fix: `Check the server and the credentials that "upstream" names in ${config.origin}.` };
  const discovery = await upstream.discover().catch(messageOf);
  if (typeof discovery === 'string') return [failed(TOPIC, discovery, look)];

  const user = await whoAmI(upstream);
  const checks = [ok(TOPIC, `Connected${user ? ` as ${user}` : ''}.`)];
  const role = prescribe('upstream', 'read', user);
  const fail = (error: string, fix: Fix) => failed(TOPIC, error, isForbidden(error) ? role : fix);
  if (!config.conventions.some(({ use }) => use === 'datum')) return checks;
  const isMilo = server.kind === 'milo';
  if (isMilo && !discovery.resources.some((served) => isKind(served, PROJECTS))) {
    const fix = 'Point "upstream" at the root of Milo or, for a plain cluster, set "upstream.kind: kubernetes".';
    return [...checks, fail('it serves no Projects.', { fix })];
  }

  const reader = UpstreamReader.open(connected, new AbortController().signal, { lists: true });
  const follow = (chains: readonly Chain[]) => followAll(chains, reader);
  const ask: Ask = (project, namespace, owner) =>
    follow(new Chains(server, 'owner').ofShared(project, namespace, owner));
  const projects = await liveProjects(upstream, config, ask).catch(messageOf);
  if (typeof projects === 'string') return [...checks, fail(projects, look)];
  if (isMilo) checks.push(ok(TOPIC, `Lists ${count(projects.size, 'Project')}.`));
  const unwatched = isMilo && (await lacking(upstream, [WATCH_PROJECTS]).catch(() => undefined));
  if (unwatched) checks.push(note(TOPIC, `May not ${unwatched}, which only "watch" needs.`, role));

  const live = new Set([...projects].filter(matcher(config.projects.include)));
  const witness = await checkWitness(seen.hub, live, follow, conventions, config);
  const [project] = witness.project === undefined ? live : [witness.project];
  if (project === undefined) {
    return [...checks, fail('no project matches projects.include.', { fix: `Correct it in ${config.origin}.` })];
  }
  const { kinds, failures } = await tryReads(project, live, ownerKindsOf(seen, conventions), ask);
  const fix = 'Until upstream answers this, what rests on it is judged "unknown" and stays.';
  const reads =
    failures.length > 0 ? failures.map((each) => fail(each, { fix })) : [ok(TOPIC, `Can read ${listed(kinds)}.`)];
  return [...checks, ...reads, witness.check];
}
