import * as z from 'zod';
import { suggest } from '../model/input/suggest.ts';

export const text = z.string().trim().min(1);

/** A mapping that refuses unknown keys. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).filter((key) => key !== '$schema');
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? `is not a known key. ${suggest(issue.keys[0] ?? '', known)}` : undefined,
  });
}

/** A mapping whose keys all have defaults, so that it may be left out or empty. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const schema = fields(shape);
  return schema.nullish().transform((value) => value ?? schema.parse({}));
}

/** A list that may be left out or empty. */
export function list<Item extends z.ZodType>(item: Item) {
  return z
    .array(item)
    .nullish()
    .transform((value) => value ?? []);
}
