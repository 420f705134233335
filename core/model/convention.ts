// The seam between the engine and the platforms whose copies it understands. A convention says what an object is, and
// sends no request. The engine does the asking, and keeps every safety rule.
import * as z from 'zod';
import type { ConventionHostnames } from './hostnames.ts';
import type { GroupKind, Metadata } from './kubernetes.ts';
import type { ObjectMeta, Snapshot } from './object.ts';
import { type Doubt, type Evidence, type Finding, type Reason, reasonSchema } from './report.ts';
import type { Scope } from './request.ts';
import type { ListKind, Sharing } from './sharing.ts';

const groupKindSchema = z.object({ group: z.string(), kind: z.string() });

const sourceRefSchema = z.object({
  on: z.enum(['upstream', 'hub']),
  /** A URL prefix under which the server serves this source's API. Its parts must be escaped already. */
  path: z.string().optional(),
  /** Given a whole `Resource`, discovery is not asked. A kind that is not served proves nothing. */
  kind: groupKindSchema.extend({
    version: z.string().optional(),
    plural: z.string().optional(),
    namespaced: z.boolean().optional(),
  }),
  /** Left out for a namespaced kind, it is the Namespace that the link before found. */
  namespace: z.string().optional(),
  /** Left out, only a list can find the `uid`, and nothing can prove that it is absent. */
  name: z.string().optional(),
  /** Only the object with this UID is the source, whatever its name. Without it, any object of that name is. */
  uid: z.string().optional(),
  /** An object of this name that has the label with another value is not the source. */
  label: z.object({ key: z.string(), value: z.string() }).optional(),
  /** What its system calls it, if that is not its kind. */
  called: z.string().optional(),
  /** It is any object, of its kind or the other ones, that fits `selector` and has its `name` in `nameLabel`. */
  labelled: z.object({ selector: z.string(), nameLabel: z.string(), otherKinds: z.array(groupKindSchema) }).optional(),
  /** It keeps the copy only while its inventory has this address. Otherwise the copy is `dropped`. */
  mustList: z.string().optional(),
  /** It may be in any namespace of its server. */
  anyNamespace: z.boolean().optional(),
  /** It counts as absent once it is being deleted. */
  unlessTerminating: z.boolean().optional(),
  /** Its server proves nothing unless its list of this kind has an object of this name or, for `*`, any object. */
  expects: z.object({ name: z.string(), otherwise: z.string() }).optional(),
  /** The reason to report if it is absent: by default, `source-gone`. */
  gone: reasonSchema.optional(),
  /** The same, if its name is taken by an object with another UID. */
  replaced: reasonSchema.optional(),
});

/** One object whose existence keeps a copy. */
export type SourceRef = z.infer<typeof sourceRefSchema>;

/** The server that a source is on. */
export type SourceHost = SourceRef['on'];

/** Outermost first, such as Project, Namespace, Gateway. It breaks at the first link that is absent. */
export type Chain = SourceRef[];

const selectorSchema = z.object({ kind: groupKindSchema, key: z.string() });

/** The objects of a kind, on any cluster, for which the convention's `keysOf` gives this key. */
export type Selector = z.infer<typeof selectorSchema>;

const chains = z.array(z.array(sourceRefSchema));

/** What must be proven for a unit to go. It is plain data, so that a later run can ask again with no object left. */
export const sourcesSchema = z.object({
  /** What reports, `--project` and `projects` call the project. */
  tenant: z.string(),
  /** It is stranded when every one of them breaks. */
  chains,
  /** If one of these is whole, a stranded unit stays all the same, and its finding says so. */
  keptBy: chains.optional(),
  /** It is live while one of these objects is not stranded itself, and goes after them all. */
  usedBy: selectorSchema.optional(),
  /** It waits until none of these objects is left. */
  goesAfter: z.array(selectorSchema).optional(),
  /** Why a person must agree before it goes. */
  needsApproval: z.string().optional(),
  /** A deletion signal for one of these names, in its namespace, has it in scope. */
  parts: z.array(z.string()).optional(),
  /** For a namespace: what to give back in its snapshot's `origin`. */
  names: z.array(z.string()).optional(),
  /** What the finding names as its `rule`. */
  rule: z.string().optional(),
});

export type Sources = z.infer<typeof sourcesSchema>;

export interface Attribution extends Sources {
  /**
   * The chains which, if one is whole, show that the hub and the server of the sources belong together. `true` stands
   * for its own `chains`. Without it, this copy is no witness.
   */
  readonly witness?: true | Chain[] | undefined;
  /** Copies of one convention need a witness, and count toward `maxPercent`, in each pool apart. */
  readonly pool?: string | undefined;
  /** Its `needsApproval` says only that the config asks approval for all of its convention's units. */
  readonly isApprovalBlanket?: boolean | undefined;
  /** Its unit needs approval, for this reason, unless a root of the same convention and kind is live. */
  readonly needsLivePeer?: string | undefined;
  /**
   * Its part in a tree, if it is not a plain root:
   * - A `dependent` is never judged alone. While its source lives, it keeps the tree that it is in.
   * - A `mirror` is the copy of the very source that it names. If only another owner keeps it, it needs approval.
   * - A `placeholder` only stands for what it owns. Without dependents it does not count toward `maxPercent`.
   */
  readonly role?: 'dependent' | 'mirror' | 'placeholder' | undefined;
  /** Owners of these kinds do not keep it. */
  readonly ignoresOwners?: readonly GroupKind[] | undefined;
  /** For a namespace: it does not say itself whose it is, so the store remembers that. */
  readonly inferred?: boolean | undefined;
  /** For a namespace: its contents are judged one by one only while it is live, and otherwise only with it. */
  readonly encloses?: boolean | undefined;
}

/** The object is a convention's, but nothing can be asked about it. */
export interface Unattributed {
  readonly unattributed: Reason;
  readonly note: string;
  readonly tenant?: string | undefined;
}

/** A source that was found. */
export interface Found {
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string;
  readonly createdAt: number;
  readonly deletedAt: number | undefined;
  readonly finalizers: readonly string[] | undefined;
}

export interface Verdict {
  readonly verdict: Finding['verdict'];
  readonly reason: Reason;
  readonly evidence: readonly Evidence[];
  readonly notes: readonly string[];
  /** What the deciding chain found, outermost first, as far as it was whole. */
  readonly found?: readonly Found[] | undefined;
  /** The last object that a link of that chain `expects` by name. */
  readonly expected?: Found | undefined;
  /** The source in `keptBy` that exists. */
  readonly keeper?: SourceRef | undefined;
  /** It is unknown because a read was forbidden. */
  readonly forbidden?: boolean | undefined;
  readonly needsApproval?: string | undefined;
  /** Why someone may want it, although it is stranded. */
  readonly doubts?: readonly Doubt[] | undefined;
}

/** A kind whose deletions name a scope to sweep at once. */
export interface Signal {
  readonly on: SourceRef['on'];
  readonly kind: SourceRef['kind'];
  scopeOf(deleted: Metadata): Scope;
}

/** One term of a label selector. Without `values`, the key must be there or, if `negated`, must not. */
export interface Requirement {
  readonly key: string;
  readonly values?: readonly string[] | undefined;
  /** With `values`: the key is missing, or has none of them. */
  readonly negated?: boolean | undefined;
}

/** Objects, described so that an admission policy can test for them. Every given field must match. */
export interface Match {
  /** Left out, it holds on the hub and on the members. */
  readonly on?: 'hub' | 'member' | undefined;
  /** `Kind` or `Kind.group`. */
  readonly kind?: string | undefined;
  /** An anchored RE2 pattern, as is `name`. No cluster-scoped object matches it. */
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labels?: readonly Requirement[] | undefined;
  readonly annotations?: readonly Requirement[] | undefined;
}

/** Sources that a convention may ask for. */
export interface SourceKind {
  readonly on: SourceRef['on'];
  /** Left out, it varies: the kinds are those in the chains of the copies that the convention attributes. */
  readonly kind?: SourceRef['kind'] | undefined;
  /** It is asked for under a `path`, so the server's root may neither serve it nor hold the role for it. */
  readonly underPath?: boolean | undefined;
  /** Only some copies ask for it, so a server need not serve it. */
  readonly optional?: boolean | undefined;
}

/** Says whose an object is, and what to ask for. Only `name`, `reads` and `attribute` are needed. */
export interface Convention extends ConventionRoles, ConventionHelp {
  /** What findings and `approve --convention` call it. */
  readonly name: string;
  /** What an `ObjectMeta` must hold for it. Nothing else of an object's labels, annotations or content is kept. */
  readonly reads: {
    readonly keys: readonly string[];
    /** Dotted paths to strings. These kinds are listed whole, in `namespace` or everywhere. */
    readonly fields?: readonly { readonly kind: GroupKind; readonly namespace?: string; readonly path: string }[];
    readonly managers?: boolean;
  };
  /** Undefined if the object is none of its business. */
  attribute(object: ObjectMeta, around: Snapshot): Attribution | Unattributed | undefined;
  /** It judges only what no other convention attributes, and each cluster's object apart. */
  readonly isFallback?: boolean;
  /** The convention for one run, once it has read how its system is installed and what its sources list. */
  settle?(listOn: (server: SourceRef['on']) => ListKind): Promise<Convention>;
  /** Others may want its copies too. Without this, its sources alone decide, and its units have no doubts. */
  readonly sharing?: Sharing | undefined;
  /** The kinds that its author named, as `Kind` or `Kind.group`. Their finalizers and contents raise no doubt. */
  readonly meantKinds?: readonly string[];
  /** What deleting this object destroys outside the cluster, which no restore brings back. */
  lossOf?(object: ObjectMeta): string | undefined;
  /** The label or annotation by which this object holds its unit, beside those that hold in every convention. */
  holdOf?(object: ObjectMeta): string | undefined;
  /** The kinds that its selectors name, and the keys of one object of such a kind. */
  readonly selects?: { readonly kinds: readonly GroupKind[]; keysOf(object: ObjectMeta, around: Snapshot): string[] };
  /** A unit with this object is held while a selected object stays. */
  heldWhile?(object: ObjectMeta): (Selector & { readonly because: string }) | undefined;
  /** The kind of a dependent that this object is known to have, whether or not one was ever seen. */
  dependentKindOf?(object: ObjectMeta): GroupKind | undefined;
  /** Its last word on a stranded unit. It can only make a verdict milder. */
  review?(verdict: Verdict, unit: { readonly sources: Sources; readonly objects: readonly ObjectMeta[] }): Verdict;
  /** Where a run for some tenants finds their objects. Without it, such a run reads everything. */
  readonly locate?: {
    /** A label selector for their objects, or undefined if no label can name them. */
    selector(tenants: readonly string[]): string | undefined;
    /** A label selector for what `selector` can never find. */
    readonly unlabelled: string;
    /** Where their objects may be without that label. With `flat`, nothing there owns or is owned. */
    readonly places: readonly Place[];
    tenantOf(object: ObjectMeta): string | undefined;
  };
  /** The kind whose objects are its tenants. It is listed once for a whole run, and shows if upstream goes back. */
  readonly tenants?: SourceRef | undefined;
  readonly signals?: readonly Signal[];
  readonly hostnames?: ConventionHostnames;
}

/** What `rbac` and `doctor` need, to work out the roles for a convention. */
export interface ConventionRoles {
  /** All that its chains may name, for roles and `doctor`. If none is `on` the upstream, it needs no upstream. */
  readonly asks?: readonly SourceKind[];
  /** The object that `settle` lists by name, to learn how its system is set up. */
  readonly settings?: Pick<SourceRef, 'on' | 'kind'> & { readonly name: string };
  /**
   * The roots that it may remove, for roles and the admission policy: those that fit any one of these. With a root go
   * what it owns, the contents of a Namespace, and their bindings, Works and copies, none of which need fit.
   */
  readonly writes?: readonly Match[];
}

/** What a convention tells people, through `explain`, `doctor` and a halted run. No verdict rests on it. */
export interface ConventionHelp {
  /** A sentence for each step by which it did or did not attribute the object. It decides nothing. */
  explain?(object: ObjectMeta, around: Snapshot): string[];
  /** What a halted run says when none of its copies is a witness. */
  readonly noWitness?: string;
  /** How `explain` asks upstream for something by its customer's names, when it has no copy to go by. */
  readonly naming?: {
    /** The kinds to try for a name that comes without one. */
    readonly kinds: readonly GroupKind[];
    /** To a tenant, or to one of its namespaces. Empty if there is nothing to ask. */
    chainTo(tenant: string, namespace: string | undefined): Chain;
    /** The name of the namespace that mirrors this one. */
    mirrorOf(namespace: Found): string;
  };
  /** What `doctor` cannot know by itself. */
  readonly advice?: {
    /** The fix for a server that does not serve its `tenants`. */
    readonly unservedTenants: string;
    /** The fix for a lack of witnesses. `foreign` are the tenants of the copies that are of an `other-upstream`. */
    noWitness(foreign: readonly string[]): string;
    /** Reads to try in a live tenant, even while no copy asks for them. */
    chainsIn(tenant: string): Chain[];
  };
}

/** Every given field must match. `kind` is `Kind` or `Kind.group`. */
export interface Place {
  readonly namespace?: string | undefined;
  readonly kind?: string | undefined;
  /** A label selector. */
  readonly selector?: string | undefined;
  readonly flat?: boolean | undefined;
}
