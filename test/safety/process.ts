import type { Context } from '../../core/engine/context.ts';
import { sweep } from '../../core/engine/sweep.ts';
import { KubeError } from '../../core/kube/types.ts';
import type { Report } from '../../core/model/report.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import { acknowledge } from '../../core/operations/controls/acknowledge.ts';
import { karmada } from '../../core/propagation/karmada.ts';
import { StoreError } from '../../core/store/types.ts';
import { EarlierBackups } from './earlier-backups.ts';
import type { Fault, Interruption, Sweep } from './history.ts';
import { type KubeCall, ModelClient, type Wire } from './model/client.ts';
import type { Milo } from './model/platform.ts';
import type { Entry, Server } from './model/server.ts';
import type { StoreCall } from './model/store.ts';
import { Observed } from './observed.ts';
import type { Play } from './play.ts';
import { remover, sweepByWorkers } from './workers.ts';

export type Call = KubeCall | StoreCall;

const isStore = (call: Call): call is StoreCall => 'key' in call;
const isRead = ({ verb }: Call) => ['get', 'list', 'discover', 'revision', 'load'].includes(verb);
const kindOf = (call: KubeCall) => ('kind' in call ? call.kind : undefined);

function failure(call: Call, status?: number): Error {
  if (isStore(call)) return new StoreError(`store memory: cannot ${call.verb} ${call.key}.`);
  return new KubeError(`${call.server.name}: cannot ${call.verb} ${kindOf(call) ?? 'its kinds'} (${status}).`, status);
}

type Conditions = Pick<Sweep, 'interruptions' | 'isHeard' | 'isDiskFull'>;

/** One sweeper process: the real engine, wired to the model through this run's interruptions. */
export class Process implements Wire {
  /** How many requests of each sort it has sent. */
  readonly sent = { any: 0, upstream: 0, look: 0, edgeWrite: 0, storeWrite: 0, write: 0, afterDelete: 0 };
  readonly #play: Play;
  readonly #milo: Milo;
  readonly #observed: Observed;
  readonly #interruptions: readonly Interruption[];
  readonly #stop = new AbortController();
  readonly #lasting: { fault: Fault; call: Call }[] = [];
  #isDead = false;
  /** The edge object that it last had in hand. */
  #aim: Entry | undefined;

  constructor(play: Play, request: SweepRequest, milo: Milo, { interruptions, isHeard, isDiskFull }: Conditions) {
    this.#play = play;
    this.#milo = milo;
    this.#interruptions = isDiskFull
      ? [{ on: 'any', nth: 0, after: false, what: 'diskFull' }, ...interruptions]
      : interruptions;
    this.#observed = new Observed(request, play.platform, {
      isHeard,
      wasPaused: play.isPaused,
      isMisled: milo !== play.platform.milo,
    });
  }

  /** Gives no report if it was killed. */
  async run(): Promise<Report | undefined> {
    const { platform, referee, scheduler, store, settings } = this.#play;
    const observed = this.#observed;
    const client = (server: Server) => new ModelClient(server.name, server, this);
    const direct = settings.members === 'direct' ? platform.members.map(client) : undefined;
    const earlier = new EarlierBackups(observed, platform);
    const onSave = (key: string, body: string) => {
      referee.stored(observed, key, body);
      referee.saved(observed, earlier.reliedOn(key, body));
    };
    const context: Context = {
      clusters: {
        hub: client(platform.hub),
        members: settings.members === 'karmada' || settings.isDefault ? 'karmada' : direct,
        isProxyOptional: settings.isDefault,
        propagation: karmada,
      },
      upstream: client(settings.upstream === 'milo' ? this.#milo.root : this.#milo.plane(this.#play.firstProject)),
      conventions: this.#play.conventions,
      store: {
        ...earlier.watch(store.open((call, act) => this.send(call, act), onSave)),
        // A real wait would decide the order of requests, and a history would not replay.
        sleep: () => scheduler.run(() => {}),
      },
      policy: referee.policy,
      clock: {
        now: () => platform.now,
        sleep: (milliseconds) => {
          const until = platform.now + milliseconds;
          return scheduler.run(() => {
            platform.now = Math.max(platform.now, until);
          });
        },
      },
      signal: this.#stop.signal,
      onProgress: ({ step }) => {
        if (step === 'plan') observed.plan();
      },
    };
    referee.begin(observed);
    const written = await this.#sweep(context);
    const report = this.#isDead ? undefined : written;
    referee.end(observed, report);
    const isDiskFull = this.#lasting.some(({ fault }) => fault === 'diskFull');
    if (report && observed.isHeard && !isDiskFull) await acknowledge(report, store.open());
    return report;
  }

  #sweep(context: Context): Promise<Report | undefined> {
    const { invocations, tally } = this.#play;
    if (!invocations) return sweep(this.#observed.request, context);
    tally.add(`workers: each task runs ${invocations}`);
    const replace = () => {
      tally.add(`workers: a task was retried after a ${this.#isDead ? 'kill' : 'failure'}`);
      this.#observed.wasStopped ||= this.#isDead;
      this.#isDead = false;
    };
    return sweepByWorkers(this.#observed.request, context, { invocations, isDead: () => this.#isDead, replace });
  }

  route(prefix: string): Server {
    const [, collection, name = ''] = /\/(projects|clusters)\/([^/]+)\/(control-plane|proxy)$/.exec(prefix) ?? [];
    const server =
      collection === 'projects'
        ? this.#milo.plane(name)
        : this.#play.platform.members.find((each) => each.name === name);
    if (!server) throw new Error(`The model serves nothing at ${prefix}.`);
    return server;
  }

  witness(call: KubeCall, entry: Entry): void {
    this.#play.referee.witness(this.#observed, call, entry);
  }

  send<T>(call: Call, act: () => T): Promise<T> {
    // A killed process is one whose requests no longer arrive.
    if (this.#isDead) return Promise.reject(failure(call));
    const [worker, sent] = [remover.getStore(), this.#observed.now];
    return this.#play.scheduler.run(() => {
      this.#observed.worker = worker;
      this.#observed.sent = sent;
      try {
        return this.#serve(call, act);
      } catch (error) {
        // The engine would take a fault of the model's own for one more failed request.
        const isModelled = error instanceof KubeError || error instanceof StoreError;
        if (!isModelled) this.#play.referee.faults.push(`The model broke: ${(error as Error).stack}`);
        if (error instanceof KubeError && error.status === 409)
          this.#play.tally.add('removal: stopped by a precondition');
        else this.#observed.note(call, 'failed');
        const isInDoubt = call.verb === 'delete' && !this.#isDead && ((error as KubeError).status ?? 500) >= 500;
        const saved = isInDoubt ? this.#observed.saved.get(call.guard.uid) : undefined;
        if (saved) this.#play.referee.quota.touch(this.#observed, saved.unit);
        if (!this.#isDead) this.#play.log?.(`    failed: ${(error as Error).message}`);
        throw error;
      }
    });
  }

  #serve<T>(call: Call, act: () => T): T {
    const { platform, settings, referee } = this.#play;
    const isGivenUp = () => this.#isDead || (!isStore(call) && call.signals.some(({ aborted }) => aborted));
    if (isGivenUp()) throw failure(call);
    const due = this.#interruptionsAt(call);
    const faults = due.flatMap(({ what }) => (typeof what === 'string' ? what : []));
    for (const each of due) if (!each.after) this.#interrupt(each, call);
    if (this.#isDead || faults.includes('unavailable') || this.#isDown(call)) throw failure(call, 503);
    if (faults.includes('forbidden')) throw failure(call, 403);

    const answer = this.#play.perform(call, act);
    const isLost = faults.includes('lost');
    if (!isLost && !isStore(call) && isRead(call)) referee.read(this.#observed, call);
    if (!isRead(call) && !isStore(call)) platform.runControllers(settings.pace);
    for (const each of due) if (each.after) this.#interrupt(each, call);
    if (this.#isDead || isLost) throw failure(call);
    return call.verb === 'list' && this.#isUpstream(call)
      ? (this.#shortened(answer as Entry['object'][]) as T)
      : answer;
  }

  #isUpstream({ server }: KubeCall): boolean {
    return server.name.startsWith('upstream');
  }

  #interruptionsAt(call: Call): Interruption[] {
    const sorts: Interruption['on'][] = ['any'];
    if (!isRead(call)) sorts.push('write', isStore(call) ? 'storeWrite' : 'edgeWrite');
    else if (!isStore(call) && this.#isUpstream(call)) sorts.push('upstream');
    else if (!isStore(call) && this.#observed.hasPlanned) sorts.push('look');
    if (this.#observed.hasDeleted) sorts.push('afterDelete');
    const due = this.#interruptions.filter(({ on, nth }) => sorts.includes(on) && nth === this.sent[on]);
    for (const sort of sorts) this.sent[sort]++;
    if (!isStore(call) && !this.#isUpstream(call) && this.#observed.hasPlanned) {
      const namespace = call.verb === 'list' ? call.options.namespace : undefined;
      const isThere = (each: Entry) => namespace !== undefined && each.namespace === namespace;
      const touched = 'name' in call ? call.server.get(call) : call.server.all(kindOf(call)).find(isThere);
      if (touched?.origin) this.#aim = touched;
    }
    return due;
  }

  #interrupt({ what }: Interruption, call: Call): void {
    const play = this.#play;
    if (typeof what !== 'string') {
      if (play.change(what, what.aimed ? (this.#aim ?? play.stranded(what.pick)) : undefined))
        play.tally.add(`during a run: ${what.verb}`);
      return;
    }
    play.log?.(`  fault: ${what}`);
    play.tally.add(`faults: ${what}`);
    this.#lasting.push({ fault: what, call });
    if (what === 'shortLists') this.#observed.sawShortLists = true;
    if (what === 'kill') this.#isDead = true;
    if (what === 'stop') this.#stop.abort(new Error('stopped'));
    if (what === 'pause') play.pause();
    if (what === 'stop' || what === 'pause') this.#observed.wasStopped = true;
  }

  #isDown(call: Call): boolean {
    if (!isStore(call) && this.#play.platform.karmada.unreachable.has(call.server)) return true;
    return this.#lasting.some(({ fault, call: first }) => {
      if (fault === 'diskFull') return call.verb === 'save';
      if (isStore(call) || isStore(first)) return fault === 'outage' && isStore(call) && isStore(first);
      return (
        call.server === first.server &&
        (fault === 'outage' || (fault === 'brokenKind' && kindOf(call) === kindOf(first)))
      );
    });
  }

  /** Keeps only `default`, without which a sweep would not trust the list at all, and some of the Projects. */
  #shortened(objects: Entry['object'][]): Entry['object'][] {
    if (!this.#lasting.some(({ fault }) => fault === 'shortLists')) return objects;
    return objects.filter(({ metadata: { name } }) => name === 'default' || name.endsWith('witness'));
  }
}
