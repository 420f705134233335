import { expect, test } from 'vitest';
import { proxyFor } from '../../../core/kube/http/proxy.ts';

test.each([
  ['https://api.example.com', '', true],
  ['https://api.example.com', '*', false],
  ['https://api.example.com', 'other.test, Example.com', false],
  ['https://api.example.com', '*.example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://badexample.com', 'example.com', true],
  ['https://api.example.com', 'example.com:443', false],
  ['https://api.example.com:6443', 'example.com:443', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '198.51.100.0/24,nonsense/8', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
  ['https://[2001:db8::1]', '2001:db8::1', false],
  ['https://[2001:db8::1]', '2001:db8:0:0::1', false],
  ['https://[2001:db8::1]:6443', '[2001:db8::1]:6443', false],
  ['https://192.0.2.7:6443', '192.0.2.7:443', true],
  ['https://192.0.2.7', '192.0.2.7', false],
  ['https://192.0.2.7', '2.7', true],
  ['https://api.bücher.example', 'bücher.example', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://localhost:6443', '', false],
  ['http://api.example.com', '', false],
])('with HTTPS_PROXY, whether %s goes through it under NO_PROXY=%s is %s', (server, NO_PROXY, proxied) => {
  const proxy = proxyFor(new URL(server), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });

  expect(proxy).toBe(proxied ? 'http://proxy.test:3128' : undefined);
});

test.each(['ftp://ops:hunter2@proxy.test', 'http://ops:hunter2#@proxy.test'])(
  '%s is refused unquoted',
  (HTTPS_PROXY) => {
    expect(() => proxyFor(new URL('https://api.example.com'), { HTTPS_PROXY })).toThrow(
      /^HTTPS_PROXY is not an http, https or socks5 URL. Percent-encode any password in it.$/,
    );
  },
);
