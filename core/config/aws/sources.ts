import type { Config, Server } from '../schema.ts';

export type AwsSource = Pick<Server, 'secret' | 'eks'>;

/** Each secret and each EKS cluster that a config names. */
export function credentialsInAws({ hub, upstream, members, notify }: Config): AwsSource[] {
  const all: AwsSource[] = [hub, upstream ?? {}, ...Object.values(members?.clusters ?? {}), ...notify];
  return all.filter(({ secret, eks }) => secret || eks);
}
