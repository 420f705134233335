import * as z from 'zod';
import { reasonSchema, summarySchema } from './report.ts';

const time = z.iso.datetime();
const count = z.int().nonnegative();

const figuresSchema = z.object({
  found: count.describe('Leftovers that a run first found stranded in the period.'),
  removed: count.describe('Leftovers whose removal ended in the period, whenever they were found.'),
  cleared: count.describe('Leftovers that ended in the period without a sweep.'),
  left: count.describe('Leftovers that remained at its end.'),
  projects: count.describe('The projects of those that were found.'),
  staySeconds: z
    .object({ median: count, p90: count, longest: count })
    .nullable()
    .describe('From found to ended, of those that were removed or cleared. Null if none was.'),
  trend: z
    .object({ direction: z.enum(['improving', 'steady', 'worsening']), earlier: count, recent: count })
    .nullable()
    .describe('The leftovers that were found in the two spans of "compared". Null without those.'),
});

const groupsSchema = z.array(figuresSchema.extend({ name: z.string() })).describe('Those that leak most come first.');

export const leaksSchema = z.object({
  schemaVersion: z.literal(1),
  since: time,
  until: time,
  runs: z.record(summarySchema.shape.outcome, count).describe('The runs that ended in the period, by outcome.'),
  totals: figuresSchema.extend({ leftBefore: count.describe('Leftovers that remained at the start of the period.') }),
  compared: z
    .object({ from: time, middle: time, to: time })
    .nullable()
    .describe('Two spans of one length: the period and the one before it or, of a shorter history, its halves.'),
  conventions: groupsSchema,
  kinds: groupsSchema.describe('A leftover counts under each kind that it has. Those that leak most come first.'),
  reasons: groupsSchema,
  days: z
    .array(
      z.object({
        date: z.iso.date(),
        runs: count,
        found: count,
        removed: count,
        cleared: count,
        left: count.nullable().describe('At the end of the day. Null if no run judged the whole hub on it.'),
      }),
    )
    .describe('Each day of the period in UTC, from that of the first run on record.'),
  oldest: z
    .array(
      z.object({ project: z.string(), key: z.string(), convention: z.string(), reason: reasonSchema, firstSeen: time }),
    )
    .describe('Up to five of those that were left, oldest first.'),
  totalsOnly: z
    .object({ runs: count, removed: count })
    .describe(
      'The runs that recorded no leftovers, as those of the first release, and the removals that they counted.',
    ),
  notes: z.array(z.string()).describe('What the figures lack.'),
  damaged: z.array(z.string()).describe('The files that could not be read, each in a sentence.'),
});

export type Leaks = z.infer<typeof leaksSchema>;
export type LeakFigures = z.infer<typeof figuresSchema>;
