import { unique } from '../../model/collections.ts';
import type { Match, Requirement } from '../../model/convention.ts';
import { isKind, type Resource } from '../../model/kubernetes.ts';
import { RESTORED_FROM } from '../../model/labels.ts';
import { kindIdOf } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import { nameFor, type RoleManifest } from './manifests.ts';
import type { ClusterType, Reach } from './reach.ts';

export const POLICIES: Resource = {
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  plural: 'validatingadmissionpolicies',
  kind: 'ValidatingAdmissionPolicy',
  namespaced: false,
};

export const POLICY_BINDINGS: Resource = {
  ...POLICIES,
  plural: 'validatingadmissionpolicybindings',
  kind: 'ValidatingAdmissionPolicyBinding',
};

/** Kubernetes serves them from 1.30. */
export const servesPolicies = (served: readonly Resource[]): boolean =>
  served.some((resource) => isKind(resource, POLICIES) && resource.version === POLICIES.version);

export const policyNameFor = (user: string): string => nameFor(user, 'confine');

/** What stands between the places of a policy. */
export const OR = '\n|| ';

/** JSON's strings and lists are CEL's too. */
const literal = (value: string | readonly string[]) => JSON.stringify(value);

const allOf = (...tests: readonly (string | undefined | false)[]) => tests.filter(Boolean).join(' && ') || 'true';
const anyOf = (tests: readonly string[]) => (tests.length === 1 ? tests.join('') : `(${tests.join(' || ')})`);

const matches = (value: string, pattern: string | undefined) => pattern && `${value}.matches(${literal(pattern)})`;
const isSystem = (name: string) => `(${name} == "default" || ${name}.startsWith("kube-"))`;
const isKindOf = (id: string) => `variables.kind == ${literal(id)}`;
const isWithin = (pattern: string) => allOf('variables.within != ""', matches('variables.within', pattern));
const hasOwner = (test: string) => `variables.metadata.?ownerReferences.orValue([]).exists(owner, ${test})`;

function marksOf({ labels = [], annotations = [] }: Match, metadata: string): string[] {
  const meets = (section: string) => (requirement: Requirement) => {
    const { key, values, negated } = requirement;
    const entry = `${metadata}.?${section}[?${literal(key)}]`;
    const test = allOf(`${entry}.hasValue()`, values && `${entry}.value() in ${literal(values)}`);
    return negated ? `!(${test})` : test;
  };
  return [...labels.map(meets('labels')), ...annotations.map(meets('annotations'))];
}

function isRoot(match: Match): string {
  const { kind, namespace, name } = match;
  return allOf(
    kind && `${literal(kind)} in [request.kind.kind, request.kind.kind + "." + request.kind.group]`,
    namespace && isWithin(namespace),
    matches('request.name', name),
    ...marksOf(match, 'variables.metadata'),
  );
}

function isContent(namespace: Match): string {
  return allOf(
    'variables.within != ""',
    `!${isSystem('variables.within')}`,
    matches('variables.within', namespace.name),
    ...marksOf(namespace, 'dyn(namespaceObject).metadata'),
  );
}

/** A policy cannot look an owner up, so it goes by the owner's kind. A member's copy has lost its owners. */
function isDependent({ kind, owner, within }: Reach['dependents'][number], copies: Match | undefined): string {
  const [group = '', ownerKind = ''] = owner.split('/');
  const isOfGroup = group ? `owner.apiVersion.startsWith(${literal(`${group}/`)})` : 'owner.apiVersion == "v1"';
  const isOwned = hasOwner(allOf(`owner.kind == ${literal(ownerKind)}`, isOfGroup));
  return allOf(
    isKindOf(kind),
    within ? anyOf(within.map(isWithin)) : '!variables.within.startsWith("kube-")',
    anyOf([isOwned, ...(copies ? [isRoot(copies)] : [])]),
  );
}

function isPutBack({ resource, namespace = '', owners }: Reach['collected'][number]): string {
  const isNamed = anyOf(owners.map(({ name }) => allOf(matches('owner.name', name))));
  return allOf(
    'request.operation == "CREATE"',
    isKindOf(kindIdOf(resource)),
    `variables.within == ${literal(namespace)}`,
    hasOwner(allOf('owner.kind == "Namespace"', isNamed)),
  );
}

const isUnchanged = (field: string) => `object.metadata.?${field} == oldObject.metadata.?${field}`;

/** A restore follows its create with this one update. */
const SETS_ONLY_MANAGERS = allOf(
  `variables.metadata.?annotations[?${literal(RESTORED_FROM)}].hasValue()`,
  'size(dyn(object)) == size(dyn(oldObject))',
  'dyn(object).all(key, key == "metadata" || dyn(object)[key] == dyn(oldObject)[key])',
  ...['labels', 'annotations', 'finalizers', 'ownerReferences'].map(isUnchanged),
);

/** The Works and bindings that Karmada has left behind may be deleted wherever they are. */
function isLeftByHub({ works, worksPrefix, bindings }: Propagation): string[] {
  const isWork = allOf(isKindOf(kindIdOf(works)), `variables.within.startsWith(${literal(worksPrefix)})`);
  const isBinding = bindings.map((binding) => isKindOf(kindIdOf(binding)));
  return [isWork, ...isBinding].map((test) => allOf('request.operation == "DELETE"', test));
}

/** The tests, in CEL, of which a write must pass one. */
export function placesOf(reach: Reach, cluster: ClusterType, propagation: Propagation | undefined): string[] {
  return unique([
    ...reach.roots.map(isRoot),
    ...reach.namespaces.map(isContent),
    ...reach.dependents.map((each) => isDependent(each, cluster === 'member' ? propagation?.copies : undefined)),
    ...reach.collected.map(isPutBack),
    ...(cluster === 'hub' && propagation ? isLeftByHub(propagation) : []),
  ]);
}

/** A ValidatingAdmissionPolicy and its binding. RBAC cannot say "only what has this label", and this can. */
export function policyManifests(user: string, places: readonly string[]): RoleManifest[] {
  const name = policyNameFor(user);
  const head = ({ group, kind }: Resource) => ({ apiVersion: `${group}/v1`, kind, metadata: { name } });
  const refusing = (expression: string, message: string) => ({ expression, message, reason: 'Forbidden' });
  // CONNECT is left out: the hub's proxy is one, and the roles grant no other.
  const operations = ['CREATE', 'UPDATE', 'DELETE'];
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations, resources: ['*', 'namespaces/finalize'] }],
    },
    matchConditions: [{ name: 'is-the-sweeper', expression: `request.userInfo.username == ${literal(user)}` }],
    variables: [
      { name: 'kind', expression: 'request.kind.group + "/" + request.kind.kind' },
      { name: 'isNamespace', expression: isKindOf('/Namespace') },
      { name: 'within', expression: 'variables.isNamespace ? "" : request.?namespace.orValue("")' },
      { name: 'metadata', expression: '(request.operation == "CREATE" ? object : oldObject).metadata' },
    ],
    validations: [
      refusing(
        places.join(OR) || 'false',
        'edge-sweeper may write only to what its conventions match. If this belongs to them, apply what "edge-sweeper rbac" prints now.',
      ),
      refusing(
        `!variables.isNamespace || !${isSystem('request.name')}`,
        "edge-sweeper may not write to Kubernetes' own Namespaces.",
      ),
      refusing(
        `request.operation != "UPDATE" || has(variables.metadata.deletionTimestamp) || (${SETS_ONLY_MANAGERS})`,
        'edge-sweeper may change only what is terminating.',
      ),
    ],
  };
  return [
    { ...head(POLICIES), spec },
    { ...head(POLICY_BINDINGS), spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}
