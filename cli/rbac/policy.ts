import { CLAIMS_NAMESPACE, EXECUTION_PREFIX, PROJECT_MARK, type Resource, type Rule, WORKS } from '../../core/index.ts';
import { type Manifest, nameFor } from './roles.ts';

export const POLICY_BINDINGS: Resource = {
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  plural: 'validatingadmissionpolicybindings',
  kind: 'ValidatingAdmissionPolicyBinding',
  namespaced: false,
};

const EDGE_NAMESPACE = '^ns-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$';

export const policyNameFor = (user: string): string => nameFor(user, 'confine');

/** JSON's strings and lists are CEL's too. */
const literal = (value: string | readonly string[]) => JSON.stringify(value);

const isResource = (group: string, plural: string) =>
  `request.resource.group == ${literal(group)} && request.resource.resource == ${literal(plural)}`;

/** A rule without a namespace opens none: only the marked objects that it matches, wherever they are. */
function matchedBy({ match: { kind, labels = {} } }: Rule): string {
  const entry = (section: string, key: string) => `variables.metadata.?${section}[?${literal(key)}]`;
  return [
    'variables.within != ""',
    `(${entry('labels', PROJECT_MARK)}.hasValue() || ${entry('annotations', PROJECT_MARK)}.hasValue())`,
    ...(kind ? [`${literal(kind)} in [request.kind.kind, request.kind.kind + "." + request.kind.group]`] : []),
    ...Object.entries(labels).map(([key, value]) => `${entry('labels', key)} == optional.of(${literal(value)})`),
  ].join(' && ');
}

function allowedPlaces(rules: readonly Rule[]): string {
  const shared = [...new Set([CLAIMS_NAMESPACE, ...rules.flatMap(({ match }) => match.namespace ?? [])])];
  return [
    `(variables.isNamespace ? request.name : variables.within).matches(${literal(EDGE_NAMESPACE)})`,
    `variables.within in ${literal(shared)}`,
    `${isResource(WORKS.group, WORKS.plural)} && request.operation == "DELETE" && variables.within.startsWith(${literal(EXECUTION_PREFIX)})`,
    ...rules.filter(({ match }) => !match.namespace).map(matchedBy),
  ].join('\n|| ');
}

/** A ValidatingAdmissionPolicy and its binding. RBAC cannot say "namespaces named ns-<UUID>", and this can. */
export function policyManifests(user: string, rules: readonly Rule[]): Manifest[] {
  const name = policyNameFor(user);
  const head = (kind: string) => ({ apiVersion: `${POLICY_BINDINGS.group}/v1`, kind, metadata: { name } });
  const refusing = (expression: string, message: string) => ({ expression, message, reason: 'Forbidden' });
  // CONNECT is left out: Karmada's proxy is one, and the roles grant no other.
  const operations = ['CREATE', 'UPDATE', 'DELETE'];
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations, resources: ['*', 'namespaces/finalize'] }],
    },
    matchConditions: [{ name: 'is-the-sweeper', expression: `request.userInfo.username == ${literal(user)}` }],
    variables: [
      { name: 'isNamespace', expression: isResource('', 'namespaces') },
      { name: 'within', expression: 'variables.isNamespace ? "" : request.?namespace.orValue("")' },
      { name: 'metadata', expression: '(request.operation == "CREATE" ? object : oldObject).metadata' },
    ],
    validations: [
      refusing(
        allowedPlaces(rules),
        'edge-sweeper may write only to edge namespaces, to the namespaces of its rules and to Works.',
      ),
      refusing(
        'request.operation != "UPDATE" || has(variables.metadata.deletionTimestamp)',
        'edge-sweeper may change only what is terminating.',
      ),
    ],
  };
  return [
    { ...head('ValidatingAdmissionPolicy'), spec },
    { ...head(POLICY_BINDINGS.kind), spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}
