import type { Config } from '../../core/index.ts';
import { readDeployedConfig } from '../../lambda/function/deployed-config.ts';
import { findDeployment, type Target } from './deployment.ts';

/** The config that the function runs with, its store included. */
export async function loadDeployed(target: Target): Promise<Config> {
  return readDeployedConfig((await findDeployment(target)).settings);
}
