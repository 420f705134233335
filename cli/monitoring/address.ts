import { InvalidArgumentError } from 'commander';

export interface ListenAddress {
  readonly host: string;
  readonly port: number;
}

/** The host is never implied, so that no port opens on every interface by accident. */
export function parseAddress(written: string): ListenAddress {
  const [, name, ipv6, digits] = /^(?:([\w.-]+)|\[([\da-f:.]+)\]):(\d+)$/i.exec(written.trim()) ?? [];
  const [host, port] = [name ?? ipv6, Number(digits)];
  if (!host) throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:9464, 0.0.0.0:9464 or [::]:9464.');
  if (port > 65_535) throw new InvalidArgumentError('Its port must be at most 65535.');
  return { host, port };
}
