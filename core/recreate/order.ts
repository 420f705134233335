import { textAt } from '../model/json.ts';
import type { OwnerReference } from '../model/kubernetes.ts';
import { addressOf, kindIdOf, kindOfOwner } from '../model/object.ts';
import type { Saved } from '../store/backups.ts';
import {
  ACCOUNT,
  accountOfToken,
  CLAIM,
  DEFINITION,
  isExceededQuota,
  kindOf,
  ownersOf,
  POD,
  QUOTA,
  refOf,
  STATEFUL_SET,
  WORKLOADS,
} from './kinds.ts';
import { manifestOf } from './manifest.ts';
import { uidsIn } from './uids.ts';

const isBuiltIn = ({ resource: { group } }: Saved) =>
  /^([a-z]*|(rbac\.authorization|networking|storage|scheduling|node|discovery|resource)\.k8s\.io)$/.test(group);

/** It calls a server that one of the workloads may run, and refuses everything until that is ready. */
const callsServer = ({ resource }: Saved) => /^(APIService|\w+WebhookConfiguration)$/.test(resource.kind);

/** Network plugins, meshes and proxies each have kinds of their own that restrict, and name them alike. */
const isCustomPolicy = (saved: Saved) => /(Policy|Quota|PeerAuthentication)$/.test(saved.resource.kind);

/** Earlier ranks are created first. */
const RANK = {
  /** What Pods use, and the built-in policies that restrict their traffic. */
  basics: 0,
  customPolicies: 1,
  barePods: 2,
  /** After what is already admitted, which they could refuse or change, and before what makes new Pods. */
  admissionRules: 3,
  workloads: 4,
  /** They may need a webhook that one of the workloads serves. */
  customKinds: 5,
  last: 6,
};

function rankOf(saved: Saved): number {
  const kind = kindOf(saved);
  if (callsServer(saved) || isExceededQuota(saved)) return RANK.last;
  if ([QUOTA, '/LimitRange'].includes(kind) || kind.startsWith('admissionregistration.k8s.io/'))
    return RANK.admissionRules;
  if (WORKLOADS.includes(kind)) return RANK.workloads;
  if (kind === POD) return RANK.barePods;
  if (isBuiltIn(saved) || kind === DEFINITION) return RANK.basics;
  return isCustomPolicy(saved) ? RANK.customPolicies : RANK.customKinds;
}

const restricts = (saved: Saved) =>
  kindOf(saved) === 'networking.k8s.io/NetworkPolicy' ||
  [RANK.customPolicies, RANK.admissionRules].includes(rankOf(saved));

/** The objects that go back to one cluster, and how they refer to each other. */
export class Batch {
  readonly #objects: readonly Saved[];
  readonly #byAddress: ReadonlyMap<string, Saved>;
  readonly #byUid: ReadonlyMap<string, Saved>;
  readonly #claims: ReadonlyMap<string | undefined, Saved[]>;

  constructor(objects: readonly Saved[]) {
    this.#objects = objects;
    this.#byAddress = new Map(objects.map((saved) => [addressOf(refOf(saved)), saved]));
    this.#byUid = new Map(objects.map((saved) => [saved.object.metadata.uid, saved]));
    const claims = objects.filter((saved) => kindOf(saved) === CLAIM);
    this.#claims = Map.groupBy(claims, ({ object }) => object.metadata.namespace);
  }

  /** In that namespace, or else in none. */
  find(namespace: string | undefined, kind: string, name: string | undefined): Saved | undefined {
    return this.#byAddress.get(`${namespace ?? ''}/${kind}/${name}`) ?? this.#byAddress.get(`/${kind}/${name}`);
  }

  owner(namespace: string | undefined, owner: OwnerReference): Saved | undefined {
    return this.find(namespace, kindIdOf(kindOfOwner(owner)), owner.name);
  }

  withUid(uid: string): Saved | undefined {
    return uid ? this.#byUid.get(uid) : undefined;
  }

  definitionOf({ resource: { plural, group } }: Saved): Saved | undefined {
    return this.find(undefined, DEFINITION, `${plural}.${group}`);
  }

  /** Each layer can be created at once, after those before it. */
  *layers(): Generator<Saved[]> {
    const needs = new Map(this.#objects.map((saved) => [saved, this.#needs(saved)]));
    const wants = new Map(this.#objects.map((saved) => [saved, this.#wants(saved)]));
    const ranks = new Map(this.#objects.map((saved) => [saved, rankOf(saved)]));
    // What restricts must not wait for an owner that comes after the workloads.
    const urgent = new Set(this.#objects.filter(restricts));
    for (const saved of urgent) {
      for (const owner of needs.get(saved) ?? []) {
        ranks.set(owner, Math.min(ranks.get(owner) ?? 0, RANK.admissionRules));
        urgent.add(owner);
      }
    }
    const left = new Set(this.#objects);
    const firstLeft = (others: Saved[] = []) => others.find((other) => left.has(other));
    while (left.size > 0) {
      const possible = [...left].filter((saved) => !firstLeft(needs.get(saved)));
      const ready = possible.filter((saved) => !firstLeft(wants.get(saved)));
      const byRank = Map.groupBy(ready.length > 0 ? ready : possible, (saved) => ranks.get(saved) ?? 0);
      const layer = byRank.get(Math.min(...byRank.keys())) ?? onCycle(left, (saved) => firstLeft(needs.get(saved)));
      for (const saved of layer) left.delete(saved);
      yield layer;
    }
  }

  /** What it cannot be created whole without. */
  #needs(saved: Saved): Saved[] {
    const { namespace } = saved.object.metadata;
    const owners = ownersOf(saved).map((owner) => this.owner(namespace, owner));
    return [this.find(undefined, '/Namespace', namespace), this.definitionOf(saved), ...owners].filter(
      (other) => other !== undefined,
    );
  }

  /** What it refers to in other ways. That comes first too, unless it needs this. */
  #wants(saved: Saved): Saved[] {
    const { metadata, spec, roleRef } = saved.object;
    const account = kindOf(saved) === POD ? textAt(spec, 'serviceAccountName') : accountOfToken(saved);
    return [
      this.find(metadata.namespace, ACCOUNT, account),
      this.find(metadata.namespace, `rbac.authorization.k8s.io/${textAt(roleRef, 'kind')}`, textAt(roleRef, 'name')),
      ...((kindOf(saved) === STATEFUL_SET && this.#claims.get(metadata.namespace)) || []),
      ...uidsIn(manifestOf(saved)).map((uid) => this.withUid(uid)),
    ].filter((other): other is Saved => other !== undefined && other !== saved);
  }
}

/** One object that, through others, needs itself. Once it goes without its owner, all the rest can have theirs. */
function onCycle([first]: Iterable<Saved>, next: (saved: Saved) => Saved | undefined): Saved[] {
  const seen = new Set<Saved>();
  let at = first;
  for (; at && !seen.has(at); at = next(at)) seen.add(at);
  return at ? [at] : [];
}
