import { transition } from '../../engine/record/transition.ts';
import type { Finding, Report } from '../../model/report.ts';
import { type UnitRecord, updateRecords } from '../../store/records.ts';
import type { Store } from '../../store/types.ts';

/** True if the finding tells of this very record. A unit can be wrongly deleted twice, and each time pages. */
export const isReportedAs = ({ key, firstSeen }: UnitRecord, finding: Finding): boolean =>
  key === finding.key && firstSeen === Date.parse(finding.firstSeen ?? '');

/**
 * Records that a receiver has taken the page for a report's wrong deletions, and forgets those that are all back. Call it
 * for nothing less: until then, every run reports them, and owes the page.
 */
export async function acknowledge(
  { findings, errors }: Pick<Report, 'findings' | 'errors'>,
  store: Store,
): Promise<void> {
  // A run whose clock is wrong changes nothing in the store.
  if (errors.some(({ cause }) => cause === 'clock')) return;
  const told = findings.filter(({ recovery, pageOwed }) => pageOwed || recovery === 'recovered');
  for (const [tenant, own] of Map.groupBy(told, ({ project }) => project ?? '')) {
    const byKey = Map.groupBy(own, ({ key }) => key);
    await updateRecords(store, tenant, (document) => {
      document.records = document.records.flatMap((record) => {
        const finding = byKey.get(record.key)?.find((each) => isReportedAs(record, each));
        if (finding?.recovery === 'recovered' && record.state === 'recovered') return [];
        return finding ? transition(record, { type: 'paged' }) : record;
      });
    });
  }
}
