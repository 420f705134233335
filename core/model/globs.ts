import picomatch from 'picomatch';

/** Tests a name against globs in which `*` also matches `/`, so that `*` alone matches every finalizer. */
export function matcher(globs: readonly string[]): (name: string) => boolean {
  const tests = globs.map((glob) => picomatch(glob, { bash: true, dot: true, nonegate: true }));
  return (name) => tests.some((test) => test(name));
}
