import { expect, test } from 'vitest';
import { UsageError } from '../../../core/model/errors.ts';
import { requestFrom, SCHEDULED_EVENT } from '../../../lambda/function/event.ts';

const EVENTBRIDGE_RULE = {
  version: '0',
  id: 'a1',
  'detail-type': 'Scheduled Event',
  source: 'aws.events',
  account: '123456789012',
  time: '2027-01-10T12:00:00Z',
  region: 'us-east-1',
  resources: [],
  detail: {},
};

test.each([
  ['report', false],
  ['manual', false],
  ['apply', true],
])('in mode %s, whether a scheduled sweep applies is %s', (mode, apply) => {
  for (const event of [SCHEDULED_EVENT, EVENTBRIDGE_RULE, { ...SCHEDULED_EVENT, detail: '{}' }]) {
    expect(requestFrom(event, mode)).toEqual({ trigger: 'schedule', startedBy: 'schedule', apply });
  }
});

test('a manual event only plans unless it says apply, in any mode', () => {
  expect(requestFrom({}, 'apply')).toMatchObject({ trigger: 'manual', apply: false });
});

test('a manual event carries its projects, now, force and plan', () => {
  const event = { projects: ['shop'], apply: true, now: true, force: true, plan: '20270110-120000-000abcd' };
  expect(requestFrom(event, 'manual')).toMatchObject(event);
});

test.each([
  ['report', { projects: ['shop'], apply: true }, /mode "report", which never deletes/],
  ['manual', { apply: true }, /mode "manual", which deletes only for named projects/],
])('mode %s refuses %j', (mode, event, message) => {
  expect(() => requestFrom(event, mode)).toThrow(message);
});

test.each([
  [{ project: ['shop'], apply: true }, '"project"'],
  [{ projects: [], apply: true }, 'event.projects: must name a project'],
  [{ projects: [' '], apply: true }, 'event.projects.0: must be the name of a project'],
  [{ projects: null, apply: true }, 'event.projects'],
  [{ projects: 'shop' }, 'event.projects'],
  [{ apply: 'false' }, 'event.apply'],
  [{ mode: 'apply' }, '"mode"'],
  [{ trigger: 'schedule' }, '"trigger"'],
  [{ runId: '../ledger' }, 'event.runId'],
  [{ ...SCHEDULED_EVENT, projects: ['shop'] }, '"projects"'],
  [{ ...EVENTBRIDGE_RULE, detail: { projects: ['shop'] } }, 'event.detail'],
  [{ ...EVENTBRIDGE_RULE, 'detail-type': 'Object Created' }, 'event.detail-type'],
  [null, 'event: '],
  ['{"apply":true}', 'event: '],
])('the event %j is refused, never read as "all"', (event, fault) => {
  expect(() => requestFrom(event, 'apply')).toThrow(UsageError);
  expect(() => requestFrom(event, 'apply')).toThrow(fault);
});
