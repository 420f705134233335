import { resolve } from 'node:path';
import { UsageError } from '../../model/errors.ts';
import { fieldsOf, listOf, textAt } from '../../model/json.ts';
import { type Document, parseKubeconfig } from './load.ts';

/** client-node's `loadFromCluster` makes this provider, where kubectl has a key of that name. */
function withTokenFile(entry: Record<string, unknown>) {
  if (textAt(entry, 'user.auth-provider.name') !== 'tokenFile') return entry;
  const tokenFile = textAt(entry, 'user.auth-provider.config.tokenFile');
  return { ...entry, user: { ...fieldsOf(entry.user), 'auth-provider': undefined, tokenFile } };
}

/** What a client-node `KubeConfig` exported. Its paths and commands are the calling program's own, and so are trusted. */
export function givenKubeconfig(exported: string, name: string): Document {
  const document = fieldsOf(JSON.parse(exported));
  const users = listOf(document.users).map(withTokenFile);
  const context = listOf(document.contexts).find((each) => each.name === document['current-context']);
  const user = users.find((each) => each.name === textAt(context, 'context.user'));
  if (textAt(user, 'user.auth-provider.name') === 'oidc') {
    throw new UsageError(
      `${name}: logs in by OIDC, whose new refresh token would have no file to be saved in. Name the kubeconfig file in the config instead.`,
    );
  }
  // Relative paths start from the directory of `file`, which is never read itself.
  const { content } = parseKubeconfig(JSON.stringify({ ...document, users }), name);
  return { origin: { name }, file: resolve('KubeConfig'), content };
}
