import { loadBackups } from '../../../core/store/backups.ts';
import type { Store } from '../../../core/store/types.ts';
import type { Stored } from '../../../sandbox/objects.ts';
import type { World } from '../../support/sandbox.ts';
import { namesOf, standing } from '../../support/sweeper.ts';

/** A live project that has lost one of its owners, and a purged project: five stranded objects, one of them a namespace. */
export async function plantScene({ factory }: World, tag = 'a') {
  const [kept, purged] = await Promise.all([
    factory.plant(`shop-${tag}`),
    factory.plant(`gone-${tag}`, { kind: 'HTTPRoute' }),
  ]);
  const dropped = await factory.plant(`shop-${tag}`, { kind: 'HTTPRoute' });
  await Promise.all([factory.purgeProject(`gone-${tag}`), factory.deleteOwner(dropped.owner)]);
  return { projects: [`shop-${tag}`, `gone-${tag}`], live: kept.all, stranded: [...purged.all, ...dropped.tree] };
}

/** Those of the objects that are gone or going, and in no backup. */
export async function lostWithoutBackup({ hub }: World, store: Store, objects: readonly Stored[]): Promise<string[]> {
  const saved = (await loadBackups(store, undefined, () => true)).flatMap((unit) => unit.objects);
  const unsaved = objects.filter(({ metadata }) => !saved.some(({ object }) => object.metadata.uid === metadata.uid));
  const left = await standing(hub, unsaved);
  return namesOf(unsaved).filter((name) => !left.includes(name));
}
