import type { Attribution, Convention, SourceRef, Unattributed } from '../../model/convention.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import type { ObjectMeta, Snapshot } from '../../model/object.ts';
import { tenantNamed } from '../tenant.ts';
import { type Form, FormError } from './form.ts';
import { parseKeep } from './keep.ts';
import { parseMatch } from './match.ts';
import { parseRead } from './read.ts';
import { quote } from './selector.ts';
import { signalsOf } from './signals.ts';
import { parseSource } from './source.ts';
import { parseTemplate, render, Unusable, type Value, type Vocabulary } from './template.ts';

const LONGEST_LABEL = 63;

/** Every cluster has these, so finding one does not show that the upstream is the right one. */
function isOnEveryCluster({ path, kind, namespace, name = '' }: SourceRef): boolean {
  if (path) return false;
  if (isKind(kind, NAMESPACES)) return name === 'default' || name.startsWith('kube-');
  if (!namespace) return /^(system[:-]|(cluster-admin|admin|edit|view)$)/.test(name);
  return ['ConfigMap/kube-root-ca.crt', 'ServiceAccount/default', 'Service/kubernetes'].includes(
    `${kind.kind}/${name}`,
  );
}

function describeSource({ on, path, kind, namespace, name }: SourceRef): string {
  const address = `${kind.kind}${kind.group && `.${kind.group}`} ${namespace ? `${namespace}/` : ''}${name}`;
  return `${address} on the ${on}${path ? `, under ${path}` : ''}`;
}

/** Throws a `FormError`. Whether what it finds needs approval is not its concern. */
export function conventionOf(form: Form): Convention {
  const { kinds, matches, unmet } = parseMatch(form.match);
  const matched = matches.flatMap(({ labels = [], annotations = [] }) => [...labels, ...annotations]);
  const vocabulary: Vocabulary = { params: form.with, values: new Map(), keys: new Set(matched.map(({ key }) => key)) };

  const reads = Object.entries(form.read ?? {}).map(([name, read]) => parseRead(name, read, vocabulary));
  const inferred = reads.filter(({ isFromContents }) => isFromContents);
  if (inferred[0] && kinds.join() !== NAMESPACES.kind) {
    throw new FormError(['read', inferred[0].name, 'in'], 'is only for namespaces. Add "kind: Namespace" to match.');
  }
  const pairs = (form.require ?? []).map(([left, right], index) => ({
    left: parseTemplate(left, vocabulary, ['require', index, 0]),
    right: parseTemplate(right, vocabulary, ['require', index, 1]),
  }));
  const sources = Array.isArray(form.source)
    ? form.source.map((source, index) => parseSource(source, vocabulary, ['source', index]))
    : [parseSource(form.source, vocabulary, ['source'])];
  const tenant = form.tenant === undefined ? undefined : parseTemplate(form.tenant, vocabulary, ['tenant']);
  const holdOf = parseKeep(form.keep ?? [], vocabulary.keys);
  const namesKind = sources.some((source) => source.namesKind);

  /** A removal empties a namespace before it deletes it, so the store keeps what its contents said, under this. */
  const memoryOf = (value: string) => `${form.name}.${value}=`;

  /** One path for judging and for explaining, so that they cannot differ. Throws an `Unusable`. */
  function follow(object: ObjectMeta, around: Snapshot, steps?: string[]): Attribution | undefined {
    const condition = unmet(object);
    steps?.push(condition ? `It does not match ${condition}.` : 'It matches.');
    if (condition) return undefined;

    const values = new Map<string, Value>();
    const bindings = { object, values };
    for (const { name, valueIn } of reads) {
      const remembered = around.origin?.names.find((each) => each.startsWith(memoryOf(name)));
      const value = valueIn(bindings, around, remembered?.slice(memoryOf(name).length));
      values.set(name, value);
      steps?.push(`{${name}} is ${quote(value.text)}.`);
    }

    for (const { left, right } of pairs) {
      const [one, other] = [render(left, bindings), render(right, bindings)];
      if (one === other) continue;
      steps?.push(`${left.text} is ${quote(one)}, but ${right.text} is ${quote(other)}, so its marks are not its own.`);
      return undefined;
    }

    const refs = sources.map((source) => source.refIn(bindings));
    steps?.push(...refs.map((ref) => `Its source is ${describeSource(ref)}.`));
    const witness = refs.filter((ref) => ref.on === 'upstream' && !isOnEveryCluster(ref)).map((ref) => [ref]);
    const mayBeCut = Object.values(object.labels ?? {}).some(
      (value) => value?.length === LONGEST_LABEL && refs.some(({ name }) => name?.includes(value)),
    );
    return {
      tenant: tenantNamed(tenant ? render(tenant, bindings) : (refs[0]?.namespace ?? refs[0]?.name ?? '')),
      chains: refs.map((ref) => [ref]),
      ...(witness.length > 0 && { witness: witness.length === refs.length || witness }),
      ...(mayBeCut && { needsApproval: `Its source's name fills a label, so it may have been cut short.` }),
      ...(!namesKind && {
        needsLivePeer: `No ${object.resource.kind} of this convention is live, so it may only have inherited its marks.`,
      }),
      ...(inferred.length > 0 && {
        inferred: true,
        names: inferred.map(({ name }) => `${memoryOf(name)}${values.get(name)?.text}`),
      }),
    };
  }

  function attribute(object: ObjectMeta, around: Snapshot, steps?: string[]): Attribution | Unattributed | undefined {
    try {
      return follow(object, around, steps);
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      steps?.push(error.note);
      return { unattributed: error.unattributed, note: error.note };
    }
  }

  return {
    name: form.name,
    reads: { keys: [...vocabulary.keys], managers: form.match.manager !== undefined },
    attribute: (object, around) => attribute(object, around),
    explain(object, around) {
      const steps: string[] = [];
      const hold = attribute(object, around, steps) && holdOf(object);
      return hold ? [...steps, `It is held by ${hold}.`] : steps;
    },
    holdOf,
    asks: sources.map(({ asks }) => asks),
    meantKinds: kinds,
    writes: matches,
    signals: sources[0] ? signalsOf(sources[0], tenant) : [],
  };
}
