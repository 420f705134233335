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

/** How long a wrong deletion that is back still counts, so that a scrape, a rule and a page all get to see it. */
const HOLD = 15 * 60_000;

interface WrongDeletion {
  readonly reportedAt: number;
  readonly backSince: number | undefined;
}

/** What a watcher's reports add up to, for Prometheus and for the probes. No series has a label. */
export class Exporter {
  readonly registry = new Registry();
  readonly #series = new Map<string, Counter | Gauge>();
  readonly #wrong = new Map<string, WrongDeletion>();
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
  }

  get whyUnready(): string | undefined {
    return this.#whyUnready;
  }

  add(report: Report): void {
    const { Recoveries: _, ...measured } = metricsOf(report);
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

  /** Whether this wrong deletion is back, and has been shown for long enough. */
  hasTold(unit: Finding): boolean {
    return isOver(this.#wrong.get(identityOf(unit)));
  }

  scrape(): Promise<string> {
    const shown = [...this.#wrong.values()].filter((each) => !isOver(each));
    if (this.#hasSeenAll || this.#wrong.size > 0) this.record('Recoveries', shown.length);
    return this.registry.metrics();
  }

  /** A sweep of one project, or one that broke off, says nothing of the wrong deletions that it does not report. */
  #followWrongDeletions(report: Report, sawAll: boolean): void {
    const reportedAt = Date.parse(report.finishedAt);
    this.#hasSeenAll ||= sawAll;
    for (const [id, known] of this.#wrong) {
      const isClosed = known.backSince === undefined && known.reportedAt < Date.parse(report.startedAt);
      if (sawAll && isClosed) this.#wrong.delete(id);
    }
    for (const unit of report.findings.filter(({ recovery }) => recovery)) {
      const id = identityOf(unit);
      const backSince = unit.recovery === 'recovered' ? (this.#wrong.get(id)?.backSince ?? Date.now()) : undefined;
      this.#wrong.set(id, { reportedAt, backSince });
    }
  }
}

function isOver(known: WrongDeletion | undefined): boolean {
  return known?.backSince !== undefined && Date.now() - known.backSince >= HOLD;
}
