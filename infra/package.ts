import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path in this package. It asks for the package by name, since it runs from infra/ and also from dist/cdk/. */
export function packagePath(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('edge-sweeper/package.json')), path);
}
