import type { Fate, Reason, Report } from '../../core/index.ts';
import type { Status } from '../render/finding.ts';
import { MEANINGS, meaningOfReason, type Words } from '../render/words.ts';
import { html, type Markup } from './markup.ts';

const WORDS = {
  upstream: 'Where the originals are. A sweep only reads it.',
  hub: 'The cluster that holds the copies, and is swept.',
  member: 'An edge cluster that Karmada propagates to.',
  project: 'The tenant that a copy belongs to.',
  'edge namespace': "The copy of a project's namespace, on the hub or a member.",
  convention: "The rules that recognize one system's copies, and name the source of each.",
  source: 'The original whose existence keeps a copy.',
  marks: 'The labels or annotations by which a copy names its source.',
  Work: "Karmada's record on the hub of one object that it sends to one member.",
  unit: 'What is judged, saved and removed as a whole: a namespace, an object with all that it owns, or a shared object.',
  verdict: 'Whether a source still wants a unit: live, stranded, unknown or unattributed.',
  finding: 'What a run says of one unit. Plainly live units are only counted.',
  evidence: 'The reads that a verdict rests on, each with its answer.',
  plan: 'A run that deletes nothing.',
  grace: 'How long a unit must have been found stranded before it may go.',
  hold: 'A label, an annotation or a setting that forbids removing a unit.',
  finalizer: 'A name on an object that delays its deletion until a controller takes that name off.',
  witness: 'A live copy, which shows that the sources are being looked for in the right place.',
  doubt: 'A sign that someone may still want a stranded unit.',
};

const TAGS = {
  new: 'This run is the first to find the unit stranded.',
  approved: 'A person has agreed to its removal, and has let it past the limits.',
  silenced: 'The config names it as known trouble, so it raises no alarm.',
  closing: 'An earlier run removed the unit, and Kubernetes is still closing its namespace.',
  irreversible: 'Its removal takes something that no restore brings back.',
};

const OUTCOMES: Record<Exclude<Report['outcome'], 'failed'>, string> = {
  complete: 'The run saw all of its scope, and met no error that is not silenced.',
  incomplete: 'The run could not see, prove or remove something. Its errors say what.',
  halted: 'A limit, or the lack of a witness, kept the run from removing due units.',
  paused: 'The sweeper is paused, so the run deleted nothing from then on.',
};

const STATUSES: Record<Status, string> = {
  live: 'Its source still wants it, so it stays.',
  stranded: 'A read has proven that its source is gone, or no longer wants it.',
  unknown: 'Stays, since no read proved whether its source wants it.',
  unattributed: 'Stays, since nothing says whose it is.',
  waiting: 'Is stranded and within its grace, or must outlast another unit.',
  'needs-approval': 'Is stranded, and stays until approve selects it.',
  unreviewed: 'Is stranded, and stays since the run that --plan names does not cover it.',
  due: 'Goes in the next sweep that applies, within the limits.',
  held: 'Is stranded, but has a hold.',
  removing: 'Was deleted, but some cluster still has part of it, or cannot be seen.',
  removed: 'Was deleted from every cluster that is checked. Kubernetes may still be closing its empty namespace.',
  blocked: 'A server refused its removal, or a finalizer has delayed that for too long.',
  failed: 'Of a unit: its removal met an error. Of a run: it could not go on.',
  recovered: 'Was wrongly deleted, and is back.',
  recovering: 'Was wrongly deleted, and is not back yet.',
  lost: 'Was wrongly deleted, and part of it cannot return.',
};

export const FATE_NAMES = {
  deleted: 'deleted',
  terminating: 'terminating',
  present: 'still there',
  unconfirmed: 'unconfirmed',
} as const satisfies Record<Fate, string>;

const FATES: Record<(typeof FATE_NAMES)[Fate], string> = {
  deleted: 'The run saw the object go.',
  terminating: 'Its deletion has begun, and has not ended.',
  'still there': 'It was there when the run last read it.',
  unconfirmed: 'It should go with what the run deleted, but was not read again.',
};

const LEAKS = {
  leftover: 'One stranded unit, counted once however many runs find it.',
  found: 'A run first found the leftover stranded in the period.',
  cleared: 'The leftover ended without a sweep: something else deleted it, or its source came back.',
  left: 'Stranded, and not yet removed, at the end of a run, a day or a period.',
  stay: 'The time from the first run that found a leftover to the run that saw it end.',
  trend: 'Whether fewer leftovers were found than before. Within a tenth, it is steady.',
};

/** Each is the start of its entry in docs/glossary.md. */
export const TERMS = { ...WORDS, ...OUTCOMES, ...STATUSES, ...TAGS, ...MEANINGS, ...FATES, ...LEAKS };

export type Term = keyof typeof TERMS;

/** Everyday words too, which are terms only on the page of a period. */
const OF_PERIODS = Object.keys(LEAKS).filter((term) => term !== 'left');

/** The terms that a text uses, also in the plural. */
export function termsIn(text: string, page: 'run' | 'period' = 'run'): Term[] {
  const words = ` ${text.toLowerCase().replace(/[^a-z-]+/g, ' ')} `;
  const isUsed = (term: string) => ['', 's'].some((ending) => words.includes(` ${term.toLowerCase()}${ending} `));
  return (Object.keys(TERMS) as Term[]).filter(
    (term) => (page === 'period' || !OF_PERIODS.includes(term)) && isUsed(term),
  );
}

/** Explains the terms that a page uses, in alphabetical order. */
export function termsSection(used: readonly Term[], words: Words): Markup {
  const meaningOf = (term: Term) => (term in MEANINGS ? meaningOfReason(term as Reason, words) : TERMS[term]);
  const inMeanings = termsIn(used.map(meaningOf).join(' ')).filter((term) => term in WORDS);
  const terms = [...new Set([...used, ...inMeanings])].sort((a, b) => (a.toLowerCase() < b.toLowerCase() ? -1 : 1));
  return html`<section class="card" id="terms"><div class="bar-above"><h2>Terms</h2></div>
<dl>${terms.map((term) => html`<div><dt>${term}</dt><dd>${meaningOf(term)}</dd></div>`)}</dl></section>`;
}
