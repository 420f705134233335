import { stringify } from 'csv-stringify/sync';
import type { Finding, Report } from '../../core/index.ts';
import { printable } from '../terminal/text.ts';
import { mostUrgentFirst, nameOf, notesOn, sizeOf, statusOf } from './finding.ts';
import { sourceOf } from './words.ts';

const COLUMNS: Record<string, (finding: Finding, report: Report) => string | null | undefined> = {
  run: (_, { runId }) => runId,
  status: statusOf,
  project: ({ project }) => project,
  unit: nameOf,
  key: ({ key }) => key,
  convention: ({ convention }) => convention,
  reason: ({ reason }) => reason,
  objects: (finding) => String(sizeOf(finding)),
  clusters: ({ objects }) => [...new Set(objects.map(({ cluster }) => cluster))].join(' '),
  hostnames: ({ hostnames }) => hostnames?.join(' '),
  hostnamesUnread: ({ hostnamesUnread }) => hostnamesUnread?.join(' '),
  createdAt: ({ createdAt }) => createdAt,
  firstSeen: ({ firstSeen }) => firstSeen,
  dueAt: ({ dueAt }) => dueAt,
  approved: ({ approved }) => (approved ? 'yes' : ''),
  blockingFinalizers: ({ blockingFinalizers }) => blockingFinalizers?.join(' '),
  irreversible: ({ irreversible }) => irreversible?.join(' '),
  notes: (finding) => notesOn(finding).join(' '),
  source: (finding) => finding.project && sourceOf(finding),
  doubts: ({ doubts }) => doubts?.map(({ message }) => message).join(' '),
  leftOnPurpose: ({ leftOnPurpose }) => (leftOnPurpose ? 'yes' : ''),
};

/** A spreadsheet may trim a cell and, where the decimal mark is a comma, begins a new one at each semicolon. */
const cellOf = (text: string | null | undefined) =>
  printable(text ?? '')
    .trim()
    .replace(/;(?=[\s"]*[-=+@＝＋－＠])/g, ";'");

/** A row per finding. Tenants choose the names, so no cell can be taken for a formula. */
export function renderCsv(report: Report): string {
  const rows = mostUrgentFirst(report.findings).map((finding) =>
    Object.values(COLUMNS).map((column) => cellOf(column(finding, report))),
  );
  return stringify([Object.keys(COLUMNS), ...rows], { escape_formulas: true });
}
