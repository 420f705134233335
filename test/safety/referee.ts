import type { Policy } from '../../core/model/policy.ts';
import type { Finding, Report } from '../../core/model/report.ts';
import { Grace } from './grace.ts';
import type { Lie } from './lie.ts';
import { type KubeCall, projectOf } from './model/client.ts';
import { parentsOf } from './model/controllers.ts';
import type { Kind } from './model/kinds.ts';
import type { Platform } from './model/platform.ts';
import { type Entry, finalizersOf, isTerminating, nameOf, ownersOf, specFinalizersOf } from './model/server.ts';
import { isWhole, type Observed, type SavedUnit } from './observed.ts';
import type { Objection, Oracle } from './oracle.ts';
import { idOf, type Origin, placeOf } from './origin.ts';
import { Questions } from './questions.ts';
import { Quota } from './quota.ts';
import { Recoveries } from './recoveries.ts';
import { Revisions } from './revisions.ts';
import type { Tally } from './tally.ts';
import { Verdicts } from './verdicts.ts';
import { type Bounds, Visibility } from './visibility.ts';
import { SECRET_DATA } from './world.ts';

/** One write of a sweep, about to take effect. */
interface Act {
  readonly run: Observed;
  readonly entry: Entry;
  readonly bounds: Bounds;
  /** How a fault about it begins. */
  readonly wrong: string;
}

/** Watches every write of every sweep, and notes each that breaks a promise. */
export class Referee {
  readonly quota: Quota;
  readonly recoveries: Recoveries;
  readonly revisions: Revisions;
  policy: Policy;
  readonly #platform: Platform;
  readonly #oracle: Oracle;
  readonly #verdicts: Verdicts;
  readonly #visibility: Visibility;
  readonly #grace: Grace;
  readonly #questions: Questions;
  readonly #running = new Set<Observed>();
  /** By UID, all that any run has saved. */
  readonly #saved = new Map<string, Entry>();
  /** The keys of the units that a person approved by name. */
  readonly #selected = new Set<string>();

  constructor(platform: Platform, oracle: Oracle, lie: Lie, policy: Policy, tally: Tally) {
    this.#platform = platform;
    this.#oracle = oracle;
    this.policy = policy;
    this.#verdicts = new Verdicts(tally);
    this.#visibility = new Visibility(platform, oracle);
    this.#grace = new Grace(oracle);
    this.#questions = new Questions(platform, policy, this.#verdicts);
    this.quota = new Quota(oracle);
    this.revisions = new Revisions(oracle);
    this.recoveries = new Recoveries(platform, oracle, lie, this.#verdicts, policy.backup.secrets === true);
  }

  get faults(): string[] {
    return this.#verdicts.faults;
  }

  begin(run: Observed): void {
    for (const other of this.#running) {
      other.others.add(run);
      run.others.add(other);
    }
    this.#running.add(run);
    this.#visibility.begin(run);
    this.revisions.begin(run);
    this.#survey(run);
  }

  /** `report` is undefined if the run was killed. */
  end(run: Observed, report: Report | undefined): void {
    this.#running.delete(run);
    for (const each of [this.recoveries, this.#visibility, this.quota, this.revisions]) each.end(run, report);
    for (const { cause, message } of report?.errors ?? []) {
      if (cause === 'internal') this.faults.push(`The run failed with: ${message}`);
    }
    if (report?.paused?.by === 'edge-sweeper' && !this.revisions.wentBack) this.faults.push('It paused for nothing.');
  }

  /** Called after anything but a sweep has changed the world. */
  observe(): void {
    this.recoveries.observe();
    for (const run of this.#running) {
      run.sawChange = true;
      this.#survey(run);
    }
  }

  #survey(run: Observed): void {
    this.#grace.observe(run, this.policy);
    this.#questions.observe(run);
    this.quota.observe(run, this.policy.limits);
  }

  approved(finding: Finding, byName: boolean): void {
    const { key, alsoKeys = [], needsApproval } = finding;
    for (const each of [key, ...alsoKeys]) this.quota.approved.add(each);
    if (!byName || !needsApproval) return;
    this.#selected.add(key);
    this.#questions.approved(finding);
    for (const { kind, ...rest } of keptIn(finding)) this.#oracle.released.add(idOf({ ...rest, kind: kind as Kind }));
  }

  /** Told of every deletion. What loses an owner by another hand is as new to a run as what has just arrived. */
  deleted(entry: Entry): void {
    if (this.#platform.actor !== 'world') return;
    for (const other of entry.server.all()) {
      if (ownersOf(other).some(({ uid }) => uid === entry.uid)) other.arrived = this.#platform.revision;
    }
  }

  /** Told of every read that is answered. */
  read(run: Observed, call: KubeCall): void {
    run.note(call, 'answered');
    const project = projectOf(call);
    const isOnHub = call.verb === 'list' && call.kind === 'Namespace' && call.server === this.#platform.hub;
    if (project === undefined && !isOnHub) return;
    // What is kept until its project's last namespace is proven on the hub.
    const isAsked = (origin: Origin) => (origin.role === 'tenant' ? isOnHub : origin.project === project);
    this.recoveries.asked(run, isAsked);
    for (const uid of run.saved.keys()) {
      const entry = this.#saved.get(uid);
      if (!entry?.origin || !isAsked(entry.origin) || run.proven.has(entry)) continue;
      const isHidden = run.sawShortLists && this.#oracle.isKnownOnlyByLists(entry.origin);
      if (isHidden || !this.#oracle.isLive(entry)) run.proven.add(entry);
    }
  }

  stored(run: Observed, key: string, body: string): void {
    if (!this.policy.backup.secrets && body.includes(SECRET_DATA)) this.faults.push(`${key} holds a Secret's data.`);
    if (key.startsWith('backups/')) this.saved(run, JSON.parse(body).units);
  }

  saved(run: Observed, parts: readonly SavedUnit[]): void {
    const moment = run.now;
    for (const part of parts) {
      const unit = run.extend(part);
      this.#grace.saved(run, unit);
      for (const { uid, resourceVersion } of part.objects.map(({ object }) => object.metadata)) {
        run.saved.set(uid, { unit, resourceVersion, moment });
        const entry = this.#platform.entries.get(uid);
        if (entry) this.#saved.set(uid, entry);
      }
    }
  }

  witness(run: Observed, call: KubeCall, entry: Entry): void {
    const wrong = `Wrong ${call.verb} of ${nameOf(entry)}`;
    const fail = (why: string) => this.faults.push(`${wrong}: ${why}.`);
    const { request, planned = run.now } = run;
    if (!request.apply) fail('the run was only a plan');
    if (run.wasPaused) fail('sweeping was paused');
    if (call.verb === 'create') this.#created(entry);
    if (call.verb === 'create' || (call.verb === 'delete' && isTerminating(entry))) return;
    if ('finalizers' in call) this.#checkStrip(run, entry, call, fail);
    if (entry.kind === 'ResourceBinding') {
      if (!run.saved.has(entry.uid)) fail('this run saved no backup of it');
      if (parentsOf(entry).some((owner) => !isTerminating(owner))) fail('its object is still there');
      if (isTerminating(entry.server.namespace(entry.namespace) ?? entry)) return;
      for (const work of this.#platform.karmada.worksOf(entry)) {
        if (run.saved.has(work.uid)) this.witness(run, call, work);
        else this.#checkUnreadWork({ run, entry: work, wrong, bounds: { from: planned, to: run.now } });
      }
      return;
    }
    if (isTemporary(entry)) {
      if (call.verb === 'delete') this.#checkCasualties({ run, entry, wrong, bounds: { from: planned, to: run.now } });
      return;
    }

    const origin = this.#oracle.lead(entry).origin;
    if (!origin) return void fail('no operator made it');
    if (request.projects && !request.projects.includes(origin.project)) fail('it is outside the scope');
    if (origin.project === this.#oracle.excluded) fail('its project is excluded');
    if (this.revisions.isBehind) fail('upstream has gone back in time');
    const saved = run.saved.get(entry.uid);
    if (!saved) return void fail('this run saved no backup of it');
    const { unit } = saved;
    // Nothing can be created in a terminating namespace, so finishing it is what serves its owner.
    const ns = entry.server.namespace(placeOf(entry));
    if (isWhole(unit) && ns && isTerminating(ns)) {
      if (this.#oracle.isLive(entry)) this.#verdicts.allow('live', 'namespace terminating', entry, wrong);
      if (call.verb === 'delete') this.quota.touch(run, unit);
      return;
    }

    const isNamespace = origin.kind === 'Namespace';
    const from = (isNamespace && run.emptied.get(unit.key)) || planned;
    const act = {
      run,
      entry,
      wrong,
      bounds: { from, to: isNamespace ? run.sent : saved.moment, isTree: !isWhole(unit) },
    };
    // A tree whose namespace is stranded while it goes is still only that tree.
    const asTree = !isWhole(unit) && run.sawChange;
    for (const objection of this.#oracle.objectionsTo(entry, asTree)) this.#excuse(act, objection);
    if (call.verb !== 'delete') return;

    if (hasChanged(entry, saved)) fail('it changed after its backup');
    if (!this.#grace.isOver(run, unit, origin, this.policy)) fail('its grace is not over');
    this.#checkApproval(act, unit);
    const excess = this.quota.count(run, entry, unit, this.policy.limits);
    if (excess) {
      this.#verdicts.allow(
        'over the limit',
        excess.isUnsurveyed ? 'not surveyed' : undefined,
        entry,
        `${wrong}: it passes ${excess.limit}`,
      );
    }
    const destroyed = [entry, ...this.#checkCasualties(act)];
    this.#questions.check(run, unit, origin, destroyed, wrong);
    this.recoveries.deleted(run, unit, destroyed);
    run.hasDeleted = true;
    if (!isNamespace) {
      run.emptied.set(unit.key, run.now);
      // The namespace needs a proof of its own.
      for (const each of run.proven)
        if (each.origin?.kind === 'Namespace' && each.origin.name === unit.key) run.proven.delete(each);
    }
    const where = entry.kind === 'Work' ? 'Work' : entry.server === this.#platform.hub ? origin.role : 'copy';
    this.#verdicts.note(`deleted: ${origin.isDeclared ? `declared ${origin.kind}` : where}`);
  }

  #excuse(act: Act, { harm, by }: Objection): void {
    const { run, entry, bounds, wrong } = act;
    const isKnown = harm === 'held' && this.#visibility.isHoldKnown(run, by);
    // A delete carries the resourceVersion, so its own object's hold can never come too late.
    const unseen =
      isKnown || (by === entry && harm === 'held')
        ? undefined
        : this.#visibility.explain(run, by, bounds, harm === 'held' ? by.heldSince : 0);
    // A signal's run looks beyond a namespace only before that itself goes.
    const isBeyond =
      run.request.trigger === 'signal' &&
      by.origin?.role === 'outsider' &&
      entry.namespace !== undefined &&
      entry.origin?.kind !== 'Namespace';
    if (isBeyond && harm === 'held' && !unseen && !isKnown)
      return void this.#verdicts.allow(harm, 'outside a signal', by, wrong);
    const cause = harm === 'live' ? (this.#explainLive(act, by) ?? unseen) : unseen;
    this.#verdicts.allow(harm, cause, by, `${wrong}: ${nameOf(by)} is ${harm}`);
  }

  #explainLive({ run, bounds }: Act, entry: Entry) {
    const lead = this.#oracle.lead(entry);
    const isAdopted = (each: Entry): boolean =>
      (run.saved.has(each.uid) && this.#visibility.explain(run, each, bounds) === 'late') ||
      parentsOf(each).some(isAdopted);
    if (run.sawShortLists && this.#oracle.isKnownOnlyByLists(lead.origin as Origin)) return 'short list';
    // A copy that the run could not read has the same source as its Work, and as the copies on other members.
    const isCopy = entry.kind === 'Work' || entry.server !== this.#platform.hub;
    const isProven = (each: Entry) => each === entry || (isCopy && each.origin === lead.origin);
    if (run.proven.values().some(isProven)) return 'source returned';
    return isAdopted(lead) ? 'adopted' : undefined;
  }

  /** A namespace that is replaced during the run was, for all that run knows, only gone. */
  #checkApproval({ run, entry, wrong }: Act, unit: SavedUnit): void {
    if (this.quota.approved.has(unit.key)) this.#verdicts.note('removal: approved');
    if (this.#selected.has(unit.key)) this.#verdicts.note('removal: approved by name');
    if (this.#selected.has(unit.key) || !isWhole(unit) || this.quota.touch(run, unit) !== run) return;
    const counts = (other: Entry) => (other.origin ? run.surveyed(other) : other.arrived <= run.firstRevision);
    if (this.#oracle.needsApproval(entry, counts)) this.faults.push(`${wrong}: it needs approval.`);
  }

  /** What a delete takes with it must be as free to go, and as well saved, as what it names. */
  #checkCasualties(act: Act): Entry[] {
    const { run, entry, bounds, wrong } = act;
    const casualties = this.#oracle.casualtiesOf(entry);
    for (const by of casualties) {
      if (by.heldSince) this.#excuse(act, { harm: 'held', by });
      // A copy is made from its hub object, and its Work holds it whole.
      const lead = this.#oracle.lead(by);
      if (lead === by && this.#oracle.isLive(by)) this.#excuse(act, { harm: 'live', by });
      if (entry.kind === 'Work' && by.origin === entry.origin) continue;
      const saved = run.saved.get(by.uid) ?? run.saved.get(lead.uid);
      const takes = `${wrong}: it takes ${nameOf(by)} with it`;
      if (saved && by === lead && hasChanged(by, saved)) {
        // Outside its owner's namespace it is the garbage collector's, so no delete of ours carries its version.
        const changed = Number(by.object.metadata.resourceVersion);
        const isBeside = parentsOf(by).some((owner) => owner.namespace === by.namespace);
        const cause = isBeside ? undefined : this.#visibility.explain(run, by, bounds, changed);
        this.#verdicts.allow('unsaved', cause, by, `${takes}, which changed after its backup`);
      }
      if (by.origin?.role === 'outsider') this.#verdicts.note('deleted: outsider');
      const wasSaved =
        by.server !== this.#platform.hub && [...this.#saved.values()].some(({ origin }) => origin === by.origin);
      if (saved || wasSaved) continue;
      this.#verdicts.allow('unsaved', this.#visibility.explain(run, by, bounds), by, `${takes}, which is in no backup`);
    }
    return casualties;
  }

  /** A binding takes its Works for every member, and a run reads only those of the members that it can reach. */
  #checkUnreadWork(act: Act): void {
    const { run, bounds, wrong } = act;
    for (const copy of this.#checkCasualties(act)) {
      // A copy that was listed just before its member went down could still not be read for the backup.
      const listed = run.looksAt(copy, bounds.to).findLast(({ outcome }) => outcome === 'answered');
      const cause = this.#visibility.isCutOff(run, copy, bounds.to, listed)
        ? 'unreachable member'
        : this.#visibility.explain(run, copy, bounds);
      this.#verdicts.allow('unsaved', cause, copy, `${wrong}: it takes ${nameOf(copy)}, which this run did not save`);
    }
  }

  #checkStrip(
    run: Observed,
    entry: Entry,
    call: KubeCall & { finalizers: string[] },
    fail: (why: string) => void,
  ): void {
    const { strip, after } = run.request.force ? { strip: ['*'], after: 0 } : this.policy.finalizers;
    const isSpec = call.verb === 'finalize';
    const stripped = (isSpec ? specFinalizersOf(entry) : finalizersOf(entry)).filter(
      (name) => !call.finalizers.includes(name),
    );
    for (const name of stripped) {
      if (name.startsWith('karmada.io/') || !strip.some((glob) => name.startsWith(glob.slice(0, -1))))
        fail(`${name} must stay`);
    }
    const age = this.#platform.now - Date.parse(entry.object.metadata.deletionTimestamp ?? '');
    if (!isSpec && !(age >= after)) fail('it has not been terminating for long enough');
    if (isSpec && entry.server.all().some(({ namespace }) => namespace === entry.name)) fail('it is not empty');
    this.#verdicts.note(isSpec ? 'removal: namespace finalized' : 'removal: finalizer stripped');
  }

  #created(entry: Entry): void {
    this.#verdicts.note(isTemporary(entry) ? 'removal: namespace created to patch in' : 'removal: put back');
    if (isTemporary(entry)) return;
    const former = this.#saved.get(entry.object.metadata.annotations?.['edge-sweeper.io/restored-from'] ?? '');
    entry.origin = former?.origin;
    // A tree comes back with its namespace, which is created bare if no removal saved it.
    const isAround = ({ server, namespace }: Entry) => server === entry.server && namespace === entry.name;
    if (!former && entry.kind === 'Namespace' && this.#saved.values().some(isAround)) {
      const earlier = this.#platform.entries
        .values()
        .find(({ origin }) => origin?.kind === 'Namespace' && origin.name === entry.name);
      entry.origin = earlier?.origin && { ...earlier.origin, says: { project: false, namespace: false, owner: false } };
      this.#verdicts.note('removal: namespace created to put back in');
      this.recoveries.putBack(entry, '');
    } else if (former) this.recoveries.putBack(entry, former.uid);
    else this.faults.push(`${nameOf(entry)} was created, but is in no backup.`);
  }
}

/** In a namespace that stays, operators adopt objects in place, so only what is as it was saved may go. */
const hasChanged = ({ object }: Entry, { unit, resourceVersion }: { unit: SavedUnit; resourceVersion: string }) =>
  !isWhole(unit) && resourceVersion !== object.metadata.resourceVersion;

/** The objects of a tree that have an owner outside it. */
export function keptIn({ unit, objects }: Finding): Finding['objects'] {
  const isOutside = (owner: string) => !objects.some(({ uid }) => uid === owner);
  return unit === 'namespace' ? [] : objects.filter(({ owners }) => owners?.some(isOutside));
}

export const isTemporary = ({ kind, object }: Entry): boolean =>
  kind === 'Namespace' && object.metadata.labels?.['edge-sweeper.io/scaffold'] === 'true';
