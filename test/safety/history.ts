import * as fc from 'fast-check';
import type { Tracking } from './model/karmada.ts';
import type { Pace } from './model/platform.ts';

export const FORMS = ['current', 'legacy', 'annotations', 'bare', 'no-project', 'no-namespace', 'unmarked'] as const;
export type Form = (typeof FORMS)[number];

/** An owner upstream and what an operator mirrors for it. The numbers index small sets, so that names collide. */
export interface Planting {
  readonly project: number;
  readonly namespace: number;
  readonly owner: number;
  readonly form: Form;
  readonly namespaceForm: Form;
  readonly tracking: Tracking;
  readonly anchored: boolean;
}

const ADDITIONS = {
  claim: 4,
  slice: 3,
  share: 4,
  content: 2,
  memberOnly: 2,
  record: 2,
  tenant: 3,
  bystander: 2,
  outsider: 2,
  newKind: 1,
  declare: 4,
  hold: 3,
  holdNamespace: 1,
  finalizer: 4,
};
const LOSSES = { deleteOwner: 6, deleteNamespace: 3, purge: 4 };
const ACCIDENTS = { unhold: 1, deleteOnHub: 2, forceFinalizeOnHub: 1, terminate: 1, loseStorage: 1, settle: 2 };
const RETURNS = { recreate: 5, remirror: 5, reuseName: 2, replace: 1 };

export type Verb = keyof (typeof ADDITIONS & typeof LOSSES & typeof ACCIDENTS & typeof RETURNS);

/** Something done to the `pick`th thing that was ever planted. `variant` chooses among the ways to do it. */
export interface Change {
  readonly verb: Verb;
  readonly pick: number;
  readonly variant: number;
}

export type Fault =
  /** The request fails and has no effect. */
  | 'unavailable'
  | 'forbidden'
  /** It takes effect, and its answer never arrives. */
  | 'lost'
  /** From here on, its server fails every request, or every request for its kind. */
  | 'outage'
  | 'brokenKind'
  /** From here on, upstream's lists leave things out. */
  | 'shortLists'
  | 'diskFull'
  | 'kill'
  | 'stop'
  | 'pause';

/** What happens just before or after the `nth` request of a sort. An `aimed` change hits what that request is about. */
export interface Interruption {
  /** A `look` reads the hub or a member after the plan. `afterDelete` is any request after the first delete. */
  readonly on: 'any' | 'upstream' | 'look' | 'edgeWrite' | 'storeWrite' | 'write' | 'afterDelete';
  readonly nth: number;
  readonly after: boolean;
  readonly what: Fault | (Change & { readonly aimed: boolean });
}

export interface Sweep {
  readonly mode: 'apply' | 'plan' | 'project' | 'now' | 'force' | 'heard' | 'relisted';
  /** Chooses the project of a scoped run. */
  readonly pick: number;
  /** `another` is a healthy Milo that is not this hub's; `restored` has the same names with new UIDs. */
  readonly upstream: 'right' | 'another' | 'restored' | 'lostStorage';
  /** Whether a receiver takes its page. One that is down and none at all are the same to the store. */
  readonly isHeard: boolean;
  /** The disk is full from its start, so it can only delete from the store. */
  readonly isDiskFull: boolean;
  readonly interruptions: readonly Interruption[];
}

/** Some changes, some time, and then one sweep or two at once. */
export interface Round {
  readonly changes: readonly Change[];
  readonly minutes: number;
  readonly settles: boolean;
  /** `selects` approves by name the units that need it. */
  readonly operator: 'idle' | 'approves' | 'selects' | 'pauses';
  /** Upstream is restored, for good, from the backup of this many stages ago. */
  readonly goesBack: number;
  /** What upstream denies during this round: a source of the `pick`th thing, or what it denied in the round before. */
  readonly lie: { readonly about: 'nothing' | 'the same' | 'project' | 'namespace' | 'owner'; readonly pick: number };
  readonly memberDown: boolean;
  readonly sweeps: readonly Sweep[];
}

export interface Settings {
  readonly upstream: 'milo' | 'kubernetes';
  /** The config leaves `members`, `backup.secrets` and `projects.include` unset, so a sweep must ask. */
  readonly isDefault: boolean;
  /** Whether a convention in YAML is configured beside Datum's. */
  readonly hasYaml: boolean;
  readonly members: 'none' | 'unchecked' | 'karmada' | 'direct';
  readonly memberCount: number;
  readonly depth: 'owner' | 'namespace' | 'project';
  readonly graceMinutes: number;
  readonly maxNamespaces: number;
  readonly maxObjects: number;
  readonly maxPercent: number;
  readonly strip: readonly string[];
  readonly stripAfterMinutes: number;
  readonly excludesFirstProject: boolean;
  readonly backsUpSecrets: boolean;
  /** Whether there is one more live project, so that runs can find a witness. */
  readonly witness: boolean;
  /** The controllers that act after every write. The others wait for the world to settle. */
  readonly pace: Pace;
}

export interface History {
  readonly settings: Settings;
  readonly plantings: readonly Planting[];
  /** Enough stranded units of one sort for `maxPercent` to count them. */
  readonly many: 'none' | 'namespaces' | 'anchored' | 'ownerless';
  readonly additions: readonly Change[];
  readonly losses: readonly Change[];
  readonly rounds: readonly Round[];
  /** Once all other faults have ended, one more run finds the disk full. */
  readonly endsWithFullDisk: boolean;
  /** Seeds the order in which waiting requests are served. */
  readonly schedule: number;
}

/** Shrinks towards the first. */
function weighted<const T>(...choices: [T, number][]): fc.Arbitrary<T> {
  return fc.constantFrom(...choices.flatMap(([value, weight]) => Array<T>(weight).fill(value)));
}

const byWeight = <T extends string>(weights: Record<T, number>) =>
  weighted(...(Object.entries(weights) as [T, number][]));
const oneIn = (count: number) => weighted<boolean>([false, count - 1], [true, 1]);
const record = <T>(model: { [K in keyof T]: fc.Arbitrary<T[K]> }) => fc.record<T>(model, { noNullPrototype: true });
const some = <T>(item: fc.Arbitrary<T>, minLength: number, maxLength: number) =>
  fc.array(item, { minLength, maxLength, size: 'max' });

const form = weighted<Form>(
  ['current', 6],
  ['legacy', 1],
  ['annotations', 1],
  ...FORMS.map((each): [Form, 1] => [each, 1]),
);

const planting = record<Planting>({
  project: fc.nat(2),
  namespace: weighted([0, 3], [1, 2], [2, 1]),
  owner: fc.nat(4),
  form,
  namespaceForm: form,
  tracking: byWeight({ bound: 4, unbound: 1, untracked: 1 }),
  anchored: weighted([true, 7], [false, 1]),
});

const changeFields = (verbs: Partial<Record<Verb, number>>) => ({
  verb: byWeight(verbs as Record<Verb, number>),
  pick: fc.nat(59),
  variant: fc.nat(59),
});
const change = (verbs: Partial<Record<Verb, number>>) => record<Change>(changeFields(verbs));
const ANYTHING = { ...ADDITIONS, ...LOSSES, ...ACCIDENTS, ...RETURNS };

const fault = byWeight<Fault>({
  unavailable: 4,
  forbidden: 1,
  lost: 3,
  outage: 2,
  brokenKind: 1,
  shortLists: 2,
  diskFull: 1,
  kill: 4,
  stop: 1,
  pause: 1,
});

const interruption = fc
  .tuple(
    weighted<[Interruption['on'], number]>(
      [['edgeWrite', 5], 4],
      [['afterDelete', 12], 2],
      [['storeWrite', 6], 2],
      [['look', 24], 2],
      [['upstream', 16], 2],
      [['any', 100], 2],
    ),
    fc.nat(99),
    fc.boolean(),
    fc.oneof(
      fault,
      record({
        ...changeFields({
          ...ANYTHING,
          recreate: 20,
          remirror: 20,
          reuseName: 6,
          hold: 8,
          holdNamespace: 4,
          newKind: 10,
        }),
        aimed: weighted([true, 3], [false, 1]),
      }),
    ),
  )
  .map(([[on, range], nth, after, what]): Interruption => ({ on, nth: nth % range, after, what }));

const aimedAt = (on: Interruption['on'], last: number, verbs: Partial<Record<Verb, number>>) =>
  record<Interruption>({
    on: fc.constant(on),
    nth: fc.nat(last),
    after: fc.boolean(),
    what: record({ ...changeFields(verbs), aimed: fc.constant(true) }),
  });

/** The races that matter most are too narrow to leave to chance. */
const race = fc.oneof(
  { arbitrary: fc.constant([]), weight: 3 },
  { arbitrary: some(aimedAt('edgeWrite', 2, { recreate: 4, remirror: 2, reuseName: 1, share: 1 }), 1, 1), weight: 2 },
  { arbitrary: some(aimedAt('look', 12, { newKind: 3, hold: 1, holdNamespace: 1, outsider: 1 }), 1, 2), weight: 1 },
);

const sweep = record<Sweep>({
  mode: byWeight({ apply: 12, plan: 1, project: 1, now: 2, force: 1, heard: 2, relisted: 2 }),
  pick: fc.nat(59),
  upstream: byWeight({ right: 27, another: 1, restored: 1, lostStorage: 1 }),
  isHeard: weighted([true, 3], [false, 1]),
  isDiskFull: oneIn(30),
  interruptions: fc.tuple(race, some(interruption, 0, 6)).map((both) => both.flat()),
});

const round = record<Round>({
  changes: some(change(ANYTHING), 0, 3),
  minutes: weighted([0, 1], [25, 2], [130, 1]),
  settles: fc.boolean(),
  operator: byWeight({ idle: 16, approves: 3, selects: 4, pauses: 1 }),
  goesBack: weighted([0, 22], [1, 1], [2, 1]),
  lie: record<Round['lie']>({
    about: byWeight({ nothing: 16, 'the same': 16, project: 1, namespace: 1, owner: 2 }),
    pick: fc.nat(59),
  }),
  memberDown: oneIn(8),
  sweeps: fc.oneof({ arbitrary: some(sweep, 1, 1), weight: 4 }, { arbitrary: some(sweep, 1, 2), weight: 2 }),
});

/** By default the members that the hub lists are checked through its proxy, and no Secret's data is saved. */
const withDefaults = (settings: Settings): Settings =>
  settings.isDefault
    ? { ...settings, members: settings.members === 'none' ? 'none' : 'karmada', backsUpSecrets: false }
    : settings;

const settings = record<Settings>({
  upstream: byWeight({ milo: 7, kubernetes: 1 }),
  isDefault: oneIn(4),
  hasYaml: oneIn(3),
  members: byWeight({ none: 4, unchecked: 1, karmada: 2, direct: 1 }),
  memberCount: weighted([1, 4], [2, 1]),
  depth: byWeight({ owner: 14, namespace: 1, project: 1 }),
  graceMinutes: weighted([0, 4], [20, 1]),
  maxNamespaces: weighted([50, 3], [1, 1], [2, 1]),
  maxObjects: weighted([5000, 3], [4, 1], [8, 1]),
  maxPercent: weighted([100, 1], [25, 2], [50, 1]),
  strip: weighted<string[]>([[], 1], [['lb.example.com/*'], 1], [['*'], 1]),
  stripAfterMinutes: weighted([0, 1], [15, 1]),
  excludesFirstProject: oneIn(10),
  backsUpSecrets: fc.boolean(),
  witness: weighted([true, 7], [false, 1]),
  pace: record<Pace>({ collector: fc.boolean(), karmada: fc.boolean(), namespaces: oneIn(3) }),
}).map(withDefaults);

export const histories: fc.Arbitrary<History> = fc.noBias(
  record<History>({
    settings,
    plantings: some(planting, 1, 5),
    many: byWeight({ none: 37, namespaces: 1, anchored: 1, ownerless: 1 }),
    additions: some(change(ADDITIONS), 0, 6),
    losses: some(change({ ...LOSSES, deleteOnHub: 1, forceFinalizeOnHub: 1, loseStorage: 1 }), 1, 4),
    rounds: some(round, 1, 3),
    endsWithFullDisk: oneIn(6),
    schedule: fc.nat(),
  }),
);
