import { isFields } from '../model/json.ts';

/** A copy in which each text under a key that ends in "uid", such as `claimRef.uid` or a label, went through `change`. */
export function mapUids<T>(value: T, change: (uid: string) => string): T {
  if (Array.isArray(value)) return value.map((each) => mapUids(each, change)) as T;
  if (!isFields(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [
    key,
    typeof each === 'string' && /uid$/i.test(key) ? change(each) : mapUids(each, change),
  ]);
  return Object.fromEntries(entries);
}

export function uidsIn(value: unknown): string[] {
  const uids = new Set<string>();
  mapUids(value, (uid) => {
    uids.add(uid);
    return uid;
  });
  return [...uids];
}
