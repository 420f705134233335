import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/kubernetes.ts';
import { KEEP, RESTORED_BY, RESTORED_FROM } from '../model/labels.ts';
import { isNamespace } from '../model/object.ts';
import type { Saved } from '../store/backups.ts';
import { contentOf, describe, differences, isLoss } from './differences.ts';
import { ACCOUNT, isDefaultAccount, isRootCa, kindOf, makerOf, refOf, SERVICE } from './kinds.ts';
import { type Manifest, manifestOf, marked } from './manifest.ts';

export interface ObjectOutcome {
  /**
   * `created` is what would happen, unless applied. `present` was never deleted, or is back. `replaced` is left to a
   * controller, which makes its like. `skipped` was not created, and `unusable` is there but does not work as it did.
   */
  readonly result: 'created' | 'present' | 'replaced' | 'skipped' | 'unusable';
  /** Why it is not simply back, or how it differs from what was saved. */
  readonly why?: string | undefined;
  /** It is needed, and neither it nor its operator's own version of it is there to use. */
  readonly lost?: boolean;
  /** The ID of the restore whose keep label it has. */
  readonly keptBy?: string | undefined;
}

export const lost = (why: string): ObjectOutcome => ({ result: 'skipped', why, lost: true });
export const unusable = (why: string): ObjectOutcome => ({ result: 'unusable', why, lost: true });
export const replaced = (why: string): ObjectOutcome => ({ result: 'replaced', why });

export const keeperOf = ({ metadata: { labels } }: KubeObject): string | undefined =>
  labels?.[KEEP] === 'true' ? labels[RESTORED_BY] : undefined;

const PRESENT: ObjectOutcome = { result: 'present' };

/** These kinds hold nothing secret, and a person needs the old values to mend them. */
const showsValues = (saved: Saved) => [SERVICE, ACCOUNT].includes(kindOf(saved));

function hasSameMaker(saved: Saved, existing: KubeObject): boolean {
  const [was, is] = [saved, { ...saved, object: existing }].map(makerOf);
  return was !== undefined && isDeepStrictEqual([was.kind, was.name], [is?.kind, is?.name]);
}

/** What an earlier restore created. Until somebody edits it, what it lacks is what the server dropped then. */
function ofRestored(saved: Saved, existing: KubeObject): ObjectOutcome {
  if (valueAt(existing, 'metadata.generation') !== 1) return PRESENT;
  const dropped = differences(contentOf(manifestOf(saved)), contentOf(existing)).filter(
    (each) => isLoss(each) && each.is === undefined,
  );
  return dropped.length > 0 ? unusable(`The server dropped ${describe(dropped)} when it was restored.`) : PRESENT;
}

/** Whether what has a saved object's name is that object, or as good as. */
export function ofExisting(saved: Saved, existing: KubeObject): ObjectOutcome {
  const { uid, labels, annotations, deletionTimestamp, finalizers } = existing.metadata;
  if (deletionTimestamp) {
    const keeper = finalizers?.length ? `, kept by ${finalizers.join(', ')}` : '';
    return lost(`It is still terminating${keeper}. Try again once it is gone.`);
  }
  const wasUid = saved.object.metadata.uid;
  if (annotations?.[RESTORED_FROM] === wasUid) return ofRestored(saved, existing);
  if (uid === wasUid || isRootCa(saved) || hasSameMaker(saved, existing)) return PRESENT;
  const manifest = manifestOf(saved);
  const wanted = {
    labels: { ...manifest.metadata.labels, [KEEP]: undefined },
    annotations: manifest.metadata.annotations,
  };
  const marks = differences(wanted, { labels, annotations }, 'metadata').filter(isLoss);
  if (isNamespace(refOf(saved))) {
    return marks.length > 0 ? { ...PRESENT, why: `It was made anew, and differs in ${describe(marks)}.` } : PRESENT;
  }
  if (saved.redacted) return { result: 'skipped', why: 'Another Secret has its name. Their data cannot be compared.' };
  // What we created without the old UID is known by having all that we sent.
  const isUnmarked = !marked(manifest, wasUid, []).metadata.annotations[RESTORED_FROM];
  const content = isUnmarked
    ? differences(contentOf(manifest), contentOf(existing)).filter(isLoss)
    : differences(contentOf(saved.object), contentOf(existing));
  const found = [...content, ...marks];
  if (found.length === 0) return PRESENT;
  const how = describe(found, showsValues(saved));
  return isDefaultAccount(saved)
    ? lost(`Kubernetes made it first, and it differs in ${how}. Set that by hand.`)
    : { result: 'skipped', why: `Another object has its name, and differs in ${how}.` };
}

/** What the server made of a manifest: a schema may prune it, and admission may change it. */
export function ofCreated(
  saved: Saved,
  sent: Manifest,
  created: KubeObject,
  caveats: readonly string[],
): ObjectOutcome {
  const { dropped, changed } = Object.groupBy(
    differences(contentOf(sent), contentOf(created)).filter(isLoss),
    ({ is }) => (is === undefined ? 'dropped' : 'changed'),
  );
  const notes = [...caveats, ...(changed ? [`The server changed ${describe(changed, showsValues(saved))}.`] : [])];
  if (dropped) return unusable([`The server dropped ${describe(dropped)}.`, ...notes].join(' '));
  return { result: 'created', why: notes.join(' ') || undefined };
}
