import {
  AGE,
  ARGOCD,
  CFN_LINT,
  ETCD,
  HELM,
  kubernetesTool,
  LAMBDA_EMULATOR,
  MOTO,
  NODE,
  OPENSSL,
  PROMETHEUS,
  REDIS,
} from './tools.mjs';

/**
 * @typedef {object} Task
 * @property {import('./tools.mjs').Tool[]} tools
 * @property {import('./tools.mjs').Tool[]} [optionalTools] Without one, the tests that need it are skipped.
 * @property {Record<string, string>} [env]
 * @property {(args: string[]) => string[][]} commands Run in order, until one fails.
 */

const SANDBOX = [NODE, ETCD, kubernetesTool('kube-apiserver'), kubernetesTool('kube-controller-manager')];
const KUBECTL = kubernetesTool('kubectl');
const BUILD = ['node', 'scripts/build.mjs'];

/** @type {Record<string, Task>} */
const tasks = {
  start: { tools: SANDBOX, commands: (args) => [BUILD, ['node', 'sandbox/demo.ts', ...args]] },
  test: {
    tools: [...SANDBOX, OPENSSL],
    optionalTools: [KUBECTL, MOTO, CFN_LINT, LAMBDA_EMULATOR, AGE, HELM, PROMETHEUS, ARGOCD, REDIS],
    commands: (args) => [BUILD, ['vitest', 'run', ...args]],
  },
  playground: {
    tools: [...SANDBOX, KUBECTL, HELM, ARGOCD, REDIS],
    commands: (args) => [BUILD, ['node', 'sandbox/playground.ts', ...args]],
  },
  build: { tools: [NODE], commands: (args) => [[...BUILD, ...args]] },
  check: { tools: [NODE], commands: (args) => [['biome', 'ci', ...args], ['tsc']] },
  synth: {
    tools: [NODE],
    env: { CDK_DISABLE_CLI_TELEMETRY: 'true', AWS_EC2_METADATA_DISABLED: 'true' },
    commands: (args) => [['cdk', 'synth', '--no-notices', '--no-lookups', ...args]],
  },
  // What cdk.json runs, so that "cdk deploy" never ships a missing or stale bundle.
  'cdk-app': { tools: [NODE], commands: () => [BUILD, ['node', 'infra/app.ts']] },
  bench: {
    tools: [...SANDBOX, KUBECTL, MOTO],
    commands: (args) => [BUILD, ['node', 'bench/main.ts', ...args]],
  },
  mutants: { tools: SANDBOX, commands: (args) => [['node', 'test/mutation/run.ts', ...args]] },
  safety: { tools: SANDBOX, commands: (args) => [['node', 'test/safety/long.ts', ...args]] },
};

export const TASKS = new Map(Object.entries(tasks));
