// The only door into core/ for cli/, lambda/ and infra/.

export { readSecret } from './config/aws/secrets.ts';
export { type Connected, connect, connectServer } from './config/connect.ts';
export { duration, durationWithin } from './config/duration.ts';
export { loadConfig, readConfigDocument } from './config/file.ts';
export { type Config, parseConfig, type Server } from './config/schema.ts';
export { fields, text } from './config/shapes.ts';
export { Chains, controlPlanePath } from './conventions/datum/chains.ts';
export { CLAIMS_NAMESPACE, GATEWAY, NETWORK, PROJECTS } from './conventions/datum/kinds.ts';
export { isAnchorName, isEdgeNamespace, marksOf, PROJECT_MARK } from './conventions/datum/marks.ts';
export { attribute, attributeSnapshot, claimsOf } from './engine/attribution.ts';
export { type Clusters, type Context, type Progress, systemClock, WIND_DOWN } from './engine/context.ts';
export { type Approval, acknowledge, approve, pause, resume } from './engine/controls.ts';
export { ALL_MEMBERS, type Coverage, type Gap } from './engine/coverage.ts';
export { type Judgement, joinJudgements, judge, listTenants, type TenantLists } from './engine/judge/judge.ts';
export { followAll } from './engine/judge/prove.ts';
export { UpstreamReader } from './engine/judge/upstream-reader.ts';
export { findCluster, listMembers } from './engine/members.ts';
export { type Order, type Plan, plan } from './engine/plan/plan.ts';
export { joinRemovals, type Removals } from './engine/remove/outcome.ts';
export { phasesOf, remove } from './engine/remove/remove.ts';
export { silencer } from './engine/report/problems.ts';
export { type Results, report } from './engine/report/report.ts';
export { type RestoreRequest, type RestoreResult, restore } from './engine/restore/restore.ts';
export { newRunHeader, openRun, type Run, type RunHeader } from './engine/run.ts';
export { readEverything } from './engine/survey/read.ts';
export { Scan } from './engine/survey/scan.ts';
export { type Inventory, type Shard, survey } from './engine/survey/survey.ts';
export { failureOf, inspect, sweep } from './engine/sweep.ts';
export { describeResource } from './kube/paths.ts';
export type { Reader, Writer } from './kube/types.ts';
export { chunk, sum, unique } from './model/collections.ts';
export type { Chain, Convention, Verdict } from './model/convention.ts';
export { messageOf, UsageError } from './model/errors.ts';
export { matcher } from './model/globs.ts';
export { absolutePath } from './model/input/path.ts';
export { validate } from './model/input/problems.ts';
export { suggest } from './model/input/suggest.ts';
export { parseYaml } from './model/input/yaml.ts';
export {
  CONFIG_MAP,
  type GroupKind,
  isKind,
  isNamespaceName,
  isObjectName,
  isProjectName,
  type KubeObject,
  NAMESPACES,
  type Resource,
} from './model/kubernetes.ts';
export { KEEP } from './model/labels.ts';
export { HUB, type ObjectMeta, snapshotsOf } from './model/object.ts';
export type { Rule } from './model/policy.ts';
export {
  type Action,
  awaitsApproval,
  type Evidence,
  type Finding,
  type Problem,
  type Reason,
  type Report,
  reportSchema,
  type Summary,
} from './model/report.ts';
export { checkProjectNames, checkRequest, isFull, isRunId, type Scope, type SweepRequest } from './model/request.ts';
export { originOfRescue, type RescueContext, restoreRescued } from './operations/rescue/backups.ts';
export { listRescuable, type RescueList } from './operations/rescue/list.ts';
export { type RescueResult, rescue } from './operations/rescue/rescue.ts';
export type { NamedServer } from './operations/rescue/server.ts';
export { watch } from './operations/watch/watch.ts';
export { BINDINGS, EXECUTION_PREFIX, WORKS } from './propagation/bindings.ts';
export { CLUSTERS, isKarmadaFinalizer, karmada } from './propagation/karmada.ts';
export { type HistoryEntry, loadAction, withActions } from './store/actions.ts';
export { loadBackups, type Saved, type SavedUnit } from './store/backups.ts';
export { FORMAT_VERSION, loadDocument, skipUnreadable } from './store/document.ts';
export { readLedger } from './store/ledger.ts';
export { migrate } from './store/migrate.ts';
export { openStore } from './store/open.ts';
export { listRuns, loadReport, saveReport } from './store/reports.ts';
export { newRunId } from './store/run-id.ts';
export type { Store } from './store/types.ts';
