import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { expect, test } from 'vitest';
import { parseConfigWith } from '../../../core/config/given.ts';
import { loadConfig, sweep } from '../../../core/library.ts';

const WRITTEN = { hub: { kubeconfig: 'hub.yaml', qps: 7 }, upstream: { secret: 'milo' }, store: 'state' };

function kubeConfigOf(user) {
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: 'c', server: 'https://127.0.0.1:1' }, { name: 'u', ...user });
  return config;
}

test('a KubeConfig replaces only the source of its own server, and may be the one that a pod loads', () => {
  const inPod = kubeConfigOf({ authProvider: { name: 'tokenFile', config: { tokenFile: 'token' } } });

  const { hub, upstream } = parseConfigWith(WRITTEN, { name: 'config' }, { hub: inPod });

  expect(hub).toEqual({ qps: 7, given: expect.anything() });
  expect(hub.given.content.users).toEqual([{ name: 'u', user: { tokenFile: 'token' } }]);
  expect(upstream.secret).toBe('milo');
});

test.for([
  [{ hub: 'hub.yaml' }, 'hub: must be a KubeConfig'],
  [{ hub: undefined }, 'hub: must be a KubeConfig'],
  [{ hubb: kubeConfigOf() }, 'hubb'],
  [{ members: { hub: kubeConfigOf() } }, 'would be taken for the hub'],
  [{ hub: kubeConfigOf({ authProvider: { name: 'oidc' } }) }, 'logs in by OIDC'],
])('the library refuses the servers of case %#', async ([servers, complaint]) => {
  await expect(loadConfig(WRITTEN, servers)).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(complaint),
  });
});

test.for([
  [{ project: ['shop'], apply: true }, 'Did you mean "projects"?'],
  [{ projects: 'shop' }, 'projects must be a list'],
  [{ apply: 'false' }, 'apply must be true or false'],
  [{ signal: new AbortController() }, 'signal must be an AbortSignal'],
])('the library refuses the options %j', async ([options, complaint]) => {
  await expect(sweep(await loadConfig(WRITTEN), options)).rejects.toThrow(complaint);
});

test('the library sweeps only with a config that it has checked', async () => {
  await expect(sweep(WRITTEN)).rejects.toThrow('await loadConfig');
  await expect(sweep(loadConfig(WRITTEN))).rejects.toThrow('await loadConfig');
});
