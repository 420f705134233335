/** One defect for each safety rule: `from` occurs once in `file` and becomes `to`. */
export interface Mutant {
  readonly rule: string;
  readonly file: string;
  readonly from: string;
  readonly to: string;
  /** The file under test/ in which a test must fail. */
  readonly suite: string;
}

const inSuite = (suite: string, rows: readonly [rule: string, file: string, from: string, to: string][]): Mutant[] =>
  rows.map(([rule, file, from, to]) => ({ rule, file: `${file}.ts`, from, to, suite }));

// biome-ignore format: a row for each mutant
export const MUTANTS: readonly Mutant[] = [
  ...inSuite('e2e/sweep/projects', [
    ['only ns-<UUID> is an edge namespace', 'core/conventions/datum/marks', 'EDGE_NAMESPACE.test(name)', "name.startsWith('ns-')"],
    ['"cluster-" is stripped once', 'core/conventions/datum/marks', '/^cluster-/', '/^(cluster-)+/'],
    ['the older mark is read', 'core/conventions/datum/marks', ".replace(/^_/, '')", ''],
    ['an invalid project is unattributed', 'core/engine/survey/attribute', 'if (!isProjectName(project))', 'if (false)'],
    ['an invalid namespace name is not asked for', 'core/engine/survey/attribute', '.filter(isNamespaceName)', ''],
    ['contents that disagree are unattributed', 'core/engine/survey/attribute', 'others.length > 0', 'false'],
    ['projects.include bounds a run', 'core/engine/survey/survey', '!this.#isIncluded(project) || ', ''],
    ['"single" is unattributed', 'core/engine/judge/rules', 'inquiry.project === NO_MILO_PROJECT', 'false'],
    ['a plain upstream owns one name', 'core/engine/judge/rules', 'project === upstream.clusterName', 'true'],
    ['a project without default proves nothing', 'core/engine/judge/rules', "withName(listed, 'default')", 'true'],
    ['a matching UID outweighs the marks', 'core/engine/judge/rules', 'inList ? [presentIn(listed, inList)] : await askByName()', 'await askByName()'],
    ['no name to ask for is unattributed', 'core/engine/judge/rules', 'facts.length === 0', 'false'],
    ['another project may have the UID', 'core/engine/judge/rules', 'const rival of rivals', 'const rival of []'],
    ['depth ends the rules', 'core/engine/judge/project', "matched && policy.depth === 'owner'", 'matched'],
    ['no Project at all proves nothing', 'core/engine/judge/judge', 'found?.size !== 0', 'true'],
    ['what is terminating exists', 'core/engine/judge/rulings', 'const { name, deletedAt, finalizers } = fact.found;', 'const { name, deletedAt, finalizers } = fact.found; if (deletedAt) return stranded(reasonIfAbsent, []);'],
    ['a plan deletes nothing', 'core/engine/plan/plan', 'run.request.apply && !ledger.paused', '!ledger.paused'],
  ]),
  ...inSuite('e2e/sweep/owners', [
    ['a dependent needs all its owners gone', 'core/engine/forest', 'child.parents.every(', 'child.parents.some('],
    ['an unseen owner keeps its dependent', 'core/engine/forest', 'if (!wasListed)', 'if (false)'],
    ['what is owned is not judged alone', 'core/engine/forest', 'const isOwned = branch.parents.length > 0;', 'const isOwned = false; branch.parents.length = 0;'],
    ['fewer marks are never judged alone', 'core/engine/roots', 'marks.project !== undefined && marks.namespace !== undefined', 'true'],
    ['a named live owner keeps the tree', 'core/engine/roots', '...items.flatMap(({ marks }) => namedOwner(marks) ?? []).filter(canBeAsked),', ''],
    ["another project's marks are left", 'core/engine/roots', 'marked !== project', 'false'],
    ['an owned anchor is part of its tree', 'core/engine/forest', '!child.pinned && ', '!child.pinned && !child.root && '],
    ['dependents go before owners', 'core/engine/remove/clearing', 'ownerUids).reverse()', 'ownerUids)'],
  ]),
  ...inSuite('e2e/sweep/proof', [
    ['a list never proves absence', 'core/engine/judge/inquiry', 'listed && found ? presentIn(listed, found) : this.get(ref)', "listed ? (found ? presentIn(listed, found) : { state: 'absent', evidence: listed.evidence }) : this.get(ref)"],
    ['unknown is not absent', 'core/engine/judge/rulings', "fact.state === 'absent' ?", 'true ?'],
    ['a failed namespace read is unknown', 'core/engine/judge/rules', 'if (failed)', 'if (false)'],
    ['only a 404 that names the object proves', 'core/kube/get', 'provesAbsence(reply, ref))', 'reply.status === 404)'],
    ['an unserved kind is unknown', 'core/engine/judge/inquiry', "{ state: 'unknown', evidence: resource }", "{ state: 'absent', evidence: resource }"],
    ['no proof comes from a cache', 'core/engine/judge/inquiry', '{ sample }, toFound', '{ sample, cached: true }, toFound'],
    ['a run needs a witness', 'core/engine/plan/plan', '!witness && due', 'false && due'],
    ['a witness matches by UID', 'core/engine/plan/witness', "'namespace')).matched", "'namespace'))"],
  ]),
  ...inSuite('e2e/sweep/planning', [
    ['grace', 'core/engine/plan/decide', 'now >= dueAt', 'true'],
    ['only a signal shortens the grace', 'core/engine/plan/decide', 'isSignalled ? policy', 'true ? policy'],
    ['a live verdict clears a sighting', 'core/engine/plan/sightings', '    delete ledger.sightings[key];', ''],
    ['unknown changes no sighting', 'core/engine/plan/sightings', '!live.has(key) && (open.has(key) || unknown.has(namespace))', '!live.has(key) && open.has(key) && !unknown.has(key)'],
    ['a run touches only its scope', 'core/engine/plan/sightings', '!inScope(run.request, sighting) || ', ''],
    ['--now and --force need a project', 'core/engine/request', '(now || force) && !projects', 'false'],
    ['the keep label holds', 'core/engine/item', 'labels?.[KEEP], ', ''],
    ['the keep annotation holds', 'core/engine/item', ', annotations?.[KEEP]', ''],
    ["Karmada's protection holds", 'core/engine/item', "=== 'Always'", "=== 'Never'"],
    ['a held namespace holds its trees', 'core/engine/roots', '[...place.shells, ...items]', 'items'],
    ['projects.exclude holds', 'core/engine/plan/decide', "isExcluded(unit.project ?? '')", 'false'],
    ['maxNamespaces', 'core/engine/plan/limits', "['maxNamespaces', 'namespaces'],", ''],
    ['maxObjects', 'core/engine/plan/limits', "['maxObjects', 'objects'],", ''],
    ['limits span the window', 'core/engine/plan/plan', 'if (counts) ledger', 'if (false) ledger'],
    ['a half-removed unit counts in full', 'core/engine/plan/limits', 'Math.max(...charges', 'Math.min(...charges'],
    ['a reserved unit may not grow', 'core/engine/plan/plan', 'charge.objects >= objects', 'true'],
    ['maxPercent of namespaces', 'core/engine/plan/limits', 'totals.namespaces]', 'Infinity]'],
    ['maxPercent of anchors', 'core/engine/plan/limits', 'totals.anchors,', 'Infinity,'],
    ['a halt starts no unapproved unit', 'core/engine/plan/plan', 'halts.length === 0 ||', 'true ||'],
    ['an approval expires', 'core/engine/plan/decide', 'now - approval.at < APPROVAL_LIFE', 'true'],
    ['an approval is no witness', 'core/engine/plan/plan', '? decision.unit.finishing', '? decision.approved'],
    ['a paused run reserves nothing', 'core/engine/plan/plan', '&& !ledger.paused ', ''],
    ['a running sweep notices a pause', 'core/engine/remove/brake', 'await readPause(this.#run.store)', 'false'],
    ['an unreadable ledger stops deleting', 'core/engine/remove/brake', "this.#pulled.abort(new Error('the ledger cannot be read'));", ''],
    ['a stopped run deletes no more', 'core/engine/remove/brake', '[run.signal, this.#pulled.signal]', '[this.#pulled.signal]'],
  ]),
  ...inSuite('e2e/sweep/races', [
    ['absence is proven again before deleting', 'core/engine/remove/unit', 'if (!condemns(proof)) return spared(proof);', ''],
    ['holds are read again', 'core/engine/remove/remove', 'subject.holds.length > 0', 'false'],
    ['no backup, no delete', 'core/engine/remove/remove', '      return false;', '      return true;'],
    ['an owner that a list missed keeps its dependent', 'core/engine/remove/reread', 'await this.#hasUnlistedOwner(subject, place)', 'false'],
    ['only a status may change under a delete', 'core/engine/remove/clearing', 'isDeepStrictEqual(rest(before), rest(now))', 'true'],
    ['a delete is guarded by UID', 'core/kube/write', 'const preconditions = { uid, resourceVersion };', 'const preconditions = { resourceVersion };'],
    ['in a live namespace, also by resourceVersion', 'core/engine/remove/demolition', "items, this.#subject.unit !== 'namespace')", 'items, false)'],
    ['a 409 stops the owners too', 'core/engine/remove/clearing', '      if (this.errors.length > 0) return;\n      await this.#each(layer', '      await this.#each(layer'],
    ['a returning owner has its tree put back', 'core/engine/remove/unit', 'begun.deleted.length > 0 ?', 'false ?'],
    ['the namespace needs one more proof', 'core/engine/remove/unit', "if (proof.verdict !== 'stranded') {", 'if (false) {'],
    ['a deletion that we began is finished', 'core/engine/judge/project', "begun && ruling.verdict !== 'stranded'", 'false'],
    ["another's deletion is not helped along", 'core/engine/judge/project', ' && memories.some(({ uids }) => uids.includes(shell.uid))', ''],
  ]),
  ...inSuite('e2e/sweep/broken-hub', [
    ['an unseen kind keeps the namespace', 'core/engine/remove/demolition', 'gaps.length === 0 && !this.hasFailed', '!this.hasFailed'],
    ['a forbidden kind stops all removal', 'core/engine/coverage', 'gap.group === undefined || gap.forbidden', 'gap.group === undefined'],
    ['an anchor waits for its unseen mirror', 'core/engine/remove/remove', 'if (gap) return', 'if (false) return'],
    ['a failed list is a gap', 'core/engine/survey/scan', 'if (!this.#failed.has(resource)) this.gaps', 'if (false) this.gaps'],
  ]),
  ...inSuite('e2e/sweep/finalizers', [
    ['a stuck object keeps the namespace', 'core/engine/remove/demolition', 'if (!clearing.isClear) return;', ''],
    ['only what matches is stripped', 'core/engine/remove/clearing', 'this.#matchesStrip(finalizer) && ', ''],
    ['only what is overdue is stripped', 'core/engine/remove/clearing', 'return this.isOverdue(item) ?', 'return true ?'],
    ["Karmada's finalizers stay", 'core/engine/remove/clearing', ' && !isKarmadaFinalizer(finalizer)', ''],
    ['a patch is guarded', 'core/kube/write', '{ metadata: { uid, resourceVersion, finalizers } }', '{ metadata: { uid, finalizers } }'],
    ['only an empty namespace is finalized', 'core/engine/remove/emptiness', '.slice(0, 1)', '.slice(0, 0)'],
    ['an unlisted kind is not empty', 'core/engine/remove/emptiness', 'unseen.push(messageOf(error));', ''],
    ['our own namespace is not propagated', 'core/engine/remove/clearing', ", [SKIP_PROPAGATION_LABEL]: 'true'", ''],
    ['rescue refuses a namespace that exists', 'core/operations/rescue', '!shell || shell.scaffold', 'true'],
  ]),
  ...inSuite('e2e/sweep/rules', [
    ['a claim outlasts its Gateways', 'core/engine/remove/prove', 'return gateway && ', 'return undefined && '],
    ['a claim waits for an unseen member', 'core/engine/remove/prove', 'if (gap) return', 'if (false) return'],
    ['a Network is also found by its UID', 'core/engine/judge/rules', '|| uid === undefined', '|| true'],
    ['a rule matches by kind', 'core/engine/item', '    matchesKind(rule, resource) &&\n', ''],
    ['a rule matches by labels', 'core/engine/item', 'metadata.labels?.[key] === value', 'true'],
    ['a rule matches by namespace', 'core/engine/item', 'namespace === metadata.namespace', 'true'],
    ['the last namespace must be really gone', 'core/engine/remove/prove', 'const waitsFor = left && ', 'const waitsFor = undefined && '],
    ['a new edge namespace is noticed', 'core/engine/remove/prove', 'if (inUse)', 'if (false)'],
    ['an unmarked edge namespace is asked about', 'core/engine/remove/prove', 'marks.project === undefined', 'false'],
    ['a Secret that cannot be put back is held', 'core/engine/roots', 'hasSecret && ', 'false && '],
  ]),
  ...inSuite('e2e/sweep/members', [
    ["what is tracked is Karmada's", 'core/engine/remove/tracking', 'const binding = isShell(copy)', 'if (!isShell(copy)) return true; const binding = isShell(copy)'],
    ['a Work with a binding stays', 'core/engine/remove/tracking', '!(await this.#isAbsent(holder))', 'false'],
    ['in a live namespace only managed copies go', 'core/engine/forest', 'item.managed && ', ''],
    ['what was abandoned is proven again', 'core/engine/remove/unit', 'deleteAbandoned())) proof = await prove();', 'deleteAbandoned()));'],
    ['an unready member is unseen', 'core/engine/members', '!isReady(cluster)', 'false'],
    ["a member's hold holds the unit", 'core/engine/unit', 'items.filter(({ hold }) => hold)', 'items.filter(onHub).filter(({ hold }) => hold)'],
  ]),
  ...inSuite('e2e/sweep/restore', [
    ['Secret data is left out', 'core/engine/redact', 'isSecret ? bare : object', 'object'],
    ['also from annotations', 'core/engine/redact', '!isSecret && !embedsSecret(value)', 'true'],
    ['also from Works', 'core/engine/redact', 'isKind(resource, WORKS) ?', 'false ?'],
    ['no Secret comes back empty', 'core/engine/restore/recreate', 'if (saved.redacted)', 'if (false)'],
    ['no owner is left dangling', 'core/engine/restore/recreate', 'links.filter((link) => link !== undefined)', 'links.map((link, index) => link ?? wanted[index])'],
    ['what is restored is held', 'core/engine/restore/restore', 'keep: true', 'keep: false'],
  ]),
  ...inSuite('e2e/restore/controllers', [
    ['a finished Job does not run again', 'core/engine/restore/recreate', 'if (finished)', 'if (false)'],
  ]),
  ...inSuite('e2e/watch/watch', [
    ['the first list is no signal', 'core/operations/watch/signals', "type !== 'INITIAL'", 'true'],
    ["a Network's signal names only its contexts", 'core/engine/request', ' && networks?.includes(network.name)', ''],
  ]),
  ...inSuite('unit/store/store', [
    ['a conditional write checks the version', 'core/store/directory', '(await get(key))?.version === version', 'true'],
  ]),
  ...inSuite('unit/function/event', [
    ['mode report never applies', 'lambda/function/mode', "mode === 'report'", 'false'],
    ['mode manual applies only to named projects', 'lambda/function/mode', '!request.projects?.length', 'false'],
  ]),
  ...inSuite('unit/function/workers', [
    ['workers stop once the mode is taken away', 'lambda/workers/allowance', "mode !== 'apply'", 'false'],
  ]),
];
