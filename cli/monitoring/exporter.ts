import { Counter, Gauge, Registry } from 'prom-client';
import {
  type Finding,
  identityOf,
  isFull,
  metricsOf,
  prometheusName,
  type Report,
  SERIES,
  type SeriesName,
} from '../../core/index.ts';

/** A wrong deletion counts for at least this long after its first scrape, so that a rule and a page get to see it. */
const HOLD = 15 * 60_000;

interface ReportedWrongDeletion {
  readonly reportedAt: number;
  readonly isBack: boolean;
  scrapedAt: number | undefined;
}

/** What a watcher's reports add up to, for Prometheus and for the probes. No series has a label. */
export class Exporter {
  readonly registry = new Registry();
  readonly #series = new Map<string, Counter | Gauge>();
  readonly #wrong = new Map<string, ReportedWrongDeletion>();
  #lastLearntAt = 0;
  #hasSeenAll = false;
  #whyUnready: string | undefined = 'The first sweep has not ended yet.';

  constructor() {
    for (const name of Object.keys(SERIES) as SeriesName[]) {
      const { type, help } = SERIES[name];
      const options = { name: prometheusName(name), help, registers: [this.registry] };
      const series = type === 'counter' ? new Counter(options) : new Gauge(options);
      // A zero that no sweep has measured would clear an alert after each restart.
      if (type === 'gauge') series.remove();
      this.#series.set(name, series);
    }
    this.record('UndeliveredNotice', 0);
  }

  get whyUnready(): string | undefined {
    return this.#whyUnready;
  }

  add(report: Report): void {
    const { Recoveries, OwedPages, ...measured } = metricsOf(report);
    for (const [name, value] of Object.entries(measured)) this.record(name as SeriesName, value);
    this.#followWrongDeletions(report, measured.Unfinished === 0);
    const isFailed = report.outcome === 'failed';
    if (isFull(report.scope)) this.record('LastFullSweepTimestampSeconds', Date.parse(report.finishedAt) / 1000);
    else if (!isFailed) return;
    this.record('Failing', Number(isFailed));
    // Whoever can reach the port may read this, so the error stays in the log.
    this.#whyUnready = isFailed ? `Run ${report.runId} failed. The log says why.` : undefined;
  }

  /** Adds to a counter, or sets a gauge. */
  record(name: SeriesName, value: number): void {
    const series = this.#series.get(name);
    if (series instanceof Gauge) series.set(value);
    else series?.inc(value);
  }

  /** Whether this wrong deletion has been shown for long enough to have paged. */
  hasTold(unit: Finding): boolean {
    return hasBeenShown(this.#wrong.get(identityOf(unit)));
  }

  scrape(): Promise<string> {
    const shown = [...this.#wrong.values()].filter((each) => !each.isBack || !hasBeenShown(each));
    for (const each of shown) each.scrapedAt ??= Date.now();
    if (this.#hasSeenAll || this.#wrong.size > 0) {
      this.record('Recoveries', shown.length);
      this.record('LastRecoveryTimestampSeconds', this.#lastLearntAt / 1000);
    }
    return this.registry.metrics();
  }

  /** A sweep of one project, or one that broke off, says nothing of the wrong deletions that it does not report. */
  #followWrongDeletions(report: Report, sawAll: boolean): void {
    const reportedAt = Date.parse(report.finishedAt);
    this.#hasSeenAll ||= sawAll;
    for (const unit of report.findings.filter(({ recovery }) => recovery)) {
      const id = identityOf(unit);
      const known = this.#wrong.get(id);
      if (!known) this.#lastLearntAt = Date.now();
      this.#wrong.set(id, { reportedAt, isBack: unit.recovery === 'recovered', scrapedAt: known?.scrapedAt });
    }
    for (const [id, known] of this.#wrong) {
      const isClosed = !known.isBack && known.reportedAt < Date.parse(report.startedAt);
      if (sawAll && isClosed) this.#wrong.delete(id);
    }
  }
}

function hasBeenShown(known: ReportedWrongDeletion | undefined): boolean {
  return known?.scrapedAt !== undefined && Date.now() - known.scrapedAt >= HOLD;
}
