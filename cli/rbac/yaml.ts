import { Document, isScalar, visit } from 'yaml';
import type { Grants, RoleServer } from '../../core/index.ts';

const PLACES: Record<RoleServer, string> = { hub: 'the hub', upstream: 'upstream', member: 'each member' };

function documentOf(manifest: object): string {
  // kubectl reads YAML 1.1, in which a bare "no" is false.
  const document = new Document(manifest, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 120, flowCollectionPadding: false, blockQuote: 'literal' });
}

export function renderGrants({ parts }: Grants): string {
  return parts
    .map(({ server, manifests }) => `# For ${PLACES[server]}\n${manifests.map(documentOf).join('---\n')}`)
    .join('---\n');
}
