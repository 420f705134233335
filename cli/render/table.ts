import { columns, fits } from '../terminal/layout.ts';
import { dim } from '../terminal/style.ts';

/** Each column's cells, by its heading. A column that is false or undefined is left out. */
export type Columns<T> = Readonly<Record<string, ((item: T) => string) | false | undefined>>;

interface Layout<T> {
  /** Changes to the columns. They are made one after the other, until the table fits the screen. */
  readonly narrower?: readonly Columns<T>[];
  /** The lines to print under an item's row. */
  readonly under?: (item: T, index: number) => readonly string[];
}

/** A line of headings, and then a row for each item. Nothing if there are no items. */
export function table<T>(items: readonly T[], all: Columns<T>, { narrower = [], under }: Layout<T> = {}): string[] {
  if (items.length === 0) return [];
  const shown = Object.entries(all).flatMap(([heading, cell]) => (cell ? [{ heading, cell }] : []));
  const cells = items.map((item) => shown.map(({ cell }) => cell(item)));
  const [head = '', ...rows] = columns([shown.map(({ heading }) => dim(heading)), ...cells]);
  const [change, ...later] = narrower;
  if (change && !fits([head, ...rows])) return table(items, { ...all, ...change }, { narrower: later, under });
  return [head, ...items.flatMap((item, index) => [rows[index] ?? '', ...(under?.(item, index) ?? [])])];
}
