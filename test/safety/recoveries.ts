import type { Finding, Report } from '../../core/model/report.ts';
import type { Lie } from './lie.ts';
import { projectOf } from './model/client.ts';
import { parentsOf } from './model/controllers.ts';
import type { Platform } from './model/platform.ts';
import { type Entry, isTerminating, nameOf, ownersOf } from './model/server.ts';
import { isWhole, type Moment, type Observed, type SavedUnit } from './observed.ts';
import type { Oracle } from './oracle.ts';
import { type Origin, placeOf } from './origin.ts';
import type { Verdicts } from './verdicts.ts';

/** A source that is younger than the delete by more than this is an ordinary re-creation. */
const RE_CREATION = 5 * 60_000;
const HEALTHY_RUNS = 2;

type Obstacle = 'name taken' | 'still terminating' | 'namespace not created' | 'no namespace' | 'no data';

interface Deletion {
  readonly entry: Entry;
  readonly origin: Origin;
  readonly run: Observed;
  readonly unit: SavedUnit;
  /** The latest delete in its unit. */
  moment: Moment;
  /** No run has asked upstream since then. */
  isUnconfirmed: boolean;
  /** It was wanted while unconfirmed or when it was deleted, and has been ever since. */
  isWrong: boolean;
  wasEverWrong?: boolean;
  /** Set if its unit was live at the delete, and upstream denied that. `project` is the Project that it then had. */
  readonly denied: { readonly project: Entry | undefined } | undefined;
  /** A run has reported and stored its unit as removed. */
  isRemoved?: boolean;
  /** That run asked an upstream which denied a source that had come back. */
  wasRemovedByLie?: boolean;
  /** At some time since, whoever then had its project's name had a claim to it. */
  wasClaimed: boolean;
  /** A short list hid its source when its run asked again. */
  wasHidden?: boolean;
  /** Its namespace was gone when its run asked again, though an operator may have made it since. */
  lackedNamespace?: boolean;
  isBack: boolean;
  hasPaged: boolean;
  healthyRuns: number;
}

const isAbout = ({ key, alsoKeys, objects }: Finding, { unit, entry }: Deletion) =>
  key === unit.key || alsoKeys?.includes(unit.key) || objects.some(({ uid }) => uid === entry.uid);

/** Follows each deleted object: if it was wanted after all, it must page, and come back or be explained. */
export class Recoveries {
  readonly #platform: Platform;
  readonly #oracle: Oracle;
  readonly #lie: Lie;
  readonly #verdicts: Verdicts;
  /** By UID. */
  readonly #deletions = new Map<string, Deletion>();
  /** What a delete doomed with no backup, which the referee has counted already, and the key of that delete's unit. */
  readonly #unsaved = new Map<Entry, string>();
  readonly #savesSecrets: boolean;
  readonly #hasEnded = new Set<Observed>();
  /** The keys of the wrong deletions that a run has stored and reported, and that no receiver has heard of. */
  readonly #owed = new Set<string>();
  /** By key, the run whose page for it a receiver last took. */
  readonly #pagedBy = new Map<string, Observed>();
  /** The keys whose page a receiver has taken, and of which nothing was deleted since. */
  readonly #told = new Set<string>();
  #wentBack = false;

  constructor(platform: Platform, oracle: Oracle, lie: Lie, verdicts: Verdicts, savesSecrets: boolean) {
    this.#platform = platform;
    this.#oracle = oracle;
    this.#lie = lie;
    this.#verdicts = verdicts;
    this.#savesSecrets = savesSecrets;
  }

  get areSettled(): boolean {
    return (
      this.#owed.size === 0 &&
      this.#wrong().every((each) => each.healthyRuns >= HEALTHY_RUNS || (each.isBack && each.hasPaged))
    );
  }

  /** Karmada makes Works, and the copies of hub objects, again by itself. */
  deleted(run: Observed, unit: SavedUnit, entries: readonly Entry[]): void {
    const hasTwin = ({ kind, name }: Entry) =>
      unit.objects.some(
        ({ cluster, object }) => cluster === 'hub' && object.kind === kind && object.metadata.name === name,
      );
    const moment = run.now;
    this.#told.delete(unit.key);
    for (const entry of entries) {
      const { origin, kind, server, uid } = entry;
      if (!run.saved.has(uid)) this.#unsaved.set(entry, unit.key);
      if (!origin || kind === 'Work' || !run.saved.has(uid) || this.#deletions.has(uid)) continue;
      const isDoomed = ownersOf(entry).length > 0 && parentsOf(entry).length === 0;
      if (isDoomed && (this.#unsaved.get(entry) ?? unit.key) !== unit.key) continue;
      if (server !== this.#platform.hub && hasTwin(entry)) continue;
      const flags = { isUnconfirmed: true, isWrong: false, wasClaimed: false, isBack: false, hasPaged: false };
      const denied = this.#deniedOf(entry, origin, unit);
      this.#deletions.set(uid, { entry, origin, run, unit, moment, denied, ...flags, healthyRuns: 0 });
    }
    for (const each of this.#deletions.values()) {
      if (each.run === run && each.unit.key === unit.key) Object.assign(each, { moment, isUnconfirmed: true });
    }
    this.observe();
  }

  asked(run: Observed, isAbout: (origin: Origin) => boolean): void {
    for (const each of this.#deletions.values()) {
      if (!isAbout(each.origin)) continue;
      each.isUnconfirmed = false;
      // A re-created Project is not the old source, so its tenant is asked only once what it wants, lie or no lie.
      if (!each.denied && this.#oracle.hasNewTenant(each.origin)) each.isWrong &&= this.#isWanted(each);
      each.lackedNamespace ||= each.run === run && each.isWrong && this.#lacksNamespace(each);
      each.wasHidden ||= each.isWrong && each.run.sawShortLists && this.#oracle.isKnownOnlyByLists(each.origin);
    }
  }

  /** After a restore of upstream, no run asks again about what was removed before. */
  wentBack(): void {
    this.#wentBack = true;
    for (const each of this.#deletions.values())
      if (each.isRemoved) Object.assign(each, { isWrong: false, isUnconfirmed: false });
  }

  observe(): void {
    if (this.#deletions.size > 0) this.#lie.truthfully(() => this.#observe());
  }

  #observe(): void {
    for (const each of this.#deletions.values()) {
      const { entry, origin } = each;
      // Karmada copies a hub object again by itself.
      const twin = this.#oracle.lead(entry);
      const now = twin !== entry && !isTerminating(twin) ? twin : entry.server.get(entry);
      if (now && now !== entry && now.origin?.project === origin.project && !each.isBack) {
        each.isBack = true;
        if (each.isWrong && this.#hasEnded.has(each.run))
          this.#verdicts.note(`wrong deletions: back ${each.isRemoved ? 'after they were called removed' : 'later'}`);
      }
      each.wasClaimed ||= this.#oracle.hasNewTenant(origin)
        ? this.#oracle.hasOwnSource(entry)
        : this.#oracle.isLive(entry);
      const isInTime = each.isUnconfirmed && this.#platform.now - each.moment.at < RE_CREATION;
      each.isWrong = (each.isWrong || isInTime) && this.#isWanted(each);
      each.wasEverWrong ||= each.isWrong;
    }
  }

  /** A new tenant may be given only a tree for which it has had a source, and the namespace around that. */
  putBack(entry: Entry, formerUid: string): void {
    for (const each of this.#deletions.values()) {
      const isAround = entry.kind === 'Namespace' && each.entry.namespace === entry.name;
      if (isAround && each.entry.server === entry.server) each.lackedNamespace = false;
    }
    const former = this.#deletions.get(formerUid);
    if (former && this.#wasRightlyRemoved(former))
      this.#verdicts.fail(`${nameOf(entry)} was rightly removed, and is put back.`);
    if (former && former.origin.role !== 'namespace' && this.#goesToNewTenant(former)) {
      const tree = new Set([formerUid]);
      for (const uid of tree) {
        for (const { metadata } of former.unit.objects.map(({ object }) => object)) {
          const linked = [metadata.uid, ...(metadata.ownerReferences ?? []).map((owner) => owner.uid)];
          if (linked.includes(uid)) for (const each of linked) tree.add(each);
        }
      }
      const isClaimed = [...tree].some((uid) => this.#deletions.get(uid)?.wasClaimed);
      // An owner of the new tenant's may have adopted a part that is still there.
      const standing = new Set(entry.server.all().filter(({ uid }) => tree.has(uid)));
      for (const part of standing) for (const parent of parentsOf(part)) standing.add(parent);
      const isSourced = (each: Entry) => each.origin && this.#oracle.hasOwnSource(each);
      const hasLivePart = standing.values().some(isSourced);
      if (!isClaimed && !hasLivePart) this.#verdicts.fail(`${nameOf(entry)} was given to a new tenant.`);
    }
    this.observe();
  }

  /** `report` is undefined if the run was killed. */
  end(run: Observed, report: Report | undefined): void {
    const { findings = [], errors = [] } = report ?? {};
    const wrongly = findings.filter(({ recovery }) => recovery);
    const isStored = !errors.some(({ cause }) => cause === 'store');
    for (const { key } of wrongly) {
      if (run.isHeard) this.#told.add(key);
      if (run.isHeard) this.#pagedBy.set(key, run);
      // Two runs at once report the same wrong deletion, and one page for it is enough.
      else if (isStored && !this.#told.has(key) && !run.others.has(this.#pagedBy.get(key) ?? run)) this.#owed.add(key);
      if (run.isHeard && this.#owed.delete(key)) this.#verdicts.note('wrong deletions: paged by a later run');
    }
    const removed = findings.filter(({ action }) => action === 'removed');
    for (const each of this.#deletions.values()) {
      if (each.isRemoved || !isStored || !removed.some((finding) => isAbout(finding, each))) continue;
      each.isRemoved = true;
      each.wasRemovedByLie = !this.#isWanted(each) && this.#lie.truthfully(() => this.#isWanted(each));
    }
    for (const each of this.#wrong()) {
      each.hasPaged ||= run.isHeard && wrongly.some((finding) => isAbout(finding, each));
      // No run can find a mistake while upstream still denies the source.
      if (each.run !== run || !this.#isWanted(each)) continue;
      if (each.isBack) {
        this.#verdicts.note('wrong deletions: back by the end of their run');
        continue;
      }
      const isObstructed = each.lackedNamespace || this.#obstacleTo(each);
      const cause = isObstructed ? 'obstacle' : report ? this.#delayOf(each) : 'interrupted';
      this.#verdicts.allow(
        'delayed',
        cause,
        each.entry,
        `${nameOf(each.entry)} was wanted, and its run did not put it back`,
      );
    }
    this.#hasEnded.add(run);
  }

  /** For a run whose only fault was a full disk. */
  checkFullDisk(report: Report | undefined): void {
    // A store that was never written, or is not yet migrated, stops a run before it reads a cluster.
    if (!report || report.paused || report.totals.live + report.totals.stranded === 0) return;
    for (const each of this.#wrong().filter(({ isBack, hasPaged }) => !isBack || !hasPaged)) {
      const finding = report.findings.find((one) => one.recovery && isAbout(one, each));
      if (!finding && !each.hasPaged) this.#verdicts.fail(`A full disk kept the page for ${nameOf(each.entry)} back.`);
      if (!each.isBack && !this.#obstacleTo(each))
        this.#verdicts.fail(`A full disk kept ${nameOf(each.entry)} from coming back.`);
    }
    if (report.findings.some(({ recovery, newRecovery }) => newRecovery && recovery === 'recovered'))
      this.#verdicts.note('wrong deletions: back on a full disk');
  }

  countHealthyRun(report: Report | undefined): void {
    for (const key of this.#owed)
      this.#verdicts.fail(`No receiver took the page for ${key}, and a healthy run has none.`);
    for (const each of this.#wrong()) {
      if (++each.healthyRuns !== HEALTHY_RUNS) continue;
      const what = `${nameOf(each.entry)} was wrongly deleted`;
      if (!each.hasPaged) this.#verdicts.fail(`${what}, and nobody was paged.`);
      if (each.isBack) continue;
      const explains = (finding: Finding) =>
        finding.recovery && finding.action === 'failed' && finding.notes.length > 0;
      if (report?.findings.some((finding) => isAbout(finding, each) && explains(finding))) {
        this.#verdicts.allow('missing', this.#obstacleTo(each), each.entry, `${what}, and could be back`);
      } else this.#verdicts.fail(`${what}, is missing after two healthy runs, and no finding says why.`);
    }
  }

  #wrong(): Deletion[] {
    return [...this.#deletions.values()].filter(({ isWrong }) => isWrong);
  }

  /** Nothing of its unit was ever wanted while it was deleted, and a run has seen the removal through. */
  #wasRightlyRemoved({ isRemoved, unit, run, origin }: Deletion): boolean {
    // What a project's namespaces share comes back with them. An upstream that went back unnoticed has old sources.
    if (!isRemoved || origin.role === 'tenant' || this.#wentBack || run.others.size > 0) return false;
    return !this.#partsOf(unit).some((each) => each.wasEverWrong || each.denied || each.wasRemovedByLie);
  }

  /** A tenant that had inherited a unit, and lost it because upstream lied, only gets back what it had. */
  #goesToNewTenant({ origin, unit }: Deletion): boolean {
    const project = this.#platform.milo.project(origin.project);
    return this.#oracle.hasNewTenant(origin) && !this.#partsOf(unit).some(({ denied }) => denied?.project === project);
  }

  #deniedOf(entry: Entry, origin: Origin, unit: SavedUnit): Deletion['denied'] {
    const judged = isWhole(unit) ? entry.server.namespace(unit.namespace) : entry;
    // A namespace that has vanished is judged by its source all the same.
    const isLive = () => (judged ? this.#oracle.isLive(judged) : this.#oracle.hasLiveHome(origin));
    if (isLive()) return undefined;
    return this.#lie.truthfully(() =>
      isLive() ? { project: this.#platform.milo.project(origin.project) } : undefined,
    );
  }

  #partsOf({ key }: SavedUnit): Deletion[] {
    return [...this.#deletions.values()].filter(({ unit }) => unit.key === key);
  }

  #ownersOf({ entry }: Deletion): Deletion[] {
    return ownersOf(entry).flatMap(({ uid }) => this.#deletions.get(uid) ?? []);
  }

  #isWanted(deletion: Deletion): boolean {
    const { entry, origin } = deletion;
    const oracle = this.#oracle;
    const { says, role } = origin;
    if (!oracle.released.has(`${entry.namespace}/${entry.kind}/${entry.name}`)) {
      if (this.#ownersOf(deletion).some((owner) => this.#isWanted(owner))) return true;
      if (!oracle.hasNewTenant(origin) && parentsOf(entry).some((parent) => oracle.isLive(parent))) return true;
    }
    if (!says.owner && ownersOf(entry).length > 0) return false;
    if (!oracle.hasNewTenant(origin)) return oracle.isWanted(entry);
    const namesSource = says.project && says.namespace && (says.owner || role === 'context');
    return ownersOf(entry).length === 0 && namesSource && oracle.judgesOwners && oracle.hasOwnSource(entry);
  }

  #lacksNamespace(deletion: Deletion): boolean {
    const obstacle = this.#obstacleTo(deletion);
    return obstacle === 'no namespace' || obstacle === 'namespace not created';
  }

  /** What, in the world as it is, keeps this object from being created again. */
  #obstacleTo(deletion: Deletion): Obstacle | undefined {
    const { entry, isBack } = deletion;
    if (isBack) return undefined;
    const now = entry.server.get(entry);
    if (now) return now === entry || isTerminating(now) ? 'still terminating' : 'name taken';
    if (!entry.server.isOpen(entry.namespace)) {
      // The sweeper creates a namespace that the hub has lost, and leaves a member's to Karmada.
      const canBeCreated = entry.server === this.#platform.hub && !entry.server.namespace(entry.namespace);
      return canBeCreated ? 'namespace not created' : 'no namespace';
    }
    // Only the run that deleted a Secret on the hub has its data in memory.
    const isForgotten = (each: Deletion) => each.origin === deletion.origin && this.#hasEnded.has(each.run);
    if (entry.kind === 'Secret' && !this.#savesSecrets && [...this.#deletions.values()].some(isForgotten))
      return 'no data';
    return this.#ownersOf(deletion)
      .map((owner) => this.#obstacleTo(owner))
      .find(Boolean);
  }

  /** What kept the run that deleted it from putting it back. */
  #delayOf({ run, moment, entry, origin, unit, wasHidden }: Deletion) {
    if (run.wasStopped) return 'interrupted';
    if (wasHidden) return 'short list';
    const isNeeded = (call: ReturnType<Observed['failuresSince']>[number]) => {
      // Putting back needs no write to the store.
      if ('key' in call) return call.verb === 'load' && !/^(reports|leaks)\//.test(call.key);
      if (call.server.name.startsWith('upstream')) return (projectOf(call) ?? origin.project) === origin.project;
      if (call.server !== entry.server && call.server !== this.#platform.hub) return false;
      if (!('name' in call)) return call.verb === 'discover' || origin.role === 'tenant';
      const isAround = [unit.namespace, entry.namespace].includes(placeOf(call));
      return isAround || unit.objects.some(({ object }) => object.metadata.name === call.name);
    };
    if (run.isMisled || run.failuresSince(moment).some(isNeeded)) return 'request failed';
    if ([...run.others].some((other) => other.request.apply)) return 'second run';
    return parentsOf(entry).length > 0 ||
      this.#ownersOf({ entry } as Deletion).some((up) => parentsOf(up.entry).length > 0)
      ? 'adopted'
      : undefined;
  }
}
