import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

// The tests start Node hundreds of times, for themselves, the CLI and the CDK.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, 'node_modules/.cache/compiled');
// A dozen Go servers share the cores with the tests. Left alone, they spend much of them on idle threads and on giving memory back.
Object.assign(process.env, { GOMAXPROCS: '1', GOGC: '400', GODEBUG: 'madvdontneed=0' });

const shared = {
  setupFiles: ['test/support/moto-environment.ts'],
  testTimeout: 120_000,
  hookTimeout: 180_000,
  // Each has four API servers of its own.
  maxWorkers: 2,
};

/** Vitest starts small files last, and the generated histories would then keep one core busy alone. */
class HistoriesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => Number(!moduleId.includes('/test/safety/'));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: HistoriesFirst },
    projects: [
      {
        test: {
          ...shared,
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          // Loading and warming up the engine again would cost each file about three seconds.
          isolate: false,
          restoreMocks: true,
          unstubEnvs: true,
          globalSetup: ['test/support/global-setup.ts'],
        },
      },
      { test: { ...shared, name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/e2e/**'] } },
    ],
  },
});
