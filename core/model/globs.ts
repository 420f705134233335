import picomatch from 'picomatch';
import { cached } from './collections.ts';

/** Globs come from the config, so there are few, and each is asked for once per tenant. */
const compiled = new Map<string, (name: string) => boolean>();

/** Tests a name against globs in which `*` also matches `/`, so that `*` alone matches every finalizer. */
export function matcher(globs: readonly string[]): (name: string) => boolean {
  const tests = globs.map((glob) =>
    cached(compiled, glob, () => picomatch(glob, { bash: true, dot: true, nonegate: true })),
  );
  return (name) => tests.some((test) => test(name));
}
