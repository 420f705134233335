import { BlockList, isIP } from 'node:net';

/** The proxy that kubectl would take from the environment. undici's own choice knows neither CIDRs nor loopback. */
export function proxyFor(server: URL, env = process.env): string | undefined {
  const proxy = server.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const exemptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(/[\s,]+/);
  if (!proxy || isLoopback(server) || exemptions.some((entry) => entry && exempts(entry, server))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function exempts(entry: string, server: URL): boolean {
  const host = withoutBrackets(server.hostname);
  if (entry === '*' || entry === host) return true;
  if (entry.includes('/')) return isInNetwork(host, entry);

  const [, name = entry, port] = /^(.+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (server.port || (server.protocol === 'https:' ? '443' : '80'))) return false;
  const domain = withoutBrackets(name).replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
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

function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}
