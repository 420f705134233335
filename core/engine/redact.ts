import * as z from 'zod';
import { isKind, type KubeObject, SECRET } from '../model/kubernetes.ts';
import { managersToSave } from '../model/managers.ts';
import { isWork, type ObjectMeta } from '../model/object.ts';
import type { SecretsPolicy } from '../model/policy.ts';
import type { Saved } from '../store/backups.ts';
import { seal } from '../store/seal.ts';

type ManifestFields = Record<string, unknown>;

const manifest = z.looseObject({
  metadata: z.looseObject({ annotations: z.record(z.string(), z.string()).optional() }),
});
const workSpec = z.looseObject({ workload: z.looseObject({ manifests: z.array(z.record(z.string(), z.unknown())) }) });

const embedsSecret = (text: string) => /\bkind\W+Secret\b/.test(text) && /\b(data|stringData)\b/.test(text);

/** Tools keep whole copies of an object in its annotations, in any encoding, so a Secret keeps none of them. */
function withoutSecretData(object: ManifestFields, isSecret: boolean): ManifestFields {
  const metadata = manifest.safeParse(object).data?.metadata;
  const { data: _data, stringData: _stringData, ...bare } = object;
  const kept = isSecret ? bare : object;
  if (!metadata?.annotations) return kept;
  const annotations = Object.entries(metadata.annotations).filter(([, value]) => !isSecret && !embedsSecret(value));
  return { ...kept, metadata: { ...metadata, annotations: Object.fromEntries(annotations) } };
}

/** A Work's annotations quote, as JSON, the overrides that were applied to its copy. The rest tie it to its binding. */
function withoutOverrides(work: ManifestFields): ManifestFields {
  const metadata = manifest.safeParse(work).data?.metadata;
  if (!metadata?.annotations) return work;
  const annotations = Object.entries(metadata.annotations).filter(([, value]) => !value.includes('{'));
  return { ...work, metadata: { ...metadata, annotations: Object.fromEntries(annotations) } };
}

function withoutCarriedSecrets(work: ManifestFields): ManifestFields {
  const spec = workSpec.safeParse(work.spec).data;
  const manifests = spec?.workload.manifests.map((carried) => withoutSecretData(carried, carried.kind === SECRET.kind));
  const mayCarrySecret = manifests?.some(({ kind }) => kind === SECRET.kind) ?? true;
  const vetted = mayCarrySecret ? withoutOverrides(work) : work;
  // Its status reflects parts of the copy, and a spec of an unknown shape cannot be vetted.
  return { ...vetted, spec: spec && { ...spec, workload: { ...spec.workload, manifests } }, status: undefined };
}

/** An object as a backup holds it. */
export function toSaved(meta: ObjectMeta, whole: KubeObject, secrets: SecretsPolicy): Saved {
  const { cluster, resource } = meta;
  const object = { ...whole, metadata: { ...whole.metadata, managedFields: managersToSave(whole.metadata) } };
  if (secrets === true) return { cluster, resource, object };
  const isSecret = isKind(resource, SECRET);
  const vetted = withoutSecretData(isWork(meta) ? withoutCarriedSecrets(object) : object, isSecret);
  const saved = { cluster, resource, redacted: isSecret || undefined, object: vetted as KubeObject };
  const kept = saved.object.metadata.annotations ?? {};
  const withheld = Object.keys(object.metadata.annotations ?? {}).filter((key) => !Object.hasOwn(kept, key));
  if (!isSecret && withheld.length === 0) return saved;
  return { ...saved, ...(!isSecret && { withheld }), ...(secrets && { seal: () => seal(object, secrets.recipients) }) };
}
