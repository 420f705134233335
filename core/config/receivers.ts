import * as z from 'zod';
import { fields, list, text } from './shapes.ts';

/** Where a webhook's URL is. Exactly one key is given. */
export type Receiver = z.output<typeof receiver>;

/** The URL parser would drop a line break or encode a space, and the receiver would then not know the path. */
export function webhookUrl(written: string): URL | undefined {
  return (/^https?:\/\/[^\s\p{C}]+$/iu.test(written.trim()) && URL.parse(written.trim())) || undefined;
}

// Messages name the variable and the secret, so neither may be a URL that was put under the wrong key.
const receiver = fields({
  url: text
    .refine(webhookUrl, 'must be one http or https URL, without spaces.')
    .optional()
    .describe('The URL of a webhook, such as one of Slack.'),
  urlFromEnv: text
    .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, without a $. A URL goes under "url".')
    .optional()
    .describe('The environment variable that holds the URL.'),
  secret: text
    .refine((name) => !name.includes('://'), 'must be the name or ARN of a secret. A URL goes under "url".')
    .optional()
    .describe('The name or ARN of a Secrets Manager secret that holds the URL.'),
}).refine(
  ({ url, urlFromEnv, secret }) => [url, urlFromEnv, secret].filter((given) => given !== undefined).length === 1,
  'must have exactly one of url, urlFromEnv and secret.',
);

/** `{ url:https://… }` without its space is one key, which the error for an unknown key would quote. */
function checkKeys(value: unknown, issues: z.RefinementCtx): unknown {
  if (!Object.keys(Object(value)).some((key) => key.includes('/'))) return value;
  issues.addIssue('has a URL in place of a key. Write "url: ", with the space, before it.');
  return z.NEVER;
}

export const receivers = list(z.preprocess(checkKeys, receiver));
