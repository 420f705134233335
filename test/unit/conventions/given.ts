import { conventionsOf } from '../../../core/config/conventions.ts';
import { parseConfig } from '../../../core/config/schema.ts';
import { parseYaml } from '../../../core/model/input/yaml.ts';
import { emptySnapshot } from '../../../core/model/object.ts';

const REST = 'hub: { context: a }\nupstream: { context: b }\nstore: state\nmembers: { via: karmada }';

/** `entry` starts on line 2 of the config. */
export function configWith(entry: string, rest = REST) {
  const { value, ...origin } = parseYaml(
    `conventions:\n  - ${entry.trim().replaceAll('\n', '\n    ')}\n${rest}`,
    'c.yaml',
  );
  return parseConfig(value, origin);
}

export function conventionFrom(entry: string) {
  const [convention] = conventionsOf(configWith(entry));
  const only = (marks = {}) =>
    Object.fromEntries(Object.entries(marks).filter(([key]) => convention.reads.keys.includes(key)));
  /** As a survey keeps it: with only the marks that the convention declares. */
  const seen = (object) => ({ ...object, labels: only(object.labels), annotations: only(object.annotations) });
  const around = ({ objects = [], origin = undefined } = {}) => ({
    ...emptySnapshot(''),
    objects: objects.map(seen),
    origin,
  });
  return {
    ...convention,
    attribute: (object, snapshot?) => convention.attribute(seen(object), around(snapshot)),
    explain: (object, snapshot?) => convention.explain(seen(object), around(snapshot)),
    holdOf: (object) => convention.holdOf(seen(object)),
  };
}

/** `objectOf('Deployment.apps', 'shop/web')`. With no namespace, it is cluster-scoped. */
export function objectOf(kindAndGroup: string, address: string, rest = {}) {
  const [kind, ...group] = kindAndGroup.split('.');
  const [name, namespace] = address.split('/').reverse();
  const resource = { group: group.join('.'), version: 'v1', kind, plural: 'things', namespaced: Boolean(namespace) };
  return { cluster: 'hub', resource, namespace, name, uid: address, resourceVersion: '1', createdAt: 0, ...rest };
}
