import { setTimeout as sleep } from 'node:timers/promises';
import type { Delivery, Notice } from '../alerting/notice.ts';
import { slackMessageOf } from '../alerting/slack.ts';
import { USER_AGENT } from '../kube/auth/access.ts';
import { dispatcherFor } from '../kube/http/dispatcher.ts';
import { exchange } from '../kube/http/exchange.ts';
import { codeOf } from '../kube/http/hop-error.ts';
import { proxyFor } from '../kube/http/proxy.ts';
import { proxyHeaders } from '../kube/http/tunnel.ts';
import { messageOf } from '../model/errors.ts';
import { readSecret } from './aws/secrets.ts';
import { type Receiver, webhookUrl } from './receivers.ts';

/** For one receiver, with its secret and a second attempt. The function has 20 s for all that follows a sweep. */
const TIMEOUT = 8000;
const RETRY_AFTER = 500;
const LONGEST_RETRY_AFTER = 3000;

/** Read anew for each notice, so that a rotated secret needs no restart. No error quotes the URL. */
export async function urlOf(
  { url, urlFromEnv, secret }: Receiver,
  signal = AbortSignal.timeout(TIMEOUT),
): Promise<URL> {
  const written = secret ? await readSecret(secret, signal) : urlFromEnv ? process.env[urlFromEnv] : url;
  const source = secret ? `secret ${secret}` : `the environment variable ${urlFromEnv}`;
  if (!written) throw new Error(`${source} is empty or not set. Put the webhook's URL in it.`);
  const parsed = webhookUrl(written);
  if (!parsed)
    throw new Error(`${source} is not one http or https URL. Put the webhook's URL in it, and nothing else.`);
  return parsed;
}

async function post(url: URL, body: string, signal: AbortSignal): Promise<void> {
  const route = { origin: url.origin, tls: {}, proxy: proxyFor(url), authority: 'SSL_CERT_FILE' };
  const dispatcher = dispatcherFor(route, 1, TIMEOUT);
  const authorization = proxyHeaders(url)['proxy-authorization'];
  const headers = { 'content-type': 'application/json', 'user-agent': USER_AGENT, authorization };
  const request = { origin: url.origin, path: url.pathname + url.search, method: 'POST', headers, body };
  const attempt = () =>
    exchange(dispatcher, request, TIMEOUT, signal).catch((error: unknown) => ({
      status: 0,
      retryAfter: undefined,
      // Only its code, since its message has the host, which for some services is the secret.
      code: signal.aborted ? `waited ${TIMEOUT / 1000} s` : codeOf(error) || 'the connection failed',
    }));
  try {
    let answer = await attempt();
    const wait = answer.retryAfter ?? RETRY_AFTER;
    const mayPass = answer.status === 0 || answer.status === 429 || answer.status >= 500;
    if (mayPass && wait <= LONGEST_RETRY_AFTER && !signal.aborted) answer = await sleep(wait).then(attempt);
    if ('code' in answer) throw new Error(`no answer (${answer.code}). Check its URL, and the network on the way.`);
    if (answer.status < 300) return;
    const fix = answer.status === 429 || answer.status >= 500 ? 'It is busy or down.' : 'Check its URL.';
    throw new Error(`it answered ${answer.status}. ${fix}`);
  } finally {
    await dispatcher.destroy();
  }
}

/** Posts a notice to every receiver. Never rejects. */
export async function postNotice(notice: Notice, receivers: readonly Receiver[]): Promise<Delivery> {
  const body = JSON.stringify(slackMessageOf(notice));
  const attempts = receivers.map(async (receiver, index) => {
    const signal = AbortSignal.timeout(TIMEOUT);
    try {
      await post(await urlOf(receiver, signal), body, signal);
      return [];
    } catch (error) {
      return [`Cannot post the notice to notify[${index}]: ${messageOf(error)}`];
    }
  });
  const failures = (await Promise.all(attempts)).flat();
  return { taken: receivers.length - failures.length, failures };
}
