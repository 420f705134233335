import type { Match } from '../../model/convention.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import type { Rule } from '../../model/policy.ts';
import { EDGE_NAMESPACE, PROJECT_MARK } from './marks.ts';

/** A rule without a namespace opens none: only the marked objects that it matches, wherever they are. */
function matchesOf({ match: { namespace, kind, labels = {} } }: Rule): Match[] {
  if (namespace) return [{ namespace: `^${namespace}$` }];
  const own = {
    kind,
    namespace: '^.+$',
    labels: Object.entries(labels).map(([key, value]) => ({ key, values: [value] })),
  };
  const mark = { key: PROJECT_MARK };
  return [
    { ...own, labels: [...own.labels, mark] },
    { ...own, annotations: [mark] },
  ];
}

export const writesUnder = (rules: readonly Rule[]): Match[] => [
  { kind: NAMESPACES.kind, name: EDGE_NAMESPACE.source },
  ...rules.flatMap(matchesOf),
];
