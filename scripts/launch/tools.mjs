import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/**
 * @typedef {object} Release A download from the tool's makers.
 * @property {string} url
 * @property {string} checksums The URL of its SHA-256, alone or in a list by file name.
 * @property {string} [member] The program's path in the archive. Without it, the download is the program.
 *
 * @typedef {object} Tool
 * @property {string} name What a person would install.
 * @property {string} program What must be on PATH.
 * @property {string[]} [companions] Programs that come with it, and go on PATH too.
 * @property {string} [conda] The conda-forge packages, separated by spaces. Without any, it comes from Debian's.
 * @property {() => boolean} [suits] Whether the program on PATH will do.
 * @property {Release} [release]
 */

const NODE_VERSION = 'v24.16.0';
const ETCD_VERSION = 'v3.6.4';
const KUBERNETES_VERSION = 'v1.34.3';

const MOTO_SITE = fileURLToPath(new URL('../../test/support/moto-site', import.meta.url));

const { platform, arch } = process;
const goArch = arch === 'x64' ? 'amd64' : arch;
const nodeBuild = `node-${NODE_VERSION}-${platform}-${arch}`;
const nodeReleases = `https://nodejs.org/dist/${NODE_VERSION}`;
const etcdBuild = `etcd-${ETCD_VERSION}-${platform}-${goArch}`;
const etcdReleases = `https://github.com/etcd-io/etcd/releases/download/${ETCD_VERSION}`;

/** @type {Tool} */
export const NODE = {
  name: 'Node 24',
  program: 'node',
  conda: 'nodejs=24',
  suits: () => Number.parseInt(spawnSync('node', ['--version'], { encoding: 'utf8' }).stdout?.slice(1), 10) >= 24,
  release: {
    url: `${nodeReleases}/${nodeBuild}.tar.gz`,
    checksums: `${nodeReleases}/SHASUMS256.txt`,
    member: `${nodeBuild}/bin/node`,
  },
};

/** @type {Tool} */
export const ETCD = {
  name: 'etcd',
  program: 'etcd',
  conda: 'etcd',
  release: {
    url: `${etcdReleases}/${etcdBuild}.${platform === 'linux' ? 'tar.gz' : 'zip'}`,
    checksums: `${etcdReleases}/SHA256SUMS`,
    member: `${etcdBuild}/etcd`,
  },
};

/**
 * @param {string} program
 * @returns {Tool}
 */
export function kubernetesTool(program) {
  const server = program !== 'kubectl';
  const url = `https://dl.k8s.io/release/${KUBERNETES_VERSION}/bin/${platform}/${goArch}/${program}`;
  return {
    name: program,
    program,
    conda: `kubernetes-${server ? 'server' : 'client'}=1.34`,
    // Kubernetes releases its servers for Linux alone.
    release: server && platform !== 'linux' ? undefined : { url, checksums: `${url}.sha256` },
  };
}

/** @type {Tool} */
export const OPENSSL = {
  name: 'OpenSSL 3',
  program: 'openssl',
  conda: 'openssl',
  suits: () => /^OpenSSL [3-9]/.test(spawnSync('openssl', ['version'], { encoding: 'utf8' }).stdout ?? ''),
};

/**
 * moto needs the other two packages to run state machines, and does not depend on them.
 * @type {Tool}
 */
export const MOTO = {
  name: 'moto',
  program: 'moto_server',
  conda: 'moto antlr4-python3-runtime jsonpath-ng',
  // Only the program knows which Python it runs on. That Python loads moto-site first, which exits if they are missing.
  suits: () =>
    spawnSync('moto_server', ['--help'], { env: { ...process.env, PYTHONPATH: MOTO_SITE, LAMBDA_PORT: '0' } })
      .status === 0,
};

/**
 * conda-forge's `cfn-lint` script is broken, so tests call the module through its Python.
 * @type {Tool}
 */
export const CFN_LINT = {
  name: 'cfn-lint',
  program: 'cfn-lint',
  companions: ['python3'],
  conda: 'cfn-lint',
  suits: () => spawnSync('python3', ['-c', 'import importlib.util as u; assert u.find_spec("cfnlint")']).status === 0,
};

/** @type {Tool} */
export const LAMBDA_EMULATOR = {
  name: "AWS's Lambda emulator",
  program: 'aws-lambda-rie',
  conda: 'aws-lambda-runtime-interface-emulator',
};

/** @type {Tool} */
export const AGE = { name: 'age', program: 'age', companions: ['age-keygen'], conda: 'age' };

/** @type {Tool} */
export const HELM = { name: 'Helm', program: 'helm', conda: 'kubernetes-helm' };

/**
 * conda-forge's package has no promtool.
 * @type {Tool}
 */
export const PROMETHEUS = {
  name: 'Prometheus and promtool',
  program: 'prometheus',
  companions: ['promtool'],
  suits: () => spawnSync('promtool', ['--version']).status === 0,
};

/**
 * One program is every component of Argo CD.
 * @type {Tool}
 */
export const ARGOCD = { name: 'Argo CD', program: 'argocd', conda: 'argocd-cli' };

/** @type {Tool} */
export const REDIS = { name: 'Redis', program: 'redis-server', conda: 'redis-server' };
