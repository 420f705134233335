// The only door into core/ for cli/, lambda/ and infra/.

export { Digest } from './alerting/digest.ts';
export { METRIC_NAMESPACE, type MetricName, metricsOf } from './alerting/metrics.ts';
export { type Delivery, identityOf, isUndelivered, type Notice, noticeOf, type Sender } from './alerting/notice.ts';
export { prometheusName, SERIES, type SeriesName } from './alerting/prometheus.ts';
export {
  type AlertRule,
  type AlertThresholds,
  DEFAULT_THRESHOLDS,
  type GaugeRule,
  gaugeRules,
  PAGES,
  runbookSection,
} from './alerting/rules.ts';
export { readSecret } from './config/aws/secrets.ts';
export { type AwsSource, credentialsInAws } from './config/aws/sources.ts';
export { type Connected, connect, connectServer } from './config/connect.ts';
export { duration, durationWithin } from './config/duration.ts';
export { loadConfig, readConfigDocument } from './config/file.ts';
export { limitHeapGrowth } from './config/heap.ts';
export { postNotice } from './config/notify.ts';
export type { Receiver } from './config/receivers.ts';
export { type Scanned, scanCluster } from './config/scan.ts';
export { type Config, parseConfig, type Server } from './config/schema.ts';
export { setupOf } from './config/setup.ts';
export { fields, text } from './config/shapes.ts';
export { controlPlanePath } from './conventions/datum/chains.ts';
export { CLAIMS_NAMESPACE } from './conventions/datum/kinds.ts';
export { isAnchorName, isEdgeNamespace, PROJECT_MARK } from './conventions/datum/marks.ts';
export { ClockError, checkClock, whyClockIsWrong } from './engine/clock-check.ts';
export { type Context, type Progress, systemClock, WIND_DOWN } from './engine/context.ts';
export { checkPlan } from './engine/plan/review.ts';
export { sweep } from './engine/sweep.ts';
export { currentContext } from './kube/kubeconfig/load.ts';
export { awsSession } from './model/aws-session.ts';
export { sum, unique, uniqueBy } from './model/collections.ts';
export { messageOf, UsageError } from './model/errors.ts';
export { absolutePath } from './model/input/path.ts';
export { validate } from './model/input/problems.ts';
export { suggest } from './model/input/suggest.ts';
export { parseYaml } from './model/input/yaml.ts';
export { isNamespaceName, isObjectName, isProjectName } from './model/kubernetes.ts';
export { KEEP, RESTORED_BY } from './model/labels.ts';
export type { LeakFigures, Leaks } from './model/leaks.ts';
export { isLeft, leftAfter, ownCountsOf } from './model/left.ts';
export { HUB } from './model/object.ts';
export { ANSWERS } from './model/questions.ts';
export {
  type Action,
  approvedBy,
  awaitsApproval,
  type Doubt,
  type Evidence,
  type Fate,
  type Finding,
  type Problem,
  type Reason,
  type Report,
  reportSchema,
  type Summary,
} from './model/report.ts';
export { checkPlanId, checkProjectNames, checkRequest, isFull, isRunId, type SweepRequest } from './model/request.ts';
export { VERSION } from './model/version.ts';
export { count, listed, numeral } from './model/words.ts';
export { acknowledge } from './operations/controls/acknowledge.ts';
export { type Approval, approve, lacksWitness } from './operations/controls/approve.ts';
export { pause, resume } from './operations/controls/pause.ts';
export type { Check } from './operations/doctor/check.ts';
export { examine } from './operations/doctor/examine.ts';
export { type Explained, type Explanation, explain, isAnswered } from './operations/explain/explain.ts';
export type { Located } from './operations/explain/locate.ts';
export { type Query, type SourceQuery, shortened } from './operations/explain/query.ts';
export type { ExplainedRemoval } from './operations/explain/removal.ts';
export type { ExplainedSource } from './operations/explain/source.ts';
export { summarizeLeaks } from './operations/leaks.ts';
export { originOfRescue, type RescueContext, restoreRescued } from './operations/rescue/backups.ts';
export { listRescuable, type RescueList } from './operations/rescue/list.ts';
export { describeNode } from './operations/rescue/nodes.ts';
export { type RescueResult, rescue } from './operations/rescue/rescue.ts';
export type { NamedServer } from './operations/rescue/server.ts';
export { type RestoreRequest, type RestoreResult, restore } from './operations/restore/restore.ts';
export { type Grants, grantsFor } from './operations/roles/grants.ts';
export { DEFAULT_USER } from './operations/roles/manifests.ts';
export { ACCESSES, type RoleAccess, type RoleServer, SERVERS } from './operations/roles/needs.ts';
export type { ScanReport } from './operations/scan/scan.ts';
export { watch } from './operations/watch/watch.ts';
export { replyOf, type Task, type TaskReply, taskSchema } from './operations/workflow/task.ts';
export { widthOf } from './operations/workflow/width.ts';
export { type Host, performTask, startWorkflow } from './operations/workflow/workflow.ts';
export { isKarmadaFinalizer, karmada } from './propagation/karmada.ts';
export { type ActionEntry, listActions, loadAction } from './store/actions.ts';
export { STORE_FORMAT } from './store/document.ts';
export { isMigrated, readLedger } from './store/ledger.ts';
export { openStore } from './store/open.ts';
export { listRuns, loadReport, saveReport } from './store/reports.ts';
export { newRunId } from './store/run-id.ts';
export type { Store } from './store/types.ts';
