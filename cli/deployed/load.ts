import { type Config, isMigrated, openStore, STORE_FORMAT, UsageError } from '../../core/index.ts';
import { readDeployedConfig } from '../../lambda/function/deployed-config.ts';
import { type DeploymentTarget, findDeployment } from './deployment.ts';

/** The config that the function runs with, its store included. */
export async function loadDeployed(target: DeploymentTarget): Promise<Config> {
  return readDeployedConfig((await findDeployment(target)).settings);
}

/** Only its function migrates a stack's store. A write from here would lock out a function that is still the old one. */
export async function checkMayWrite(target: DeploymentTarget): Promise<void> {
  const { functionName, settings } = await findDeployment(target);
  if (settings.storeFormat < STORE_FORMAT) {
    throw new UsageError(
      `Stack ${settings.stack} runs an older release, which could not read its store once this one wrote to it. Nothing was changed. Deploy this release first, or use the CLI of the deployed version.`,
    );
  }
  if (!(await isMigrated(openStore(settings.store)))) {
    throw new UsageError(
      `The function of stack ${settings.stack} has not migrated its store yet. Nothing was changed. Its next sweep does that. To have it done now, with nothing deleted, run "edge-sweeper invoke --function ${functionName}".`,
    );
  }
}
