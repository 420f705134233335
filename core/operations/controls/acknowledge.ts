import type { Report } from '../../model/report.ts';
import { updateRecords } from '../../store/records.ts';
import type { Store } from '../../store/types.ts';
import { isOf } from './approve.ts';

/** Forgets the recoveries that a report gives as done. Until then, every run reports them, so that none goes untold. */
export async function acknowledge({ findings }: Report, store: Store): Promise<void> {
  const recovered = findings.filter(({ recovery }) => recovery === 'recovered');
  for (const [tenant, own] of Map.groupBy(recovered, ({ project }) => project ?? '')) {
    await updateRecords(store, tenant, (document) => {
      document.records = document.records.filter(
        (record) => record.state !== 'recovered' || !own.some((finding) => isOf(finding, record)),
      );
    });
  }
}
