import * as z from 'zod';
import type { Evidence, Finding, Reason } from '../model/report.ts';

const namedOwner = z.object({ group: z.string(), kind: z.string(), name: z.string() });
const owner = z.union([namedOwner, z.object({ network: z.string(), uid: z.string().optional() })]);

const inNamespace = {
  project: z.string(),
  /** The UID in the edge namespace's name. */
  uid: z.string(),
  /** The upstream namespace names that it and its contents carry. */
  names: z.array(z.string()),
};

/** What must be proven for a unit to go. It is plain data, so that it can be asked again later and elsewhere. */
export const questionSchema = z.discriminatedUnion('about', [
  // `rivals` are other projects that the namespace's contents name.
  z.object({ about: z.literal('namespace'), ...inNamespace, rivals: z.array(z.string()) }),
  z.object({ about: z.literal('tree'), ...inNamespace, owners: z.array(owner) }),
  z.object({
    about: z.literal('shared'),
    project: z.string(),
    namespace: z.string().optional(),
    owner: namedOwner.optional(),
  }),
  z.object({ about: z.literal('last-edge-namespace'), project: z.string() }),
]);

export type Question = z.infer<typeof questionSchema>;
export type About<Topic extends Question['about']> = Extract<Question, { about: Topic }>;
export type Owner = z.infer<typeof owner>;
export type NamedOwner = z.infer<typeof namedOwner>;

export interface Ruling {
  readonly verdict: Finding['verdict'];
  readonly reason: Reason;
  readonly evidence: readonly Evidence[];
  readonly notes: readonly string[];
}

export function unattributed(reason: Reason, note: string): Ruling {
  return { verdict: 'unattributed', reason, evidence: [], notes: [note] };
}
