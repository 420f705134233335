import type { Context } from '../../engine/context.ts';
import { toSaved } from '../../engine/redact.ts';
import { UsageError } from '../../model/errors.ts';
import type { SecretsPolicy } from '../../model/policy.ts';
import type { Propagation } from '../../model/propagation.ts';
import { isRunId } from '../../model/request.ts';
import { loadBackups, type ServerIdentity, saveBackup } from '../../store/backups.ts';
import { openStore } from '../../store/open.ts';
import type { Store } from '../../store/types.ts';
import { type RestoreRequest, type RestoreResult, restore } from '../restore/restore.ts';
import type { ReadObject } from './read.ts';
import { identify, isSameServer, type NamedServer } from './server.ts';

export interface RescueContext extends Pick<Context, 'store' | 'clock' | 'signal' | 'warn'> {
  readonly propagation: Propagation;
  /** What to do with the data of Secrets. While it is undefined, a rescue that would destroy some changes nothing. */
  readonly secrets?: SecretsPolicy | undefined;
}

/** Apart from a sweep's backups, which are put on the hub, whichever server they came from. */
export const rescuedIn = ({ location }: Store): Store => openStore(`${location.replace(/\/$/, '')}/rescued`);

export async function saveRescued(
  { runId, namespace, server }: { runId: string; namespace: string; server: ServerIdentity },
  all: readonly ReadObject[],
  { store, propagation, secrets }: RescueContext,
): Promise<void> {
  const objects = all.map(({ meta, object }) => {
    // Only what has a target is searched for the Secrets that it carries.
    const target = propagation.isWork(meta.resource) && { target: { member: '', namespace } };
    return toSaved({ ...meta, ...target }, object, secrets);
  });
  const unit = { key: namespace, project: null, namespace, reason: 'rescued', server, objects };
  await saveBackup(rescuedIn(store), runId, [unit]);
}

/** Undefined unless a rescue saved something under this ID. The first release did not record the server. */
export async function originOfRescue(store: Store, runId: string): Promise<{ server?: ServerIdentity } | undefined> {
  const [unit] = isRunId(runId) ? await loadBackups(rescuedIn(store), runId, () => true) : [];
  return unit && (unit.server ? { server: unit.server } : {});
}

export interface RescueRestoreRequest extends RestoreRequest {
  readonly runId: string;
  /** The server's URL, by which a person vouches for one that the backup does not name. */
  readonly toServer?: string | undefined;
}

export interface RescueRestoreResult extends RestoreResult {
  readonly server: string;
  /** Whether the backup says that it came from there. */
  readonly isOrigin: boolean;
}

/** Re-creates what one rescue removed, on the server that it came from. */
export async function restoreRescued(
  { writer, url }: NamedServer,
  request: RescueRestoreRequest,
  context: RescueContext,
): Promise<RescueRestoreResult> {
  const { runId, toServer, apply } = request;
  const origin = await originOfRescue(context.store, runId);
  if (!origin) {
    throw new UsageError(
      `${context.store.location} has no backup of a rescue ${JSON.stringify(runId)}. A sweep is restored without --kubeconfig.`,
    );
  }
  if (toServer !== undefined && toServer.replace(/\/$/, '') !== url) {
    throw new UsageError(`--to-server says ${toServer}, but the kubeconfig leads to ${url}. Nothing was created.`);
  }
  const isOrigin = origin.server !== undefined && isSameServer(origin.server, await identify(writer, url));
  if (!isOrigin && toServer === undefined && (origin.server || apply)) {
    const doubt = origin.server
      ? `Rescue ${runId} was on ${origin.server.url}, and the server at ${url} is not known to be that cluster.`
      : `The backup of rescue ${runId} does not say which server it came from, and the kubeconfig leads to ${url}.`;
    throw new UsageError(
      `${doubt} Nothing was created. Name its cluster with --kubeconfig or --context. If it does belong here, add --to-server ${url}`,
    );
  }
  const clusters = { hub: writer, propagation: context.propagation };
  const result = await restore(request, { ...context, store: rescuedIn(context.store), clusters }, context.store);
  const onServer = <T>(all: readonly T[]) => all.map((each) => ({ ...each, cluster: url }));
  return { ...result, objects: onServer(result.objects), kept: onServer(result.kept), server: url, isOrigin };
}
