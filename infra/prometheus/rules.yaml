# Written by "node scripts/alert-rules.ts" from core/alerting/rules.ts.
# For one watch with --resync 15m, scraped as the job edge-sweeper.
groups:
  - name: edge-sweeper
    rules:
      - alert: EdgeSweeperNoSweep
        expr: absent(time() - (max(edge_sweeper_last_full_sweep_timestamp_seconds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_last_full_sweep_timestamp_seconds{job="edge-sweeper"}[1h]))) < 2700)
        for: 15m
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: No sweep
          description: 'No full sweep has ended: watch is down, stuck or not scraped. First run: edge-sweeper runs --config FILE'
          runbook_url: docs/runbook.md#no-sweep
      - alert: EdgeSweeperSweepsFailing
        expr: (max(edge_sweeper_failing{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_failing{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Sweeps failing
          description: 'Scheduled sweeps start but cannot run. First run: edge-sweeper doctor --config FILE'
          runbook_url: docs/runbook.md#sweeps-failing
      - alert: EdgeSweeperWrongDeletion
        expr: count_values("units", (max(edge_sweeper_recoveries{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_recoveries{job="edge-sweeper"}[1h]))) >= 1)
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Wrong deletion
          description: 'A copy was deleted although its source exists. It may not be back yet. First run: edge-sweeper runs --config FILE'
          runbook_url: docs/runbook.md#wrong-deletion
      - alert: EdgeSweeperUnknownVerdicts
        expr: (max(edge_sweeper_unknown_verdicts{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unknown_verdicts{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unknown verdicts
          description: 'Upstream gives no proof either way, so nothing it should answer for is removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: docs/runbook.md#unknown-verdicts
      - alert: EdgeSweeperHaltedOrPaused
        expr: (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Halted or paused
          description: 'Sweeps are paused, or a limit or a missing witness halts them, or would if they applied. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#halted-or-paused
      - alert: EdgeSweeperUnfinishedSweeps
        expr: (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unfinished sweeps
          description: "Sweeps run out of time, lose the hub or the store on the way, or lose a worker's batch. First run: edge-sweeper report --config FILE"
          runbook_url: docs/runbook.md#unfinished-sweeps
      - alert: EdgeSweeperUnseenKinds
        expr: (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unseen kinds
          description: 'An API group or a kind cannot be listed, so stranded namespaces stay. First run: edge-sweeper doctor --config FILE'
          runbook_url: docs/runbook.md#unseen-kinds
      - alert: EdgeSweeperUnreachableMember
        expr: (max(edge_sweeper_unreachable_members{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unreachable_members{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unreachable member
          description: 'A member cannot be checked, and may still serve what was removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: docs/runbook.md#unreachable-member
      - alert: EdgeSweeperBlockedRemovals
        expr: |-
          (max(edge_sweeper_blocked_removals{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_blocked_removals{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Blocked removals
          description: 'A finalizer, a refusal or an error stops a removal. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#blocked-removals
      - alert: EdgeSweeperManyDueUnits
        expr: |-
          (max(edge_sweeper_due_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_due_units{job="edge-sweeper"}[1h]))) >= 25
          unless (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Many due units
          description: 'Many stranded units are past their grace, not held, and still there. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#many-due-units
      - alert: EdgeSweeperOldDueUnit
        expr: |-
          (max(edge_sweeper_oldest_due_seconds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_oldest_due_seconds{job="edge-sweeper"}[1h]))) >= 86400
          unless (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_due_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_due_units{job="edge-sweeper"}[1h]))) >= 25
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Old due unit
          description: 'A stranded unit is long past its grace, not held, and still there. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#old-due-unit
      - alert: EdgeSweeperManyStrandedUnits
        expr: |-
          (max(edge_sweeper_stranded_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_stranded_units{job="edge-sweeper"}[1h]))) >= 100
          unless (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_due_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_due_units{job="edge-sweeper"}[1h]))) >= 25
          unless (max(edge_sweeper_blocked_removals{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_blocked_removals{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
          unless (max(edge_sweeper_unreachable_members{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unreachable_members{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Many stranded units
          description: 'Many units are stranded, and no other alarm says why. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#many-stranded-units
      - alert: EdgeSweeperUnattributedNamespaces
        expr: (max(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unattributed namespaces
          description: 'Nothing says whose an edge namespace is, so it is never removed. First run: edge-sweeper report --config FILE'
          runbook_url: docs/runbook.md#unattributed-namespaces
