import { FORMS } from './history.ts';

const group = (name: string, events: readonly string[]) => events.map((event) => `${name}: ${event}`);

const CHANGES = [
  ...['claim', 'slice', 'share', 'content', 'memberOnly', 'record', 'tenant', 'bystander', 'hold', 'finalizer'],
  ...['deleteOwner', 'deleteNamespace', 'purge', 'deleteOnHub', 'forceFinalizeOnHub', 'terminate'],
  ...['outsider', 'newKind', 'holdNamespace', 'loseStorage', 'recreate', 'remirror', 'reuseName', 'replace'],
];

/** What must really have happened in a set of histories, if passing them is to mean anything. */
export const EVENTS = [
  ...group('marks', FORMS),
  ...group('between runs', [...CHANGES, 'unhold']),
  ...group(
    'during a run',
    CHANGES.filter((change) => change !== 'terminate'),
  ),
  ...group('faults', ['unavailable', 'forbidden', 'lost', 'outage', 'brokenKind', 'shortLists', 'diskFull']),
  ...group('faults', ['kill', 'stop', 'pause', 'member down', 'dead receiver']),
  ...group('faults', ['upstream denies a project', 'upstream denies a namespace', 'upstream denies a source']),
  ...group('faults', ['another upstream', 'restored upstream', 'lostStorage upstream', 'upstream went back']),
  ...group('workers', ['each task runs once', 'each task runs twice']),
  ...group('workers', ['a task was retried after a kill', 'a task was retried after a failure']),
  ...group('upstream', ['milo', 'kubernetes']),
  ...group('config', ['default', 'answered']),
  ...group('questions', ['secret-data', 'unseen-project']),
  ...group('default config', ['approved loss of Secret data', 'approved project that no run saw']),
  ...group('runs', ['apply', 'plan', 'project', 'now', 'force', 'heard', 'relisted', 'beside another']),
  ...group('outcomes', ['complete', 'incomplete', 'failed', 'halted', 'paused', 'paused itself', 'killed']),
  ...group('halts', ['witness', 'maxNamespaces', 'maxObjects', 'maxPercent']),
  ...group('actions', [
    'none',
    'waiting',
    'held',
    'due',
    'removing',
    'removed',
    'blocked',
    'failed',
    'waiting for approval',
  ]),
  ...group('reasons', [
    'project-gone',
    'namespace-gone',
    'namespace-replaced',
    'owner-gone',
    'last-edge-namespace-gone',
  ]),
  ...group('reasons', ['no-proof', 'no-marks', 'invalid-mark', 'other-upstream', 'upstream-stuck', 'deletion-begun']),
  ...group('deleted', [
    'namespace',
    'mirror',
    'content',
    'context',
    'claim',
    'record',
    'tenant',
    'outsider',
    'copy',
    'Work',
  ]),
  ...group('deleted', ['declared ConfigMap', 'declared ClusterRole', 'declared Namespace']),
  ...group('removal', [
    'approved',
    'approved by name',
    'finalizer stripped',
    'namespace finalized',
    'put back',
    'stopped by a precondition',
  ]),
  ...group('wrong deletions', ['back by the end of their run', 'back later', 'back after they were called removed']),
  ...group('wrong deletions', ['back on a full disk', 'paged by a later run']),
  ...group('recovery', ['recovering', 'recovered', 'lost']),
  ...group('calm', ['run 2']),
];
