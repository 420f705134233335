/** As a label or an annotation with the value "true", on an object or its namespace, it holds the whole unit. */
export const KEEP = 'edge-sweeper.io/keep';

/** Labels a namespace that was created again only so that the objects left stored in it can be patched. */
export const TEMPORARY = 'edge-sweeper.io/scaffold';

/** Annotates a re-created object with the UID that it had before. */
export const RESTORED_FROM = 'edge-sweeper.io/restored-from';

/** Labels what a restore gave the keep label with that restore's ID, so that one selector finds it all. */
export const RESTORED_BY = 'edge-sweeper.io/restored-by';

/** The one hold that no label or annotation asked for. */
export const HELD_FOR_KIND = 'its kind: deleting it can delete all that it manages, so that is left to a person';

/** The hold on a copy whose Work says to leave it on its member. It outlasts that Work. */
export const PRESERVED = "its Work's preserveResourcesOnDeletion";
