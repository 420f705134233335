// What a sweep will ask before it deletes, because the config does not say.
import { ANSWERS } from '../../model/questions.ts';
import type { Setup } from '../setup.ts';
import type { Visit } from '../visit.ts';
import { type Check, note } from './check.ts';
import { isForbidden } from './gaps.ts';

const TOPIC = 'questions';

export function checkQuestions(setup: Setup, members: readonly Visit[]): Check[] {
  const { policy, conventions, isProxyOptional, mayShareMembers } = setup;
  const open = [
    !policy.projects.isIncludeSet && conventions.some(({ tenants }) => tenants) && ANSWERS['unseen-project'],
    isProxyOptional &&
      members.some(({ reached, gaps }) => !reached && gaps.some(isForbidden)) &&
      ANSWERS['unchecked-members'],
    policy.backup.secrets === undefined && ANSWERS['secret-data'],
    mayShareMembers && {
      unknown: 'whether another hub writes to the same members, since nothing on a copy names its hub',
      answer:
        'If none does, write the convention as "{ use: karmada, remove: auto }". Otherwise, give it "remove: approved".',
    },
  ];
  return open.flatMap((question) =>
    question
      ? note(TOPIC, `A sweep does not know ${question.unknown}. Such units need approval.`, { fix: question.answer })
      : [],
  );
}
