/** One defect for each safety rule: `from` occurs once in `file`, and becomes `to`. */
export interface Mutant {
  readonly rule: string;
  readonly file: string;
  readonly from: string;
  readonly to: string;
  /** The file under test/ in which a test must fail. */
  readonly suite: string;
  /** A pattern for the names of the tests to try first, which only saves time. */
  readonly first: string;
}

type Row = [rule: string, file: string, from: string, to: string, first: string];

const inSuite = (suite: string, rows: readonly Row[]): Mutant[] =>
  rows.map(([rule, file, from, to, first]) => ({ rule, file: `${file}.ts`, from, to, suite, first }));

// biome-ignore format: a row for each mutant
export const MUTANTS: readonly Mutant[] = [
  ...inSuite('e2e/sweep/projects', [
    ['only ns-<UUID> is an edge namespace', 'core/conventions/datum/marks', 'EDGE_NAMESPACE.test(name)', "name.startsWith('ns-')", 'not named ns-'],
    ['"cluster-" is stripped once', 'core/conventions/datum/marks', '/^cluster-/', '/^(cluster-)+/', 'stripped once'],
    ['the older mark is read', 'core/conventions/datum/marks', ".replace(/^_/, '')", '', 'every form of mark'],
    ['an invalid project is unattributed', 'core/conventions/datum/chains', 'if (!isProjectName(project))', 'if (false)', 'empty, invalid'],
    ['an invalid namespace name is not asked for', 'core/conventions/datum/edge', '.filter(isNamespaceName)', '', 'no valid name'],
    ['contents that disagree are unattributed', 'core/conventions/datum/edge', 'others.length > 0', 'false', 'marks that disagree'],
    ['projects.include bounds a run', 'core/engine/observe/shards', 'return this.#isIncluded(tenant) && ', 'return ', 'projects.include'],
    ['"single" is unattributed', 'core/conventions/datum/review', 'sources.tenant === NO_MILO_PROJECT', 'false', 'empty, invalid'],
    ['a plain upstream owns one name', 'core/conventions/datum/chains', 'project === this.#upstream.clusterName', 'true', 'plain Kubernetes'],
    ['a project without default proves nothing', 'core/conventions/datum/chains', 'path === undefined ? undefined :', 'true ? undefined :', 'lists no default'],
    ['a matching UID outweighs the marks', 'core/engine/prove/find', 'return listed && found && {', 'return listed && found && found.uid !== key && {', 'a matching UID'],
    ['no name to ask for is unattributed', 'core/engine/prove/find', 'source.name === undefined && answers.length === 0', 'false', 'no valid name'],
    ['another project may have the UID', 'core/conventions/datum/edge', 'keptBy: rivals.', 'keptBy: [].', 'a wrong mark'],
    ['depth ends the rules', 'core/conventions/datum/index', "return depth === 'owner' ?", 'return true ?', 'depth stops'],
    ['no Project at all proves nothing', 'core/engine/prove/find', 'listed.found.length > 0', 'true', 'lists no Project'],
    ['what is terminating exists', 'core/engine/prove/find', 'source.unlessTerminating && deletedAt', 'deletedAt', 'terminating Project'],
    ['a plan deletes nothing', 'core/engine/plan/orders', 'run.request.apply && !paused', '!paused', 'a plan writes nothing'],
  ]),
  ...inSuite('e2e/sweep/owners', [
    ['a dependent needs all its owners gone', 'core/engine/units/owner-graph', 'holders.every(', '!holders.length || holders.some(', 'all its owners go'],
    ['an unseen owner keeps its dependent', 'core/engine/units/owner-graph', 'if (!isListed || this.#isHidden(kind))', 'if (false)', 'outside its namespace'],
    ['what is owned is not judged alone', 'core/engine/units/owner-graph', 'if (keeps) node.keepers', 'if (false) node.keepers', 'stale marks'],
    ['fewer marks are never judged alone', 'core/conventions/datum/edge', 'marks.project !== undefined && marks.namespace !== undefined', 'true', 'all five marks'],
    ['a named live owner keeps the tree', 'core/engine/units/build', 'chains: nodes.flatMap(', 'chains: roots.flatMap(', 'names a live owner'],
    ["another project's marks are left", 'core/conventions/datum/edge', 'project === tenant ?', 'true ?', 'another project than'],
    ['dependents go before owners', 'core/engine/remove/writer', '.reverse()', '', 'dependents first'],
  ]),
  ...inSuite('e2e/sweep/proof', [
    ['a list never proves absence', 'core/engine/prove/find', '(await reader.get(source, { resource, namespace, name }))', '(listed ? undefined : await reader.get(source, { resource, namespace, name }))', 'what a list omits'],
    ['unknown is not absent', 'core/engine/prove/find', 'if (failed) return', 'if (false) return', 'a failed read'],
    ['only a 404 that names the object proves', 'core/kube/replies', 'return details?.name === name &&', 'return reply.status === 404 || details?.name === name &&', 'gives no proof'],
    ['a run needs a witness', 'core/engine/plan/orders', 'unit.pools.filter((pool) => !witnessed.has(pool))', '[]', 'different upstream'],
    ['an unserved kind is unknown', 'core/engine/prove/find', "return unknown(resource);\n  const { name, uid", "return { state: 'absent', evidence: [] };\n  const { name, uid", 'not served'],
    ['no proof comes from a cache', 'core/engine/prove/upstream-reader', 'list(resource, options, pick)', 'list(resource, { ...options, cached: true }, pick)', 'a cache may answer'],
    ['a witness matches by UID', 'core/conventions/datum/edge', '? true : chains.toNamespace(home)', '? true : true', 'new UIDs'],
  ]),
  ...inSuite('e2e/sweep/planning', [
    ['grace', 'core/engine/plan/decide', 'removal !== undefined || isGraceOver', 'true', 'a grace apart'],
    ['only a signal shortens the grace', 'core/engine/plan/decide', 'signalled ? policy', 'true ? policy', 'a grace apart'],
    ['a live verdict clears a sighting', 'core/engine/plan/rechecks', '  if (roots.length > 0 &&', '  if (roots.some((root) => live.has(root))) return { kept: record }; if (roots.length > 0 &&', 'starts it again'],
    ['unknown changes no sighting', 'core/engine/plan/rechecks', '(isHidden || isUnknown)', 'isHidden', 'an unknown verdict'],
    ['--now and --force need a project', 'core/model/request', '(now || force) && !projects', 'false', 'needs a project'],
    ['the keep label holds', 'core/engine/observe/meta', 'labels?.[KEEP], ', '', 'a hold on any'],
    ['the keep annotation holds', 'core/engine/observe/meta', ', annotations?.[KEEP]', '', 'a hold on any'],
    ["Karmada's protection holds", 'core/propagation/marks', "=== 'Always'", "=== 'Never'", 'a hold on any'],
    ['a held namespace holds its trees', 'core/engine/unit', '[...around, ...objects', '[...objects', 'a live namespace'],
    ['projects.exclude holds', 'core/engine/plan/decide', '...(isExcluded ?', '...(false ?', 'a hold on any'],
    ['maxNamespaces', 'core/engine/plan/limits', "['maxNamespaces', 'namespaces'],", '', 'starts nothing'],
    ['maxObjects', 'core/engine/plan/limits', "['maxObjects', 'objects'],", '', 'starts nothing'],
    ['limits span the window', 'core/engine/plan/orders', 'passedCaps(reserve(wanted), inWindow,', 'passedCaps(reserve(wanted), [],', 'all runs in the window'],
    ['a half-removed unit counts in full', 'core/engine/plan/limits', 'Math.max(...same', 'Math.min(...same', 'counts in full'],
    ['a reserved unit may not grow', 'core/engine/plan/orders', 'each.objects >= objects', 'true', 'has grown'],
    ['maxPercent', 'core/engine/plan/limits', 'count * 100 <= maxPercent * all', 'true', 'maxPercent halts'],
    ['a halt starts no unapproved unit', 'core/engine/plan/orders', 'limits.length === 0 ||', 'true ||', 'starts nothing'],
    ['an approval expires', 'core/engine/record/record', '< APPROVAL_LIFE', '< Infinity', 'a week old'],
    ['an approval is no witness', 'core/engine/plan/orders', 'proven.filter(mayGo)', 'decisions.filter((each) => (each.approved || proven.includes(each)) && mayGo(each))', 'stand in for a witness'],
    ['a running sweep notices a pause', 'core/engine/remove/pause-signal', 'await this.#readPause()', 'false', 'between two deletes'],
    ['an unreadable ledger stops deleting', 'core/engine/remove/pause-signal', "this.#paused.abort(new Error('the ledger cannot be read'));", '', 'cannot be read'],
    ['a stopped run deletes no more', 'core/engine/remove/pause-signal', '[stop, this.#paused.signal]', '[this.#paused.signal]', 'is stopped'],
  ]),
  ...inSuite('e2e/sweep/races', [
    ['absence is proven again before deleting', 'core/engine/prove/prove', 'let verdict = unused ??', "let verdict = unused ?? (unit.verdict === 'stranded' ? unit : undefined) ??", 'created again keeps'],
    ['holds are read again', 'core/engine/remove/read', 'holdsIn({ ...fresh, objects }, current.namespaces, context)', '[]', 'a hold that is added'],
    ['no backup, no delete', 'core/engine/remove/save', 'return new Map(removals.map(', 'return new Map([].map(', 'cannot be saved'],
    ['an owner that a list missed keeps its dependent', 'core/engine/remove/read', 'await hasUnlistedOwner(fresh, current, context)', 'false', 'newer than the list'],
    ['only a status may change under a delete', 'core/engine/remove/backup', '(before.digest ?? digestOf(before.object)) === digestOf(now)', 'true', 'rewrites its status'],
    ['a delete is guarded', 'core/kube/write', 'const preconditions = { uid, resourceVersion };', 'const preconditions = {};', 'replaced under its name'],
    ['in a live namespace, an object must be unchanged', 'core/engine/remove/targets', 'saveAgain: isNamespaceUnit ?', 'saveAgain: true ?', 'adopts in place'],
    ['a 409 stops the owners too', 'core/engine/remove/writer', 'if (target.log.isStopped(target.cluster)) break;', '', 'replaced under its name'],
    ['a returning owner has its tree put back', 'core/engine/remove/reconcile', 'lastDeleteOf(record) === undefined', 'true', 'reappears'],
    ['each delete is followed by a proof', 'core/engine/remove/reconcile', 'if (!hasDeleted) return proof;', 'if (proof) return proof;', 'reappears'],
    ['a deletion that we began is finished', 'core/engine/prove/shard', "verdict.verdict !== 'stranded' && snapshot.namespaces.some(isBegun)", 'false', 'we began'],
    ["another's deletion is not helped along", 'core/engine/prove/shard', ' && records.some(({ removal }) => removal?.uids.includes(namespace.uid))', '', 'someone else'],
  ]),
  ...inSuite('e2e/sweep/healing', [
    ['a finished removal is asked about again', 'core/engine/record/record', "request.trigger !== 'signal' &&", 'false &&', 'for one run'],
    ['but only for a day', 'core/engine/record/record', 'now - removal.ended.at < DAY', 'true', 'for a day'],
    ['a source younger than the 404 is a new one', 'core/engine/record/record', 'record.removal?.ended?.absentAt ?? ', '', 'new Project'],
    ["the 404 is dated by upstream's clock", 'core/engine/record/transition', 'each.serverTime ?? each.at', 'each.at', 'new Project'],
    ['a restored upstream heals nothing', 'core/engine/record/transition', 'removal.ended.at <= event.at', 'false', 'restored from a backup'],
    ['what a namespace shared comes back with it', 'core/engine/plan/rechecks', '>= firstWrongRemoval', '>= Infinity', 'for one run'],
    ['only a receiver clears a page', 'cli/sweeper', 'taken > 0', 'true', 'receiver that is down'],
    ['a failed run still pages', 'core/engine/report/report', 'records.filter(isWrongDeletion)', 'records.filter(() => false)', 'receiver that is down'],
    ['putting back needs no write to the store', 'core/engine/plan/plan', '!(error instanceof StoreError)', 'error', 'full disk'],
    ['a late exception keeps its unit', 'core/engine/record/removals', 'if (stored.exceptedBy) return', 'if (stored.exceptedBy) return undefined; if (false) return', 'first delete'],
    ['so does a late revocation', 'core/engine/record/removals', 'return record.approval ?', 'return false ?', 'first delete'],
    ['one that is too late fails', 'core/operations/controls/approve', 'if (tooLate.length > 0) throw', 'if (false) throw', 'first delete'],
  ]),
  ...inSuite('e2e/sweep/recovery', [
    ['a recovery reads what other workers saved', 'core/engine/recover/recover', 'runs.map(load)', 'runs.filter((runId) => runId !== context.id || !isAllInMemory).map(load)', 'takes over'],
    ['the record is durable before the first delete', 'core/engine/remove/save', 'await recordDeleting(unrecorded.map(entryOf), context.attempt, context)', 'new Map()', 'this one is killed'],
    ['a later run takes up the record', 'core/engine/plan/rechecks', "if (!verdict || verdict.verdict === 'unknown') return [];", 'if (verdict !== null) return [];', 'no object was left'],
    ['nothing is removed without asking again', 'core/engine/plan/rechecks', "verdict && verdict.verdict !== 'unknown';", 'verdict;', 'until upstream has answered'],
    ['a new tenant gets nothing of the old one', 'core/engine/recover/recover', '!survivors && isSameTenant(request, copies)', '!survivors', 'while it is empty'],
    ['a late source is a re-creation', 'core/engine/recover/recover', 'if (!survivors && ', 'if (false && ', 'over five minutes'],
    ['a name that another tenant took is not back', 'core/engine/recover/recover', 'sourcesOf(existing) !== sourcesOf(copy)', 'false', 'another tenant took'],
    ['a plan puts nothing back', 'core/engine/recover/recover', 'apply: mayWrite', 'apply: true', 'also in a plan'],
    ["an adopted owner's dependents come back", 'core/engine/plan/rechecks', 'if (survivors?.length === 0) return', 'if (survivors) return', 'then adopted'],
  ]),
  ...inSuite('e2e/sweep/last-look', [
    ['a known kind that is unseen keeps what could own it', 'core/engine/coverage', 'if (owners.includes(owner))', 'if (false)', 'cannot be listed'],
    ['the kinds of earlier runs are remembered', 'core/engine/observe/kinds', '[known[convention], ', '[undefined, ', 'cannot be listed'],
    ['the last look takes in new objects', 'core/engine/observe/look', "if (unit === 'namespace') return snapshot;", "if (unit === 'namespace') return { ...snapshot, objects: snapshot.objects.filter(({ uid }) => objects.some((each) => each.uid === uid)) };", 'its unit'],
    ['a hold stops a delete in flight', 'core/engine/remove/writer', 'const guard = { uid: meta.uid, resourceVersion: meta.resourceVersion };', 'const guard = { uid: meta.uid };', 'in flight'],
    ['what a Namespace owns elsewhere is in its unit', 'core/engine/units/dependents', 'if (!isInGraph && ', 'if (false && ', 'garbage collector'],
    ['a live dependent elsewhere keeps it', 'core/engine/units/units', ', ...elsewhere]', ']', 'a live project'],
  ]),
  ...inSuite('e2e/sweep/remembered', [
    ['a hold in a live tenant is remembered', 'core/engine/prove/judge', 'witnessed, ...rest }', 'witnessed, holds, ...rest }', 'even on a live copy'],
  ]),
  ...inSuite('e2e/sweep/changes', [
    ['a change on one cluster stops the others', 'core/engine/remove/write-log', ' || isConflict(error)', '', 'on every member'],
    ['a changed object is saved before it goes', 'core/engine/remove/writer', 'saveAgain?.(all)', 'all', 'saved again'],
    ['a replaced object stops the first run', 'core/engine/remove/targets', '(order.record.removal ?? order.record.savedBy) !== undefined', 'true', 'stops one run'],
  ]),
  ...inSuite('e2e/sweep/bindings', [
    ['a unit is not removed while its Work is left', 'core/engine/remove/targets', 'if (target) return (', 'if (target) return false && (', 'its Work is left'],
    ['a binding whose object is there stays', 'core/engine/remove/targets', '(await tracking.hasObject(body))', 'false', 'made again'],
  ]),
  ...inSuite('safety/histories', [
    ['a run with a gap puts back too', 'core/engine/remove/reconcile', 'mayWrite: order.mayWrite', 'mayWrite: order.mayWrite && context.coverage.gaps.length === 0', '.'],
    ['a reread takes in new objects', 'core/engine/remove/read', 'objects: [...around.objects, ...followed', 'objects: [...around.objects.filter(({ uid }) => unit.objects.some((known) => known.uid === uid)), ...followed', '.'],
  ]),
  ...inSuite('e2e/sweep/approvals', [
    ['a replaced namespace with an operator needs approval', 'core/conventions/datum/review', 'isReplaced && hasOperator', 'false', 'own groups'],
    ['lost storage needs approval', 'core/conventions/datum/review', 'times.some(showsLoss)', 'false', 'lost storage'],
    ['a bare approve selects nothing', 'core/operations/controls/approve', '!needsApproval || revoke ||', 'true ||', 'selects such a unit'],
  ]),
  ...inSuite('e2e/sweep/dns', [
    ['a zone is held by its successor', 'core/conventions/datum/index', 'return domain ? { ...zonesOf(domain), because }', 'return false ? { ...zonesOf(domain), because }', 'zone is held'],
    ['a domain claim outlasts its zones', 'core/conventions/datum/shared', ', goesAfter: [zonesOf(object.name)]', '', 'any zone has'],
  ]),
  ...inSuite('e2e/sweep/odd-owners', [
    ['a mirror that an owner keeps needs approval', 'core/engine/units/units', 'isKeptMirror ? KEPT_BY_OWNER', 'false ? KEPT_BY_OWNER', 'uninstalled kind'],
  ]),
  ...inSuite('e2e/sweep/shares', [
    ['an anchor that owns nothing does not count', 'core/engine/units/owner-graph', "attributed.role === 'placeholder' && ", 'false && ', 'own nothing'],
    ['signals obey maxPercent', 'core/engine/plan/orders', "run.request.trigger === 'signal'", 'false', 'signals start'],
  ]),
  ...inSuite('e2e/sweep/upstream-restore', [
    ['an upstream that went back pauses the sweeper', 'core/engine/plan/orders', 'const paused = wentBack ?', 'const paused = false ?', 'back in time'],
    ['an absence found by listing gets the whole grace', 'core/engine/plan/records', ' && !run.request.relisted', '', 'lists again'],
  ]),
  ...inSuite('e2e/sweep/isolation', [
    ['a failed discovery is not kept', 'core/engine/prove/upstream-reader', 'discoveries.delete(key)', 'void 0', 'failed discovery'],
  ]),
  ...inSuite('e2e/sweep/broken-hub', [
    ['an unseen kind keeps the namespace', 'core/engine/coverage', "(outline.unit === 'namespace' && onHub(gap))", 'false', 'no backend'],
    ['a forbidden kind stops all removal', 'core/engine/coverage', ' || forbidden === true', '', 'forbidden to us'],
    ['an anchor waits for its unseen mirror', 'core/engine/observe/kinds', 'if (dependent)', 'if (false)', 'an anchor stays'],
    ['a failed list is a gap', 'core/engine/observe/cluster', 'if (!this.#failed.has(resource)) this.gaps', 'if (false) this.gaps', 'keeps expiring'],
  ]),
  ...inSuite('e2e/sweep/finalizers', [
    ['a hold on one stops the stripping of all', 'core/engine/remove/finalizers', 'stripped.length === 0 || log.isStoppedEverywhere', 'stripped.length === 0 || meta.hold', 'a hold that one of them'],
    ['a stuck object keeps the namespace', 'core/engine/remove/write-log', '!this.isStopped(cluster) && this.left(cluster).length === 0', '!this.isStopped(cluster)', 'nothing is stripped'],
    ['only what matches is stripped', 'core/engine/remove/finalizers', 'matcher(finalizers.strip)(finalizer) && ', '', 'two finalizers'],
    ['only what is overdue is stripped', 'core/engine/remove/finalizers', 'isOverdue(meta, target) ?', 'true ?', 'two finalizers'],
    ["Karmada's finalizers stay", 'core/engine/remove/finalizers', ' && !propagation.ownsFinalizer(finalizer)', '', 'finalizers stay'],
    ['a patch is guarded', 'core/kube/write', '{ metadata: { uid, resourceVersion, finalizers } }', '{ metadata: { uid, finalizers } }', 'crosses another'],
    ['only an empty namespace is finalized', 'core/engine/remove/finalizers', '.slice(0, 1)', '.slice(0, 0)', 'not finalized'],
    ['an unlisted kind is not empty', 'core/engine/remove/finalizers', 'unseen.push(messageOf(error));', '', 'cannot be listed'],
    ['our own namespace is not propagated', 'core/engine/remove/writer', ", [propagation.skipLabel]: 'true'", '', 'namespace of our own'],
  ]),
  ...inSuite('e2e/sweep/rules', [
    ['a claim outlasts its Gateways', 'core/conventions/datum/shared', '{ rule: rule.name, goesAfter }', '{ rule: rule.name }', 'a Gateway with its marks'],
    ['a claim waits for an unseen member', 'core/engine/remove/save', 'before.some(', '[].some(', 'cannot be checked'],
    ['a Network is also found by its UID', 'core/conventions/datum/chains', 'uid === undefined ? [named]', 'true ? [named]', 'NetworkContext'],
    ['a rule matches by kind', 'core/conventions/datum/shared', 'namesGroupKind(match.kind, resource)', 'true', 'until: owner'],
    ['a rule matches by labels', 'core/conventions/datum/shared', 'labels?.[key] === value', 'true', 'until: owner'],
    ['a rule matches by namespace', 'core/conventions/datum/shared', 'match.namespace === namespace', 'true', 'unless a rule'],
    ['the last namespace must be really gone', 'core/engine/remove/reconcile', 'const [user] = now?.users ?? [];', 'const [user] = [];', 'really gone'],
    ['a new edge namespace is noticed', 'core/engine/prove/users', '(user) => peers.includes(user)', '() => true', 'last-edge|edge namespace'],
    ['an unmarked edge namespace is asked about', 'core/engine/prove/users', "if (!said || !('unattributed' in said)) continue;", 'if (said !== null) continue;', 'only upstream can'],
    ['a Secret that cannot be put back is held', 'core/engine/unit', '...(losesSecret ?', '...(false ?', 'a Secret goes'],
  ]),
  ...inSuite('e2e/sweep/members', [
    ['a hold on one cluster stops the others', 'core/engine/remove/write-log', 'return this.isStoppedEverywhere ||', 'return [...this.held.values()].some((each) => each.cluster === (cluster ?? each.cluster)) ||', 'gains as'],
    ["what is tracked is Karmada's", 'core/propagation/tracking', 'async isUntracked(copy) {', 'async isUntracked(copy) { if (!isNamespace(copy)) return true;', 'to clean'],
    ['a Work with a binding stays', 'core/propagation/tracking', 'if ((await Promise.all(holders.map(look))).some(Boolean))', 'if (false)', 'to clean'],
    ['in a live namespace only managed copies go', 'core/engine/units/owner-graph', 'object.managed && ', '', 'labelled as managed'],
    ['an unready member is unseen', 'core/propagation/karmada', "type === 'Ready' && status === 'True'", "type === 'Ready'", 'setReady'],
    ["a member's hold holds the unit", 'core/engine/unit', 'objects.filter(({ hold }) => hold)', 'objects.filter(onHub).filter(({ hold }) => hold)', 'its hold keeps'],
  ]),
  ...inSuite('e2e/sweep/restore', [
    ['Secret data is left out', 'core/engine/redact', 'isSecret ? bare : object', 'object', 'no Secret data'],
    ['also from annotations', 'core/engine/redact', '!isSecret && !embedsSecret(value)', 'true', 'no Secret data'],
    ['also from Works', 'core/engine/redact', 'isWork(meta) ?', 'false ?', 'no Secret data'],
    ['no Secret comes back empty', 'core/recreate/recreate', 'if (saved.redacted)', 'if (false)', 'no Secret data'],
    ['no owner is left dangling', 'core/recreate/recreate', 'links.filter((link) => link !== undefined)', 'links.map((link, index) => link ?? wanted[index])', 'does not resolve'],
    ['what is restored is held', 'core/operations/restore/restore', 'keep: true', 'keep: false', 'a round trip'],
  ]),
  ...inSuite('e2e/restore/retention', [
    ['a plan expires no backup', 'core/engine/prepare', 'backups: request.apply', 'backups: true'],
    ['nor does a wrong clock', 'core/engine/prepare', 'await checkClock(', 'void ('],
  ]),
  ...inSuite('e2e/restore/controllers', [
    ['a quota is back before the workloads', 'core/recreate/order', 'admissionRules: 3', 'admissionRules: 9', 'works as it did'],
    ['a finished Job does not run again', 'core/recreate/recreate', 'if (finished)', 'if (false)', 'Job'],
  ]),
  ...inSuite('e2e/sweep/defaults', [
    ['unsaved Secret data asks', 'core/engine/questions', 'if (unit.losesSecretData)', 'if (false)', 'a token or an empty'],
    ['a volume claim asks', 'core/engine/questions', "'/PersistentVolumeClaim',", '', 'a token or an empty'],
    ['data that appears late stops its unit', 'core/engine/questions', '!question || isAnswered(record, [question])', 'true', 'after the survey'],
    ['the look before a delete asks about it', 'core/engine/remove/save', 'if (!unit.finishing) checkLosses(', 'if (false) checkLosses(', 'after the survey'],
    ['a new question voids an approval', 'core/engine/plan/records', 'Object.keys(openQuestions(unit, record))', '[]', 'after the survey'],
    ['a unit that asks counts toward maxPercent', 'core/engine/plan/decide', '&& !isInDoubt &&', '&& !awaitsApproval &&', 'maxPercent'],
    ['a project that was never seen asks', 'core/engine/questions', '!seen || seen.has(project)', 'true || seen.has(project)', 'saw it live'],
    ['members are checked by default', 'core/config/schema', 'members === false ? undefined', '!members ? undefined', 'unless the config'],
    ['a member that is left out is unchecked', 'core/engine/members', '!connected.includes(name)', 'false', 'unless the config'],
    ['a member that refuses our roles asks', 'core/engine/questions', 'forbidden && reachesMembers(unit)', 'false', 'older roles'],
    ['its remembered holds stand', 'core/engine/seen-holds', '[...gaps, ...forbiddenMembers]', 'gaps', 'older roles'],
    ['a revision that jumps pauses', 'core/engine/plan/revisions', 'rise >= JUMP.leastRise && isFast', 'false', 'jumps'],
    ['a wrong clock fails the run', 'core/engine/clock-check', 'Math.abs(skew) <= CLOCK_SKEW', 'skew <= CLOCK_SKEW', 'clock is wrong'],
  ]),
  ...inSuite('e2e/conventions/karmada', [
    ["a copy with an owner is not Karmada's", 'core/conventions/karmada', ' || copy.owners', '', 'a clone or a child'],
    ['nor is a clone', 'core/model/work-name', "[namespace || [], stem, kind]", "['shop', stem, kind]", 'a clone or a child'],
    ['a preserved copy stays held once its Work is gone', 'core/engine/plan/records', 'hold.outlastsCause === true &&', 'false &&', 'a clone or a child'],
    ['a copy that Karmada moved is no finding', 'core/engine/steps', 'await withoutMoved(verdicts, run)', 'verdicts', 'a clone or a child'],
    ['a Work stays while its member cannot be read', 'core/engine/prove/lone', 'isAlone ? [...objects, ...dependents] : []', 'objects.slice(0, 0)', 'really made it'],
    ["a binding's object may be in another namespace", 'core/conventions/karmada', 'named || binding.namespace', 'binding.namespace', 'really made it'],
    ["a Work is not a later binding's", 'core/engine/prove/find', 'actual === value', 'true', 'really made it'],
  ]),
  ...inSuite('e2e/doctor/causes', [
    ['rbac refuses writes that nothing confines', 'core/operations/roles/grants', 'lacking.length === 0 || unconfined', 'true', 'unconfined'],
  ]),
  ...inSuite('e2e/rescue/vanished', [
    ['rescue refuses a namespace that exists', 'core/operations/rescue/rescue', '!found || found.meta.temporary', 'true', 'in use'],
  ]),
  ...inSuite('e2e/rescue/stuck', [
    ['rescue asks before it destroys Secret data', 'core/operations/rescue/rescue', 'plan.secrets.names.length > 0', 'false', 'only on an answer'],
    ['rescue changes nothing under a wrong clock', 'core/operations/rescue/rescue', 'if (apply) await checkClock', 'if (false) await checkClock', 'only on an answer'],
  ]),
  ...inSuite('e2e/watch/watch', [
    ['the first list is no signal', 'core/operations/watch/signals', "type !== 'INITIAL'", 'true', 'no signals'],
    ["a Network's signal names only its contexts", 'core/model/request', ' && parts?.includes(part.name)', '', 'names its contexts'],
  ]),
  ...inSuite('unit/store/store', [
    ['a conditional write checks the version', 'core/store/directory', '(await get(key))?.version === version', 'true', 'directory'],
  ]),
  ...inSuite('unit/function/event', [
    ['mode report never applies', 'lambda/function/mode', "mode === 'report'", 'false', 'report'],
    ['mode manual applies only to named projects', 'lambda/function/mode', '!request.projects?.length', 'false', 'manual'],
  ]),
  ...inSuite('unit/scale/workers', [
    ['workers stop once the mode is taken away', 'lambda/function/workflow', "mode !== 'apply'", 'false', 'lowered the mode'],
    ['a repeated removal gives back no share of the limits', 'core/operations/workflow/close', 'item)) <= 1', 'item)) <= 9', 'begun twice'],
    ['nothing is sorted until every part is read', 'core/operations/workflow/workflow', "step === 'read' || handsOn()", 'false', 'carries on'],
  ]),
];
