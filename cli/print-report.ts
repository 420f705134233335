import { Option } from 'commander';
import type { Report } from '../core/index.ts';
import { renderCsv } from './render/csv.ts';
import { renderReport, renderVerdict } from './render/report.ts';
import type { Viewer } from './render/steps.ts';
import { print, warnPlain, write } from './terminal/output.ts';
import { printableData } from './terminal/text.ts';

export const allOption = (): Option => new Option('--all', 'show every finding, with all its notes and hostnames');

export function printReport(report: Report, format: string, reader: Viewer): void {
  if (format !== 'csv') {
    print(format, report, (shown) => renderReport(shown, reader));
    return;
  }
  write(renderCsv(report));
  // Rows cannot say that a run saw only part of the cluster, or would halt.
  warnPlain(renderVerdict(printableData(report), reader.now));
}
