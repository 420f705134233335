import { expect, test } from 'vitest';
import { referencesOf, USER_KINDS } from '../../../core/model/references.ts';

// The sandbox's servers leave the autoscaling API off.
test.for(['Deployment', 'StatefulSet'])('an autoscaler names the %s that it scales, and no namesake', (kind) => {
  const autoscaler = { metadata: { namespace: 'apps', name: 'a' }, spec: { scaleTargetRef: { kind, name: 'web' } } };

  expect(
    referencesOf(
      USER_KINDS.find((each) => each.kind === 'HorizontalPodAutoscaler'),
      autoscaler,
    ),
  ).toEqual([{ address: `apps/apps/${kind}/web`, verb: 'scales' }]);
});
