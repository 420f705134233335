import { afterEach, expect, test, vi } from 'vitest';
import { noticeOf } from '../../../core/alerting/notice.ts';
import { postNotice } from '../../../core/config/notify.ts';
import { parseConfig } from '../../../core/config/schema.ts';
import { setupOf } from '../../../core/config/setup.ts';
import { checkReceivers } from '../../../core/operations/doctor/config.ts';
import { finding, reportOf } from '../../support/aws/reports.ts';
import { SECRET_PATH, startWebhook } from '../../support/webhook.ts';

const NOTICE = { subject: 'edge-sweeper: 1 removed (prod)', message: 'Removed: 1 unit' };

afterEach(() => vi.unstubAllEnvs());

test('each receiver gets the notice as JSON, by its URL, a variable, or a URL with a password', async () => {
  const [plain, named] = await Promise.all([startWebhook(), startWebhook(204)]);
  vi.stubEnv('HOOK', `${named.url.replace('//', '//me:p%40ss@')}?a=b\n`);

  expect(await postNotice(NOTICE, [{ url: plain.url }, { urlFromEnv: 'HOOK' }])).toEqual({ taken: 2, failures: [] });

  expect(plain.texts()).toEqual(['edge-sweeper: 1 removed (prod)\n```\nRemoved: 1 unit\n```']);
  expect(plain.posts[0].headers['content-type']).toBe('application/json');
  expect(named.posts).toMatchObject([
    { path: `${SECRET_PATH}?a=b`, headers: { authorization: `Basic ${btoa('me:p@ss')}` } },
  ]);
});

test('text from a cluster mentions nobody, links nothing and stays in its code block', async () => {
  const hook = await startWebhook();
  const needsApproval = '```\n<!channel> <@U1> @here x@everyone <https://example.com|open> &amp;';
  const unit = finding('shop', { action: 'waiting', new: true, needsApproval });
  const notice = noticeOf([reportOf({ startedBy: 'ada@laptop', findings: [unit] })], { name: 'a', command: String });

  await postNotice(notice, [{ url: hook.url }]);

  const [text] = hook.texts();
  expect(text).not.toMatch(/[<>]|@(here|everyone|U1)/);
  expect(text.match(/`+/g)).toEqual(['```', '```']);
  expect(text).toContain('&lt;!channel&gt;');
  expect(text).toContain('&amp;amp;');
  expect(text).toContain('ada@laptop');
});

test('a busy receiver is tried twice, and a dead one is named by its place and keeps no other waiting', async () => {
  const hooks = await Promise.all([[503, 200], [500], [404], [302], [200]].map((each) => startWebhook(...each)));
  hooks[4].close();
  vi.stubEnv('UNSET', '');
  vi.stubEnv('NO_SCHEME', `127.0.0.1${SECRET_PATH}`);
  const receivers = [...hooks.map(({ url }) => ({ url })), { urlFromEnv: 'UNSET' }, { urlFromEnv: 'NO_SCHEME' }];

  const { failures } = await postNotice(NOTICE, receivers);

  expect(hooks.map(({ posts }) => posts.length)).toEqual([2, 2, 1, 1, 0]);
  expect(failures).toEqual(
    [
      'notify[1]: it answered 500',
      'notify[2]: it answered 404',
      'notify[3]: it answered 302',
      'notify[4]: no answer (ECONNREFUSED)',
      'notify[5]: the environment variable UNSET is empty or not set',
      'notify[6]: the environment variable NO_SCHEME is not one http or https URL',
    ].map((text) => expect.stringContaining(text)),
  );
  expect(failures.join()).not.toMatch(/s3cr3t|127\.0/);
});

test('doctor names the receiver whose URL is missing, and posts nothing', async () => {
  const hook = await startWebhook();
  vi.stubEnv('UNSET', '');
  const notify = [{ url: hook.url }, { urlFromEnv: 'UNSET' }];
  const config = parseConfig({ hub: { context: 'a' }, upstream: { context: 'b' }, store: 's', notify }, { name: 'a' });

  expect(await checkReceivers(setupOf(config))).toMatchObject([
    { status: 'ok' },
    { status: 'failed', message: expect.stringMatching(/notify\[1\].*UNSET is empty or not set/) },
  ]);
  expect(hook.posts).toEqual([]);
});

const LEAK = `https://hooks.example.com${SECRET_PATH}`;

test.for([
  [{ notify: [{}] }, 'notify[0] must have exactly one of url, urlFromEnv and secret'],
  [{ notify: [{ url: LEAK, secret: 'a' }] }, 'notify[0] must have exactly one'],
  [{ notify: [{ url: `<${LEAK}>` }] }, 'notify[0].url must be one http or https URL'],
  [{ notify: [{ urlFromEnv: LEAK }] }, 'notify[0].urlFromEnv must be the name of an environment variable'],
  [{ notify: [{ secret: LEAK }] }, 'notify[0].secret must be the name or ARN of a secret'],
  [{ notify: [LEAK] }, 'notify[0] must be a mapping'],
  [{ notify: [{ [`url:${LEAK}`]: null }] }, 'notify[0] has a URL in place of a key'],
  [{ hub: { inCluster: true, kubeconfig: 'a' } }, 'hub.inCluster cannot be given with kubeconfig'],
  [{ hub: { inCluster: true, context: 'a' } }, 'hub.context has no meaning with inCluster'],
  [{ hub: { inCluster: false } }, 'hub names no cluster'],
])('%j is refused, without the URL', ([keys, message]) => {
  const config = { hub: { context: 'a' }, upstream: { context: 'b' }, store: 'state', ...keys };
  const parse = () => parseConfig(config, { name: 'sweeper.yaml' });

  expect(parse).toThrow(message);
  expect(parse).not.toThrow('s3cr3t');
});
