import type { Finding, Report } from '../model/report.ts';
import { isFull } from '../model/request.ts';
import {
  type Delivery,
  healthNoticeOf,
  identityOf,
  isUndelivered,
  type Notice,
  newsOf,
  noticeOf,
  type Sender,
} from './notice.ts';
import { DEFAULT_THRESHOLDS } from './rules.ts';

/** The least time between two notices, and before one that tells of a new wrong deletion. */
const SPACING = 5 * 60_000;
const URGENT_SPACING = 10_000;
const REMIND_AFTER = 60 * 60_000;
/** Bounds the memory that a dead receiver costs. */
const MOST_RUNS = 1000;

interface WrongDeletion {
  readonly state: Finding['recovery'];
  readonly queuedAt: number;
  told: boolean;
}

/** Turns a watcher's many runs into few notices. What no receiver took goes with the next one. */
export class Digest {
  readonly #sender: Sender;
  readonly #send: (notice: Notice) => Promise<Delivery>;
  readonly #wrong = new Map<string, WrongDeletion>();
  #runs: Report[] = [];
  #sending: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #sentAt = Number.NEGATIVE_INFINITY;
  #isUrgent = false;
  /** Whether each of the latest full sweeps failed. */
  #recent: boolean[] = [];
  #toldOfFailures = false;

  /** `send` never rejects. */
  constructor(sender: Sender, send: (notice: Notice) => Promise<Delivery>) {
    this.#sender = sender;
    this.#send = send;
  }

  add(report: Report): void {
    if (isFull(report.scope)) this.#followHealth(report);
    const findings = newsOf(report).filter((unit) => !unit.recovery || this.#takeWrongDeletion(unit));
    if (findings.length === 0) return;
    this.#runs.push({ ...report, findings, errors: [] });
    this.#schedule();
  }

  /** Whether a receiver has taken a notice of this wrong deletion, in this state. */
  hasTold(unit: Finding): boolean {
    const known = this.#wrong.get(identityOf(unit));
    return known?.told === true && known.state === unit.recovery;
  }

  /** Sends what waits, at once. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    const runs = this.#runs.splice(0);
    this.#sentAt = Date.now();
    this.#isUrgent = false;
    return this.#inTurn(async () => {
      const notice = noticeOf(runs, this.#sender);
      if (!notice) return;
      const delivery = await this.#send(notice);
      if (delivery.taken > 0) this.#markTold(runs);
      if (!isUndelivered(delivery)) return;
      const all = [...runs, ...this.#runs];
      this.#runs = all.filter(
        (run, index) => index >= all.length - MOST_RUNS || run.findings.some((unit) => unit.recovery),
      );
      this.#schedule();
    });
  }

  #markTold(runs: readonly Report[]): void {
    for (const unit of runs.flatMap(({ findings }) => findings)) {
      const known = this.#wrong.get(identityOf(unit));
      if (known && known.state === unit.recovery) known.told = true;
    }
  }

  /** Every run reports each open one. It is news when it is new or has changed, and now and then while it is not back. */
  #takeWrongDeletion(unit: Finding): boolean {
    const known = this.#wrong.get(identityOf(unit));
    if (!known || known.state !== unit.recovery) this.#isUrgent = true;
    else if (!known.told || unit.recovery === 'recovered' || Date.now() - known.queuedAt < REMIND_AFTER) return false;
    this.#wrong.set(identityOf(unit), { state: unit.recovery, queuedAt: Date.now(), told: false });
    return true;
  }

  #followHealth(report: Report): void {
    // A run that was told to stop shows neither.
    if (report.errors.some(({ cause }) => cause === 'stopped')) return;
    // As for the alarm, the failures need not come in a row.
    const { sweepsInARow } = DEFAULT_THRESHOLDS;
    const isFailing = report.outcome === 'failed';
    this.#recent = [...this.#recent, isFailing].slice(-2 * sweepsInARow);
    const failsOften = this.#recent.filter(Boolean).length >= sweepsInARow;
    if (isFailing !== failsOften) return;
    const notice = healthNoticeOf(report, this.#sender);
    void this.#inTurn(async () => {
      if (isFailing !== this.#toldOfFailures && !isUndelivered(await this.#send(notice)))
        this.#toldOfFailures = isFailing;
    });
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    const due = this.#sentAt + (this.#isUrgent ? URGENT_SPACING : SPACING);
    this.#timer = setTimeout(() => void this.flush(), Math.max(0, due - Date.now())).unref();
  }

  #inTurn(act: () => Promise<void>): Promise<void> {
    this.#sending = this.#sending.then(act);
    return this.#sending;
  }
}
