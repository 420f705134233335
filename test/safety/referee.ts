import type { Policy } from '../../core/model/policy.ts';
import type { Report } from '../../core/model/report.ts';
import type { KubeCall } from './model/client.ts';
import { parentsOf } from './model/controllers.ts';
import type { Platform } from './model/platform.ts';
import { type Entry, finalizersOf, isTerminating, nameOf, ownersOf, specFinalizersOf } from './model/server.ts';
import type { Observed, SavedUnit } from './observed.ts';
import type { Oracle } from './oracle.ts';
import { type Origin, placeOf } from './origin.ts';
import { Quota } from './quota.ts';
import type { Tally } from './tally.ts';
import { SECRET_DATA } from './world.ts';

/** Watches every write of every sweep, and notes each that breaks a promise. */
export class Referee {
  readonly faults: string[] = [];
  readonly #platform: Platform;
  readonly #oracle: Oracle;
  readonly #tally: Tally;
  readonly #running = new Set<Observed>();
  /** Of all that was ever deleted, by cluster and address. */
  readonly #origins = new Map<string, Origin | undefined>();
  readonly quota = new Quota();
  policy: Policy;

  constructor(platform: Platform, oracle: Oracle, policy: Policy, tally: Tally) {
    this.#platform = platform;
    this.#oracle = oracle;
    this.policy = policy;
    this.#tally = tally;
  }

  begin(run: Observed): void {
    this.#running.add(run);
    if (this.#running.size > 1) for (const each of this.#running) each.accompanied = true;
  }

  /** `report` is undefined if the run was killed. */
  end(run: Observed, report: Report | undefined): void {
    this.#running.delete(run);
    for (const entry of run.raced) this.#checkPutBack(run, entry, report);
    for (const { cause, message } of report?.errors ?? []) {
      if (cause === 'internal') this.faults.push(`The run failed with: ${message}`);
    }
  }

  /** Called after anything but a sweep has changed the world. */
  observe(): void {
    for (const run of this.#running) {
      if (run.saved.size === 0) continue;
      for (const entry of this.#oracle.inSight()) {
        if (!run.saved.has(entry.uid) || run.cleared.has(entry)) continue;
        if (this.#isHiddenByLists(run, entry) || !this.#reasonToStay(run, entry)) run.cleared.add(entry);
      }
      for (const entry of run.raced) if (!this.#oracle.isWanted(entry)) run.raced.delete(entry);
    }
  }

  /** Told of every deletion. If another hand deletes what was put back, its absence is not the run's doing. */
  deleted(entry: Entry): void {
    this.#origins.set(nameOf(entry), entry.origin);
    if (this.#platform.actor !== 'world') return;
    for (const other of entry.server.all()) {
      if (ownersOf(other).some(({ uid }) => uid === entry.uid)) other.arrived = this.#platform.revision;
    }
    for (const { raced } of this.#running) {
      for (const each of raced) if (each.origin?.namespace === placeOf(entry)) raced.delete(each);
    }
  }

  stored(run: Observed, key: string, body: string): void {
    if (!this.policy.backup.secrets && body.includes(SECRET_DATA)) this.faults.push(`${key} holds a Secret's data.`);
    if (!key.startsWith('backups/')) return;
    for (const unit of (JSON.parse(body) as { units: SavedUnit[] }).units) {
      for (const { object } of unit.objects) {
        run.saved.set(object.metadata.uid, { unit, resourceVersion: object.metadata.resourceVersion });
      }
    }
    this.observe();
  }

  /** The owner of what was just deleted may have come back before the answer did. */
  answered(run: Observed): void {
    const entry = run.deleted.at(-1);
    if (!entry?.origin || entry.origin.kind === 'Namespace' || !this.#oracle.isWanted(entry)) return;
    run.raced.add(entry);
  }

  witness(run: Observed, call: KubeCall, entry: Entry): void {
    const fail = (why: string) => this.faults.push(`Wrong ${call.verb} of ${nameOf(entry)}: ${why}.`);
    const { request } = run;
    if (!request.apply) fail('the run was only a plan');
    if (run.wasPaused) fail('sweeping was paused');
    if (call.verb === 'create') this.#created(run, entry);
    if (call.verb === 'create' || (call.verb === 'delete' && isTerminating(entry))) return;
    if ('finalizers' in call) this.#checkStrip(run, entry, call, fail);
    if (isScaffold(entry)) {
      if (call.verb === 'delete') this.#checkCasualties(run, entry, fail);
      return;
    }

    const origin = this.#oracle.lead(entry).origin;
    if (!origin) return void fail('no operator made it');
    if (request.projects && !request.projects.includes(origin.project)) fail('it is outside the scope');
    const saved = run.saved.get(entry.uid);
    if (!saved) return void fail('this run saved no backup of it');
    const isWhole = saved.unit.key === saved.unit.namespace;
    // Nothing can be created in a terminating namespace, so finishing it is what serves its owner.
    const shell = entry.server.namespace(placeOf(entry));
    const isFinishing = isWhole && shell && isTerminating(shell);
    const reason = isFinishing ? undefined : this.#reasonToStay(run, entry);
    if (reason && this.#isHiddenByLists(run, entry)) {
      this.#tally.add('windows: known only by lists that were short');
      return;
    }
    // No precondition on a dependent can tell that its owner was adopted after both were read.
    const isAdopted = (each: Entry): boolean =>
      parentsOf(each).some((up) => (run.saved.has(up.uid) && up.arrived > run.plannedAt) || isAdopted(up));
    if (reason && !run.cleared.has(entry) && !hasChanged(entry, saved) && isAdopted(this.#oracle.lead(entry))) {
      this.#tally.add('windows: owner adopted after the read');
      return;
    }
    if (reason && !run.cleared.has(entry)) fail(`${reason}, and that was so ever since its backup`);
    if (isFinishing && this.#oracle.isLive(entry)) this.#tally.add('windows: finished a namespace that is live again');
    if (call.verb !== 'delete') return;

    if (hasChanged(entry, saved)) fail('it changed after its backup');
    if (reason)
      this.#tally.add(`windows: ${entry.kind === 'Namespace' ? 'namespace' : 'object'} needed after the proof`);
    if (!isFinishing) run.deleted.push(entry);
    if (!entry.server.isOpen(entry.namespace)) run.disturbed = true;
    if (!isFinishing && !reason) this.#checkCasualties(run, entry, fail);
    const excess = !isFinishing && this.quota.count(run, entry, saved.unit, this.policy.limits);
    if (excess) fail(excess);
    if (this.quota.approved.has(saved.unit.key)) this.#tally.add('removal: approved');
    const where = entry.kind === 'Work' ? 'Work' : entry.server === this.#platform.hub ? origin.role : 'copy';
    this.#tally.add(`deleted: ${where}`);
  }

  #isHiddenByLists(run: Observed, entry: Entry): boolean {
    return run.sawShortLists && this.#oracle.isKnownOnlyByLists(entry.origin as Origin);
  }

  /** A run answers for what was there when it began and for the holds that were there when it planned. */
  #reasonToStay(run: Observed, entry: Entry): string | undefined {
    return this.#oracle.reasonToStay(
      entry,
      (other, heldSince = 0) =>
        heldSince <= run.plannedAt &&
        (other === entry || (other.arrived <= run.firstRevision && !run.couldNotSee(other))),
    );
  }

  /** What a delete takes with it must be as free to go, and as well saved, as what it names. */
  #checkCasualties(run: Observed, entry: Entry, fail: (why: string) => void): void {
    const isHidden = (each: Entry): boolean => run.couldNotSee(each) || parentsOf(each).some(isHidden);
    const isLate = (each: Entry): boolean => each.arrived > run.firstRevision || parentsOf(each).some(isLate);
    for (const casualty of this.#oracle.casualtiesOf(entry)) {
      // A copy is made from its hub object, and its Work holds it whole.
      const lead = this.#oracle.lead(casualty);
      if (entry.kind === 'Work' && casualty.origin === entry.origin) continue;
      const saved = run.saved.get(casualty.uid) ?? run.saved.get(lead.uid);
      const reason =
        saved && run.saved.has(casualty.uid) && !run.cleared.has(casualty) && this.#reasonToStay(run, casualty);
      if (reason) fail(`it takes ${nameOf(casualty)} with it, though ${reason}`);
      if (saved && casualty === lead && hasChanged(casualty, saved)) {
        fail(`it takes ${nameOf(casualty)} with it, which changed after its backup`);
      }
      if (saved) continue;
      if (casualty.server !== this.#platform.hub && !this.#oracle.checksMembers) {
        this.#tally.add('windows: unsaved on an unchecked member');
      } else if (isLate(casualty) || isLate(lead)) this.#tally.add('windows: unsaved late arrival');
      else if (isHidden(lead) && entry.kind !== 'Namespace' && !isAnchorOf(entry, casualty))
        this.#tally.add('windows: unsaved unseen dependent');
      else fail(`it takes ${nameOf(casualty)} with it, of which this run saved no backup`);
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
    this.#tally.add(isSpec ? 'removal: namespace finalized' : 'removal: finalizer stripped');
  }

  #created(run: Observed, entry: Entry): void {
    this.#tally.add(isScaffold(entry) ? 'removal: namespace created to patch in' : 'removal: put back');
    if (isScaffold(entry)) return;
    entry.origin = this.#origins.get(nameOf(entry));
    const former = entry.object.metadata.annotations?.['edge-sweeper.io/restored-from'] ?? '';
    if (!run.saved.has(former)) this.faults.push(`${nameOf(entry)} was created by a run that had not saved it.`);
  }

  /** What lost the race is back when its run ends. If something prevents that, the report says so. */
  #checkPutBack(run: Observed, entry: Entry, report: Report | undefined): void {
    const now = entry.server.get(entry);
    const place = placeOf(entry.origin as Origin);
    const isPrevented =
      run.disturbed || run.accompanied || finalizersOf(entry).length > 0 || !entry.server.isOpen(entry.namespace);
    const isTold = report?.findings.some(({ namespace, action }) => namespace === place && action === 'failed');
    if (now && !isTerminating(now)) this.#tally.add('race: back by the end of the run');
    else if (!report) this.#tally.add('race: killed before the put-back');
    else if (isPrevented && isTold) this.#tally.add('race: reported as lost');
    else {
      const silence = isTold ? '' : ', and the report does not say so';
      this.faults.push(`${nameOf(entry)} was deleted as its owner came back. It was not put back${silence}.`);
    }
  }
}

/** In a namespace that stays, operators adopt objects in place, so only what is as it was saved may go. */
const hasChanged = ({ object }: Entry, { unit, resourceVersion }: { unit: SavedUnit; resourceVersion: string }) =>
  unit.key !== unit.namespace && resourceVersion !== object.metadata.resourceVersion;

/** An anchor's marks say what its mirror is, so a sweep knows when it cannot see that. */
const isAnchorOf = ({ name, origin, server }: Entry, mirror: Entry) =>
  name.startsWith('anchor-') &&
  origin?.says.owner &&
  mirror.server === server &&
  mirror.kind === origin.owner.kind &&
  mirror.name === origin.owner.name;

export const isScaffold = ({ kind, object }: Entry): boolean =>
  kind === 'Namespace' && object.metadata.labels?.['edge-sweeper.io/scaffold'] === 'true';
