export { type Deployment, type DeploymentTarget, findDeployment } from './deployment.ts';
export { type Invocation, type InvokeOptions, invokeFunction } from './invoke.ts';
export { checkMayWrite, loadDeployed } from './load.ts';
export { examineInFunction, restoreInFunction } from './operate.ts';
