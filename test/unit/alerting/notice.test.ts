import { expect, test } from 'vitest';
import { noticeOf as noticeOfRuns } from '../../../core/alerting/notice.ts';
import { finding, findings, reportOf } from '../../support/aws/reports.ts';

const noticeOf = (report, name) =>
  noticeOfRuns([report], { name, command: (words) => `edge-sweeper ${words} --stack ${name}` });

const MARKED = { action: 'waiting', new: true, dueAt: '2027-01-10T12:30:00.000Z' };

test('a notice says what was marked and when it goes, what went, and how to keep or restore it', () => {
  const report = reportOf({ findings: [finding('blog', MARKED), finding('shop', { action: 'removed' })] });
  const { subject, message } = noticeOf(report, 'Edge');

  expect(subject).toBe('edge-sweeper: 1 removed, 1 newly stranded (Edge)');
  expect(message).toContain('Newly stranded: 1 unit\n  blog: ns-of-blog, 1 object (project-gone)');
  expect(message).toContain('They go in the first sweep after 2027-01-10 12:30 UTC');
  expect(message).toContain('edge-sweeper.io/keep=true');
  expect(message).toContain('Removed: 1 unit\n  shop: ns-of-shop');
  expect(message).toContain(`edge-sweeper restore ${report.runId} --apply --stack Edge`);
});

test('a removal that began but has not finished is told with the way back', () => {
  const { message } = noticeOf(reportOf({ findings: [finding('shop', { action: 'removing', new: true })] }), 'Edge');
  expect(message).toContain('Not yet gone: 1 unit');
  expect(message).toContain('restore --project PROJECT --apply');
});

test('a removal is news in the run that began it, however long ago its unit was marked', () => {
  const report = reportOf({});
  const begunBy = (begunBy) => ({ ...report, findings: [finding('shop', { action: 'removing', begunBy })] });

  expect(noticeOf(begunBy(report.runId), 'Edge')).toEqual({
    subject: 'edge-sweeper: 1 being removed (Edge)',
    message: expect.stringContaining(`restore ${report.runId} --apply`),
  });
  expect(noticeOf(begunBy('an earlier run'), 'Edge')).toBeUndefined();
});

test('a run that only saw a removal end offers no backup of its own', () => {
  const report = reportOf({ findings: [finding('shop', { action: 'removed', objects: [] })] });
  const { message } = noticeOf(report, 'Edge');

  expect(message).not.toContain(`restore ${report.runId}`);
  expect(message).toContain('restore --project PROJECT --apply');
});

test('a run that only reports promises no deletion', () => {
  const { message } = noticeOf(reportOf({ mode: 'plan', findings: [finding('blog', MARKED)] }), 'Edge');
  expect(message).toContain('This run only reported');
});

test('a run that changed nothing sends none', () => {
  const known = ['waiting', 'due', 'held', 'removing', 'blocked'].map((action) => finding(action, { action }));
  expect(noticeOf(reportOf({ findings: known }), 'Edge')).toBeUndefined();
});

test('a notice of 10,000 findings fits one screen and the limits of SNS', () => {
  const many = [...findings(5000, MARKED), ...findings(5000, { action: 'removed' })];
  const { subject, message } = noticeOf(reportOf({ findings: many }), 'S'.repeat(128));

  expect(subject.length).toBeLessThan(100);
  expect(message.split('\n').length).toBeLessThan(45);
  expect(message).toContain('Removed: 5,000 units');
  expect(message).toContain('and 4,990 more projects');
});

test('a name cannot add a line to the notice', () => {
  const report = reportOf({ startedBy: 'on-call\nRemoved: 0', findings: [finding('blog', MARKED)] });
  expect(noticeOf(report, 'Edge').message).not.toMatch(/^Removed/m);
});

test('a wrong deletion leads the notice, with what is not back first, and is no unfinished removal', () => {
  const back = findings(6, { verdict: 'live', action: 'none', recovery: 'recovered' });
  const lost = finding('shop', { verdict: 'live', action: 'failed', recovery: 'lost', new: true, notes: ['Taken.'] });
  const { subject, message } = noticeOf(reportOf({ findings: [finding('blog', MARKED), ...back, lost] }), 'Edge');

  expect(subject).toBe('edge-sweeper: 7 wrongly deleted, 1 newly stranded (Edge)');
  expect(message.split('\n\n')[1]).toMatch(
    /^Wrongly deleted: 7 units\n {2}shop: ns-of-shop\n {4}lost\. Taken\..*2 more units$/s,
  );
  expect(message).toContain('may be an outage');
  expect(message).not.toContain('Not yet gone');
  expect(noticeOf(reportOf({ findings: back }), 'Edge').message).toContain('All of it is back');
});

test('a unit that needs approval is told once, with its reason and no time at which it goes', () => {
  const unit = finding('shop', { ...MARKED, needsApproval: 'Its namespace was replaced.' });
  const report = reportOf({ findings: [unit] });
  const { subject, message } = noticeOf(report, 'Edge');

  expect(subject).toBe('edge-sweeper: 1 to approve (Edge)');
  expect(message).toContain('shop: ns-of-shop\n    Its namespace was replaced.');
  expect(message).toContain(`edge-sweeper approve ${report.runId} --unit KEY --stack Edge`);
  expect(message).not.toContain('They go');
  expect(noticeOf(reportOf({ findings: [{ ...unit, new: false }] }), 'Edge')).toBeUndefined();
});
