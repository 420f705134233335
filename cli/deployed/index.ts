export { type Deployment, findDeployment, type Target } from './deployment.ts';
export { type Invocation, type InvokeOptions, invokeFunction } from './invoke.ts';
export { checkMayWrite, loadDeployed } from './load.ts';
export { examineInFunction, restoreInFunction } from './operate.ts';
