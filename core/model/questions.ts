import type { Question } from './report.ts';

/** For each question that the config can settle for good: what a sweep does not know, and the answers. */
export const ANSWERS = {
  'unseen-project': {
    unknown: "whether a purged project that no sweep saw live was this upstream's",
    answer:
      'If no other upstream shares the hub, add "projects: { include: [\'*\'] }" to the config. Otherwise, list globs of its projects there.',
  },
  'unchecked-members': {
    unknown: 'what a namespace holds on the members that these credentials may not read',
    answer: 'Grant the roles that "edge-sweeper rbac" prints, or add "members: false" to the config to check none.',
  },
  'secret-data': {
    unknown: 'whether the data of Secrets may be lost',
    answer:
      'Add "backup: { secrets: true }" to the config to save it, "secrets: { recipients: [age1…] }" to save it sealed, or "secrets: false" to accept the loss.',
  },
} satisfies Partial<Record<Question, { readonly unknown: string; readonly answer: string }>>;
