import * as z from 'zod';

const count = z.int().nonnegative();

const systemSchema = z.object({
  convention: z.string(),
  marked: count.describe('How many objects without an owner have its marks.'),
  sources: z
    .array(z.object({ kind: z.string(), count, namespaces: z.array(z.string()) }))
    .describe('Its sources among what was scanned, such as Applications, and where they are.'),
  needs: z
    .enum(['upstream', 'hub', 'config'])
    .optional()
    .describe('Why its objects were not judged: that takes --upstream, a scan of the hub, or a config.'),
});

const namespaceSchema = z.object({
  name: z.string(),
  state: z.enum(['stuck', 'vanished']),
  terminatingSince: z.iso.datetime().optional(),
  objects: z.record(z.string(), count).describe('How many objects of each kind are left in it.'),
});

const tallySchema = z.object({
  verdict: z.enum(['live', 'stranded', 'unknown', 'unattributed']),
  objects: count,
  example: z.string().describe('The key of one unit with this verdict.'),
  because: z.string().describe('The read that decided for that unit, or why there was none.'),
});

export const scanSchema = z.object({
  context: z.string().optional().describe("The kubeconfig's context that was scanned."),
  namespace: z.string().optional().describe('The only namespace that was scanned.'),
  objects: count.describe('How many objects were read.'),
  systems: z.array(systemSchema).describe('The built-in systems that have marks or sources here.'),
  namespaces: z.array(namespaceSchema).describe('Those that cannot finish terminating, or are gone and have objects.'),
  trials: z
    .array(z.object({ convention: z.string(), verdicts: z.array(tallySchema) }))
    .optional()
    .describe('With --config: what each of its conventions matched.'),
});

/** What `scan` adds to its report. */
export type Scan = z.infer<typeof scanSchema>;
