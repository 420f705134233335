{{/* Written by "node scripts/alert-rules.ts" from core/alerting/rules.ts. */}}
{{- define "edge-sweeper.rules" -}}
{{- $name := include "edge-sweeper.name" . -}}
{{- $exec := include "edge-sweeper.exec" . -}}
{{- $at := .Values.prometheusRule.thresholds -}}
{{- $patience := mul ($at.sweepsInARow | default 3) .Values.resyncSeconds -}}
groups:
  - name: edge-sweeper
    rules:
      - alert: EdgeSweeperNoSweep
        expr: absent(time() - (max(edge_sweeper_last_full_sweep_timestamp_seconds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_last_full_sweep_timestamp_seconds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) < {{ $patience }})
        for: 15m
        labels:
          severity: critical
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: No sweep
          description: 'No full sweep has ended: watch is down, stuck or not scraped. First run: {{ $exec }} edge-sweeper runs'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#no-sweep'
      - alert: EdgeSweeperSweepsFailing
        expr: (max(edge_sweeper_failing{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_failing{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: critical
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Sweeps failing
          description: 'Scheduled sweeps start but cannot run. First run: {{ $exec }} edge-sweeper doctor'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#sweeps-failing'
      - alert: EdgeSweeperWrongDeletion
        expr: count_values("units", (max(edge_sweeper_recoveries{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_recoveries{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1)
        labels:
          severity: critical
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Wrong deletion
          description: 'A copy was deleted although its source exists. It may not be back yet. First run: {{ $exec }} edge-sweeper runs'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#wrong-deletion'
      - alert: EdgeSweeperUnknownVerdicts
        expr: (max(edge_sweeper_unknown_verdicts{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unknown_verdicts{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.unknownVerdicts | default 1 | int }}
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Unknown verdicts
          description: 'Upstream gives no proof either way, so nothing it should answer for is removed. First run: {{ $exec }} edge-sweeper doctor'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#unknown-verdicts'
      - alert: EdgeSweeperHaltedOrPaused
        expr: (max(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Halted or paused
          description: 'Sweeps are paused, or a limit or a missing witness halts them, or would if they applied. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#halted-or-paused'
      - alert: EdgeSweeperUnfinishedSweeps
        expr: (max(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Unfinished sweeps
          description: "Sweeps run out of time, lose the hub or the store on the way, or lose a worker's batch. First run: {{ $exec }} edge-sweeper report"
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#unfinished-sweeps'
      - alert: EdgeSweeperUnseenKinds
        expr: (max(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Unseen kinds
          description: 'An API group or a kind cannot be listed, so stranded namespaces stay. First run: {{ $exec }} edge-sweeper doctor'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#unseen-kinds'
      - alert: EdgeSweeperUnreachableMember
        expr: (max(edge_sweeper_unreachable_members{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unreachable_members{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Unreachable member
          description: 'A member cannot be checked, and may still serve what was removed. First run: {{ $exec }} edge-sweeper doctor'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#unreachable-member'
      - alert: EdgeSweeperBlockedRemovals
        expr: |-
          (max(edge_sweeper_blocked_removals{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_blocked_removals{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.blockedRemovals | default 1 | int }}
          unless (max(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Blocked removals
          description: 'A finalizer, a refusal or an error stops a removal. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#blocked-removals'
      - alert: EdgeSweeperManyDueUnits
        expr: |-
          (max(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.dueUnits | default 25 | int }}
          unless (max(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Many due units
          description: 'Many stranded units are past their grace, not held, and still there. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#many-due-units'
      - alert: EdgeSweeperOldDueUnit
        expr: |-
          (max(edge_sweeper_oldest_due_seconds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_oldest_due_seconds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.dueAge | default 86400 | int }}
          unless (max(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.dueUnits | default 25 | int }}
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Old due unit
          description: 'A stranded unit is long past its grace, not held, and still there. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#old-due-unit'
      - alert: EdgeSweeperManyStrandedUnits
        expr: |-
          (max(edge_sweeper_stranded_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_stranded_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.strandedUnits | default 100 | int }}
          unless (max(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_halted{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unfinished{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_due_units{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.dueUnits | default 25 | int }}
          unless (max(edge_sweeper_blocked_removals{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_blocked_removals{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.blockedRemovals | default 1 | int }}
          unless (max(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unseen_kinds{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
          unless (max(edge_sweeper_unreachable_members{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unreachable_members{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= 1
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Many stranded units
          description: 'Many units are stranded, and no other alarm says why. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#many-stranded-units'
      - alert: EdgeSweeperUnattributedNamespaces
        expr: (max(edge_sweeper_unattributed_namespaces{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}) or max(last_over_time(edge_sweeper_unattributed_namespaces{namespace="{{ .Release.Namespace }}",job="{{ $name }}"}[1h]))) >= {{ $at.unattributedNamespaces | default 1 | int }}
        for: '{{ $patience }}s'
        labels:
          severity: warning
          namespace: '{{ .Release.Namespace }}'
          job: '{{ $name }}'
        annotations:
          summary: Unattributed namespaces
          description: 'Nothing says whose an edge namespace is, so it is never removed. First run: {{ $exec }} edge-sweeper report'
          runbook_url: '{{ .Values.prometheusRule.runbookUrl }}#unattributed-namespaces'
{{- end }}
