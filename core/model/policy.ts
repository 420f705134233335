export interface Rule {
  readonly name: string;
  /** Every given field must match. `kind` is `Kind` or `Kind.group`. */
  readonly match: {
    readonly namespace?: string | undefined;
    readonly kind?: string | undefined;
    readonly labels?: Readonly<Record<string, string>> | undefined;
  };
  readonly until: 'owner' | 'last-edge-namespace';
}

/** Names exactly one of a member, an API group and a project. */
export interface Silence {
  readonly member?: string | undefined;
  readonly group?: string | undefined;
  readonly project?: string | undefined;
  /** `YYYY-MM-DD`. The silence lasts through that day, in UTC. */
  readonly until: string;
  readonly reason: string;
}

/**
 * Whether backups hold the data of Secrets: no, as it is, or sealed with age. Undefined if the config does not say:
 * the data is then not saved, and is destroyed only with an approval.
 */
export type SecretsPolicy = boolean | { readonly recipients: readonly string[] } | undefined;

/** The part of the config that steers a sweep. Durations are in milliseconds. */
export interface Policy {
  readonly depth: 'project' | 'namespace' | 'owner';
  readonly grace: number;
  readonly graceAfterSignal: number;
  readonly limits: {
    readonly maxNamespaces: number;
    readonly maxObjects: number;
    readonly maxPercent: number;
    readonly window: number;
  };
  readonly finalizers: { readonly strip: readonly string[]; readonly after: number };
  readonly projects: {
    readonly include: readonly string[];
    /** True if the config says which projects are this upstream's. Otherwise `include` matches all. */
    readonly isIncludeSet: boolean;
    readonly exclude: readonly string[];
  };
  readonly backup: { readonly secrets: SecretsPolicy; readonly retention: number };
  readonly rules: readonly Rule[];
  readonly silence: readonly Silence[];
}

/** So many units in their grace at once page someone. It is half of the default `limits.maxNamespaces`, so no limit would halt them. */
export const MASS_STRANDING = 25;
