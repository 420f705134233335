import { onHub } from '../../model/object.ts';
import type { Silence } from '../../model/policy.ts';
import type { Finding, Problem } from '../../model/report.ts';
import type { Gap } from '../coverage.ts';

const DAY = 24 * 60 * 60 * 1000;

export function problemOfGap(gap: Gap): Problem {
  const { cluster, group, message } = gap;
  const consequence = gap.forbidden && group !== undefined ? ` Nothing is removed from ${cluster} until then.` : '';
  return {
    cause: onHub(gap) || group !== undefined ? 'kind' : 'member',
    cluster,
    group,
    message: message + consequence + (gap.fix ? ` ${gap.fix}` : ''),
  };
}

/** One problem for each way in which a finding falls short, unless one already says the same for the whole run. */
export function problemsOfFindings(findings: readonly Finding[], known: readonly Problem[]): Problem[] {
  const said = new Set(known.map(({ message }) => message));
  return findings.flatMap(({ key, project, verdict, action, recovery, newRecovery, notes: [why = ''] }): Problem[] => {
    // It names no project, since no silence may cover a wrong deletion.
    if (newRecovery || (recovery && action === 'failed'))
      return [{ cause: 'removal', message: `${key} was wrongly deleted. ${why}` }];
    const about = { project: project ?? undefined };
    if (verdict === 'unknown') return said.has(why) ? [] : [{ cause: 'upstream', message: why, ...about }];
    if (action !== 'blocked' && action !== 'failed') return [];
    return [{ cause: 'removal', message: `${key}: ${why}`, ...about }];
  });
}

/** Tests whether a problem or a finding is one that someone has said they know about. */
export function silencer(silences: readonly Silence[], now: number) {
  const active = silences.filter(({ until }) => now < Date.parse(until) + DAY);
  return (about: { cluster?: string | undefined; group?: string | undefined; project?: string | null | undefined }) =>
    active.some(
      ({ member, group, project }) =>
        (member !== undefined && member === about.cluster) ||
        (group !== undefined && group === about.group) ||
        (project !== undefined && project === about.project),
    );
}
