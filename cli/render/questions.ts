import { ANSWERS, type Finding } from '../../core/index.ts';
import { count } from '../terminal/text.ts';
import type { NextStep } from './steps.ts';

/** One step for each question that the config can settle, however many of these units ask it. */
export function answerSteps(waiting: readonly Finding[], doctor: string): NextStep[] {
  return Object.entries(ANSWERS).flatMap(([question, { unknown, answer }]): NextStep[] => {
    const asking = waiting.filter(({ questions }) => questions?.some((each) => each === question));
    if (asking.length === 0) return [];
    const sentence = `For ${count(asking.length, 'unit')}, the sweeper does not know ${unknown}. ${answer}`;
    return [question === 'unchecked-members' ? [`${sentence} This names the cause:`, doctor] : [sentence]];
  });
}
