import * as z from 'zod';
import type { Sources } from '../../model/convention.ts';
import type { Chains } from './chains.ts';
import { namespacesOf } from './shared.ts';

const named = z.object({ group: z.string(), kind: z.string(), name: z.string() });
const project = z.string();
const home = { project, uid: z.string(), names: z.array(z.string()) };
const owners = z.array(z.union([named, z.object({ network: z.string(), uid: z.string().optional() })]));

const questionSchema = z.discriminatedUnion('about', [
  z.object({ about: z.literal('namespace'), ...home }),
  z.object({ about: z.literal('tree'), ...home, owners }),
  z.object({ about: z.literal('shared'), project, namespace: z.string().optional(), owner: named.optional() }),
  z.object({ about: z.literal('last-edge-namespace'), project }),
]);

/** Reads what format 1 of the store kept of an unfinished removal. */
export function sourcesOfQuestion(stored: unknown, chains: Chains): Sources | undefined {
  const question = questionSchema.safeParse(stored).data;
  if (!question) return undefined;
  const tenant = question.project;
  switch (question.about) {
    case 'namespace':
      return { tenant, chains: chains.ofNamespace(question), names: question.names };
    case 'tree':
      return {
        tenant,
        chains: question.owners.flatMap((owner) =>
          'network' in owner
            ? chains.ofNetworkContext(question, owner.network, owner.uid)
            : chains.ofMirror(question, owner),
        ),
      };
    case 'shared':
      return { tenant, chains: chains.ofShared(tenant, question.namespace, question.owner) };
    case 'last-edge-namespace':
      return { tenant, chains: [], usedBy: namespacesOf(tenant) };
  }
}
