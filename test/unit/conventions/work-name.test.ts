import { expect, test } from 'vitest';
import { workNameOf } from '../../../core/model/work-name.ts';
import { workNameOf as ofStandIn } from '../../../sandbox/karmada/work-name.ts';

const EDGE = 'ns-ea55bbfc-2fb2-4138-bb3e-1aece9a4de57';

// As Karmada 1.18.2 named them.
test.each([
  ['Deployment', 'shop', 'unbound', 'unbound-7c7cdf8b8c'],
  ['ConfigMap', 'shop', 'again', 'again-7b4b5cfbf'],
  ['Gateway', EDGE, 'web', 'web-784c746484'],
  ['DNSEndpoint', EDGE, 'web', 'web-5675d7dc6d'],
  ['Namespace', undefined, EDGE, `${EDGE}-6bc44b97f8`],
])('the Work of a %s has the name that Karmada gives it, in the stand-in too', (kind, namespace, name, work) => {
  expect([workNameOf(kind, namespace, name), ofStandIn(kind, namespace, name)]).toEqual([work, work]);
});

test('colons and capitals do not reach the name of a Work', () => {
  expect(workNameOf('ClusterRole', undefined, 'system:Edge')).toBe(workNameOf('ClusterRole', undefined, 'system.edge'));
});
