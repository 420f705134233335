import type { Form, SourceForm } from './form/form.ts';

const GROUP = 'kustomize.toolkit.fluxcd.io';

/** What Flux's kustomize-controller applied for a Kustomization that is gone. */
export const flux = ({ on }: Pick<SourceForm, 'on'>): Form => ({
  name: 'flux',
  // Operators copy these labels to what they make, but Flux manages no field of that.
  match: { labels: `${GROUP}/name, ${GROUP}/namespace`, manager: 'kustomize-controller' },
  source: {
    on,
    kind: `Kustomization.${GROUP}`,
    namespace: `{label:${GROUP}/namespace}`,
    name: `{label:${GROUP}/name}`,
  },
  tenant: `{label:${GROUP}/namespace}.{label:${GROUP}/name}`,
  keep: [`${GROUP}/prune=disabled`, `${GROUP}/reconcile=disabled`, `${GROUP}/ssa=Ignore`],
});
