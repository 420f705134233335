import type { ObjectMeta } from '../../model/object.ts';
import { FormError } from './form.ts';
import { checkKey, markOf } from './selector.ts';

/** Gives the entry that holds an object. Case is ignored, as Flux does: in doubt, an object stays. */
export function parseKeep(entries: readonly string[], keys: Set<string>): (object: ObjectMeta) => string | undefined {
  const holds = entries.map((entry, index) => {
    const [key = '', ...rest] = entry.split('=');
    const wanted = rest.length > 0 ? rest.join('=').trim().toLowerCase() : undefined;
    if (wanted !== undefined && /^$|^=|[,*"'‘’“”]/.test(wanted)) {
      throw new FormError(
        ['keep', index],
        'must be one key=value, without quotes. For any value, write the key alone.',
      );
    }
    keys.add(checkKey(key.trim(), ['keep', index]));
    return { entry, key: key.trim(), wanted };
  });

  const has = (value: string | undefined, wanted: string | undefined) =>
    value !== undefined && (!wanted || value.split(',').some((item) => item.trim().toLowerCase() === wanted));
  return ({ labels, annotations }) =>
    holds.find(({ key, wanted }) => has(markOf(labels, key), wanted) || has(markOf(annotations, key), wanted))?.entry;
}
