import { firstOf } from '../terminal/layout.ts';
import { caution, dim } from '../terminal/style.ts';
import { listed } from '../terminal/text.ts';
import { isWork, type ReportedObject } from './finding.ts';
import type { Words } from './words.ts';

const MOST_OBJECTS = 20;

/** One object, with its copies on every cluster. */
type Copies = readonly ReportedObject[];

const idOf = ({ kind, name }: ReportedObject) => `${kind}/${name}`;

const clustersOf = (copies: Copies) => [...new Set(copies.map(({ cluster }) => cluster))];

function lineOf(id: string, copies: Copies, everywhere: number): string {
  const clusters = clustersOf(copies);
  const where = clusters.length < everywhere ? dim(` only on ${listed(clusters, 4)}`) : '';
  const finalizers = [...new Set(copies.flatMap((copy) => copy.finalizers ?? []))];
  const stuck = finalizers.length > 0 ? ` ${caution(`terminating: ${finalizers.join(', ')}`)}` : '';
  return id + where + stuck;
}

/** The clusters, and then each object once, under its first owner. */
export function treeLines(
  objects: readonly ReportedObject[],
  { cluster }: Pick<Words, 'cluster'> = { cluster: 'hub' },
): string[] {
  const own = objects.filter((object) => !isWork(object));
  // Karmada may be left with nothing but its Works.
  const shown = (own.length > 0 ? own : objects).toSorted((a, b) => Number(!!a.namespace) - Number(!!b.namespace));
  const idByUid = new Map(shown.map((object) => [object.uid, idOf(object)]));
  const nodes = [...Map.groupBy(shown, idOf)];
  const parentOf = (copies: Copies) =>
    copies.flatMap(({ owners = [] }) => owners.flatMap((uid) => idByUid.get(uid) ?? []))[0];
  const children = Map.groupBy(nodes, ([, copies]) => parentOf(copies));

  const clusters = clustersOf(shown);
  const lines = new Map<string, string>();
  const visit = ([id, copies]: [string, Copies], depth: number) => {
    if (lines.has(id)) return;
    lines.set(id, (depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : '') + lineOf(id, copies, clusters.length));
    for (const child of children.get(id) ?? []) visit(child, depth + 1);
  };
  // Objects that own each other have no root, and are reached in the second pass.
  for (const node of [...(children.get(undefined) ?? []), ...nodes]) visit(node, 0);
  const tree = firstOf([...lines.values()], MOST_OBJECTS, 'object', (line) => [line]);
  const hasPlaces = tree.length > 0 && (cluster === 'hub' || clusters.length > 1);
  return hasPlaces ? [dim(`on ${listed(clusters, 8)}`), ...tree] : tree;
}
