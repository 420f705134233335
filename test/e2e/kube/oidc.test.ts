import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { connectServer } from '../../../core/config/connect.ts';
import { NAMESPACES } from '../../../core/model/kubernetes.ts';
import { test } from '../../support/sandbox.ts';
import { clientOf, kubeconfigWith } from './clients.ts';

const DEFAULT = { resource: NAMESPACES, name: 'default' };
const PRESENT = { state: 'present' };

/** An issuer that takes each refresh token once, and a kubeconfig whose id-token has expired. */
async function withIssuer(world, settings = {}) {
  const { hub } = world.servers;
  const issuer = await world.proxy(hub);
  const state = { valid: 'refresh-0', redeemed: [] };
  issuer.intercept({ path: '/.well-known/' }, () => ({
    json: { issuer: issuer.url, token_endpoint: `${issuer.url}/token` },
  }));
  issuer.intercept({ path: '/token' }, ({ body }) => {
    const sent = new URLSearchParams(String(body)).get('refresh_token');
    if (sent !== state.valid) return { status: 400, json: { error: 'invalid_grant', error_description: sent } };
    state.valid = `refresh-${state.redeemed.push(sent)}`;
    return { json: { id_token: hub.token, refresh_token: state.valid } };
  });
  const config = {
    'idp-issuer-url': issuer.url,
    'idp-certificate-authority-data': btoa(hub.ca),
    'client-id': 'kubectl',
    'id-token': `a.${btoa('{"exp":1}')}.b`,
    'refresh-token': state.valid,
    ...settings,
  };
  return { issuer, state, file: kubeconfigWith(world, hub, { user: { 'auth-provider': { name: 'oidc', config } } }) };
}

test('contexts and files that share an OIDC user spend its refresh token once, and save the next for kubectl', async ({
  world,
}) => {
  const { state, file } = await withIssuer(world);
  const content = parse(readFileSync(file, 'utf8'));
  content.contexts.push({ name: 'second', context: { ...content.contexts[0].context } });
  writeFileSync(file, stringify(content));
  copyFileSync(file, `${file}.copy`);
  const second = await connectServer('upstream', { kubeconfig: file, context: 'second', qps: 0 }, { timeout: 30_000 });
  onTestFinished(second.close);
  const clients = [await clientOf(file), second, await clientOf(`${file}.copy`)];

  expect(await Promise.all(clients.map((client) => client.get(DEFAULT)))).toMatchObject(Array(3).fill(PRESENT));

  expect(state.redeemed).toEqual(['refresh-0']);
  for (const each of [file, `${file}.copy`]) expect(readFileSync(each, 'utf8')).toContain('refresh-token: refresh-1');
});

test('a refresh token that kubectl rotated meanwhile is taken from the file', async ({ world }) => {
  const { state, file } = await withIssuer(world);
  const client = await clientOf(file);
  state.valid = 'from-kubectl';
  writeFileSync(file, readFileSync(file, 'utf8').replace('refresh-0', state.valid));

  expect(await client.get(DEFAULT)).toMatchObject(PRESENT);
});

test('an issuer may redirect its metadata, and want the client secret in a header', async ({ world }) => {
  const { issuer, file } = await withIssuer(world, { 'client-secret': 'a b' });
  issuer.intercept({ path: /^\/\.well-known/ }, ({ path }) => ({
    status: 302,
    headers: { location: `/realm${path}` },
  }));
  issuer.intercept(
    ({ path, headers }) => path === '/token' && headers.authorization !== `Basic ${btoa('kubectl:a+b')}`,
    () => ({ status: 401, json: { error: 'invalid_client' } }),
  );

  expect(await (await clientOf(file)).get(DEFAULT)).toMatchObject(PRESENT);
});

test("an issuer's refusal is named, without the token", async ({ world }) => {
  const { issuer, file } = await withIssuer(world, { 'refresh-token': 'hunter2' });

  expect((await (await clientOf(file)).get(DEFAULT)).why).toBe(
    `hub: cannot get namespaces default: the OIDC issuer ${issuer.url} gave no new id-token (400 invalid_grant). Log in again.`,
  );
});
