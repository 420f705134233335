import * as z from 'zod';
import { PROXY_SCHEME } from '../http/proxy.ts';

/** kubectl takes a null or an empty string for a key that is not set, and ignores keys that it does not know. */
function optional<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional());
}

const required = z.string().min(1);
const text = optional(z.string());
/** kubectl reads YAML 1.1, in which these words are booleans too. */
const flagWord = z.stringbool({ truthy: ['yes', 'y', 'on'], falsy: ['no', 'n', 'off'] });
const flag = optional(z.union([z.boolean(), flagWord]));
const texts = optional(z.array(z.string()));
const entries = optional(z.array(z.looseObject({ name: z.coerce.string() })));

/** Only the entries that a context leads to are checked further, so that a broken one elsewhere does no harm. */
export const kubeconfigSchema = z.object({
  'current-context': optional(z.coerce.string()),
  contexts: entries,
  clusters: entries,
  users: entries,
});

export const contextSchema = z.object({ cluster: required, user: text, namespace: text });

export const clusterSchema = z.object({
  server: required
    .transform((server) => (server.includes('://') ? server : `https://${server}`))
    .pipe(z.url({ protocol: /^https?$/, error: 'must be a URL such as https://host:6443.' })),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': optional(z.url({ protocol: PROXY_SCHEME, error: 'must be an http, https or socks5 URL.' })),
  'disable-compression': flag,
  extensions: optional(z.array(z.object({ name: text, extension: z.unknown().optional() }))),
});

const execSchema = z.object({
  apiVersion: z.enum(['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1']),
  command: required,
  args: texts,
  env: optional(z.array(z.object({ name: required, value: text.transform((value) => value ?? '') }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: optional(z.enum(['Never', 'IfAvailable', 'Always'])),
});

const oidcSchema = z.object({
  'idp-issuer-url': required.pipe(z.url({ protocol: /^https?$/, error: 'must be a URL.' })),
  'client-id': required,
  'client-secret': text,
  'id-token': text,
  'refresh-token': text,
  'idp-certificate-authority': text,
  'idp-certificate-authority-data': text,
});

const authProviderSchema = z
  .looseObject({ name: z.literal('oidc', 'is a provider that kubectl has dropped. Use its exec plugin.') })
  .pipe(z.object({ name: z.literal('oidc'), config: oidcSchema }));

export const userSchema = z.object({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  username: text,
  password: text,
  exec: optional(execSchema),
  'auth-provider': optional(authProviderSchema),
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': optional(z.record(z.string(), z.array(z.string()))),
});

export type Cluster = z.output<typeof clusterSchema>;
export type AuthInfo = z.output<typeof userSchema>;
export type ExecPlugin = z.output<typeof execSchema>;
export type OidcSettings = z.output<typeof oidcSchema>;
