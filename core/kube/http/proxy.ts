import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { UsageError } from '../../model/errors.ts';

export const PROXY_SCHEME = /^(https?|socks5h?)$/;
const PORTS: Readonly<Record<string, number>> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

/** The proxy that kubectl would take from the environment. undici's own choice knows neither CIDRs nor loopback. */
export function proxyFor(server: URL, env = process.env): string | undefined {
  const variable = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[variable] || env[variable.toLowerCase()];
  const exemptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(/[\s,]+/);
  if (!proxy || isLoopback(server) || exemptions.some((entry) => entry && exempts(entry, server))) return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  // `socks` is not kubectl's, but other programs that read these variables take it for version 5.
  const scheme = URL.parse(address)
    ?.protocol.slice(0, -1)
    .replace(/^socks$/, 'socks5');
  if (PROXY_SCHEME.test(scheme ?? '')) return address;
  throw new UsageError(`${variable} is not an http, https or socks5 URL. Percent-encode any password in it.`);
}

export function portOf({ port, protocol }: URL): number {
  return Number(port) || (PORTS[protocol] ?? SOCKS_PORT);
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function exempts(entry: string, server: URL): boolean {
  const host = withoutBrackets(server.hostname);
  if (entry === '*') return true;
  if (entry.includes('/')) return isInNetwork(host, entry);

  const [, name = entry, port] = (!isIP(entry) && /^(.+):(\d+)$/.exec(entry)) || [];
  if (port && Number(port) !== portOf(server)) return false;
  const address = withoutBrackets(name);
  if (isIP(host)) return isInNetwork(host, `${address}/${isIP(host) === 6 ? 128 : 32}`);
  const domain = domainToASCII(name.replace(/^\*?\./, ''));
  const isItself = host === domain && !/^\*?\./.test(name);
  return domain !== '' && (isItself || host.endsWith(`.${domain}`));
}

function isInNetwork(host: string, cidr: string): boolean {
  const [network = '', bits] = cidr.split('/');
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  const networks = new BlockList();
  try {
    networks.addSubnet(network, Number(bits), family);
  } catch {
    return false;
  }
  return networks.check(host, family);
}

/** A host as a socket and a certificate have it. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}
