import pMap from 'p-map';
import { UsageError } from '../../model/errors.ts';
import type { Warn } from '../../store/document.ts';
import type { Keyring } from '../../store/seal.ts';
import type { SelectedObject } from './select.ts';

const nameOf = ({ saved: { resource, object } }: SelectedObject) =>
  `${resource.kind} ${object.metadata.namespace}/${object.metadata.name}`;

/** Opens all that is sealed. If any of it is sealed for other keys, nothing is opened. */
export async function unseal(
  selected: readonly SelectedObject[],
  keyring: Keyring,
  warn: Warn,
): Promise<SelectedObject[]> {
  const foreign = selected.find(({ saved }) =>
    saved.sealed?.recipients.every((key) => !keyring.recipients.includes(key)),
  );
  if (foreign) {
    const shown = (keys: readonly string[] = []) => keys.map((key) => key.replace(/(?<=^.{62}).+/, '…')).join(', ');
    throw new UsageError(
      `--identity does not open ${nameOf(foreign)}. That is sealed for ${shown(foreign.saved.sealed?.recipients)}, ` +
        `and you gave the key of ${shown(keyring.recipients)}. Give --identity once for each key. Nothing was created.`,
    );
  }
  const open = async (each: SelectedObject): Promise<SelectedObject> => {
    const { cluster, resource, sealed } = each.saved;
    if (!sealed) return each;
    const object = await keyring.open(sealed);
    if (object) return { ...each, saved: { cluster, resource, object } };
    warn(`The sealed data of ${nameOf(each)} under backups/${each.unit.runId}/ is damaged.`);
    return each;
  };
  return pMap(selected, open, { concurrency: 8 });
}
