// The only door into core/ for cli/, lambda/ and infra/.

export { readSecret } from './config/aws/secrets.ts';
export { type Connected, connect, connectServer } from './config/connect.ts';
export { duration, durationWithin } from './config/duration.ts';
export { loadConfig, readConfigDocument } from './config/file.ts';
export { absolutePath } from './config/path.ts';
export { validate } from './config/problems.ts';
export { type Config, parseConfig, type Server } from './config/schema.ts';
export { fields, text } from './config/shapes.ts';
export { suggest } from './config/suggest.ts';
export { parseYaml } from './config/yaml.ts';
export { isAnchorName, isEdgeNamespace, marksOf, PROJECT_MARK } from './conventions/datum/marks.ts';
export { controlPlanePath, PROJECTS } from './conventions/datum/milo.ts';
export { CLAIMS_NAMESPACE, GATEWAY, NETWORK } from './conventions/datum/operators.ts';
export {
  type Clusters,
  type Context,
  type Progress,
  type SweepRequest,
  systemClock,
  WIND_DOWN,
} from './engine/context.ts';
export { type Approval, approve, pause, resume } from './engine/controls.ts';
export { ALL_MEMBERS, type Coverage, type Gap } from './engine/coverage.ts';
export { cut } from './engine/cut.ts';
export { HUB, type Item, isClaim, unique } from './engine/item.ts';
export { Catalog, type Fact, Inquiry } from './engine/judge/inquiry.ts';
export { type Judgement, joinJudgements, judge, listProjects, type ProjectList } from './engine/judge/judge.ts';
export { ruleOnNamespace } from './engine/judge/rules.ts';
export { findCluster, listMembers } from './engine/members.ts';
export { placesOf } from './engine/place.ts';
export { type Order, type Plan, plan } from './engine/plan/plan.ts';
export { joinRemovals, type Removals } from './engine/remove/outcome.ts';
export { phasesOf, remove } from './engine/remove/remove.ts';
export { silencer } from './engine/report/problems.ts';
export { type Results, report } from './engine/report/report.ts';
export { checkProjectNames, checkRequest, isFull } from './engine/request.ts';
export { type RestoreResult, restore } from './engine/restore/restore.ts';
export { newRunHeader, openRun, type Run, type RunHeader } from './engine/run.ts';
export { attribute } from './engine/survey/attribute.ts';
export { readEverything } from './engine/survey/read.ts';
export { Scan } from './engine/survey/scan.ts';
export { type Holding, type Inventory, survey } from './engine/survey/survey.ts';
export { failureOf, inspect, sweep } from './engine/sweep.ts';
export { describeResource } from './kube/paths.ts';
export type { Reader, Writer } from './kube/types.ts';
export { messageOf, UsageError } from './model/errors.ts';
export { matcher } from './model/globs.ts';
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
export type { Scope } from './model/request.ts';
export { type RescueResult, rescue } from './operations/rescue.ts';
export { watch } from './operations/watch/watch.ts';
export { BINDINGS, CLUSTERS, EXECUTION_PREFIX, isKarmadaFinalizer, WORKS } from './propagation/karmada.ts';
export { loadBackups, type Saved, type SavedUnit } from './store/backups.ts';
export { FORMAT_VERSION, loadDocument, skipUnreadable } from './store/document.ts';
export { type Ledger, readLedger } from './store/ledger.ts';
export { openStore } from './store/open.ts';
export { listRuns, loadReport, saveReport } from './store/reports.ts';
export { isRunId, newRunId } from './store/run-id.ts';
export type { Store } from './store/types.ts';
