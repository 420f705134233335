import type { Form, SourceForm } from './form/form.ts';

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';

interface Options extends Pick<SourceForm, 'on'> {
  readonly namespace: string;
  readonly installationID?: string | undefined;
}

/** What Argo CD synced for an Application that is gone. */
export const argocd = ({ on, namespace, installationID }: Options): Form => ({
  name: 'argocd',
  with: { namespace },
  match: {
    annotations: `${TRACKING_ID}, ${installationID ? `${INSTALLATION_ID}=${installationID}` : `!${INSTALLATION_ID}`}`,
  },
  read: {
    id: {
      from: `{annotation:${TRACKING_ID}}`,
      pattern: '(?<app>[^:]+):(?<group>[^:/]*)/(?<kind>[^:/]+):(?<namespace>[^/]*)/(?<name>[^/]+)',
    },
    // An Application outside Argo CD's own namespace is written <namespace>_<name>.
    app: { from: '{param:namespace}_{id.app}', pattern: '([^_]+_)?(?<namespace>[^_]+)_(?<name>[^_]+)' },
    // A cluster-scoped object's id has the Application's destination for a namespace, which says nothing of the object.
    bearer: { from: '{namespace}/{id.namespace}', pattern: '/.*|.+/(?<namespace>.*)' },
  },
  require: [['{id.group}/{id.kind}:{bearer.namespace}/{id.name}', '{group}/{kind}:{namespace}/{name}']],
  source: { on, kind: 'Application.argoproj.io', namespace: '{app.namespace}', name: '{app.name}' },
  tenant: '{app.namespace}.{app.name}',
  keep: [
    'argocd.argoproj.io/sync-options=Delete=false',
    'argocd.argoproj.io/sync-options=Delete=confirm',
    'helm.sh/resource-policy=keep',
  ],
});
