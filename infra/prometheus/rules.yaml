# Written by "node scripts/alert-rules.ts" from core/alerting/rules.ts and docs/runbook.md.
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
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperNoSweep'
          runbook: |-
            ## No sweep

            No full sweep has ended for about an hour. Nothing is being cleaned, and the other alarms get no data. Traffic is not affected.
            `edge-sweeper runs --config FILE` shows when the last sweep ended.

            **On AWS,** read the function's log from that time. If the log is empty, check that the schedule is enabled. Otherwise see
            Function errors.

            **In Kubernetes,** look at the pod:

            ```sh
            kubectl -n NAMESPACE describe pod -l app.kubernetes.io/name=edge-sweeper
            kubectl -n NAMESPACE logs deploy/NAME --tail 30   # add --previous if it restarts
            ```

            | You see | Do |
            | --- | --- |
            | No pod | Someone may have scaled it to 0 to stop it. Ask why before you scale it to 1. |
            | It is pending | The events name the Secret, volume or image that it waits for. |
            | It exits with an error | Fix the config or kubeconfig that the error names. |
            | `OOMKilled` | Raise `resources.limits.memory`. |
            | Recent runs in the log | Prometheus does not scrape it. Check the ServiceMonitor's labels, and any NetworkPolicy. |
            | It runs, and logs no run | One sweep takes too long. Raise the config's `qps`, or `resyncSeconds`. |
      - alert: EdgeSweeperSweepsFailing
        expr: sum_over_time(max(max_over_time(edge_sweeper_failing{job="edge-sweeper"}[900s]) or edge_sweeper_failing{job="edge-sweeper"})[5400s:900s]) >= 3
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Sweeps failing
          description: 'Scheduled sweeps often start but cannot run. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperSweepsFailing'
          runbook: |-
            ## Sweeps failing

            Sweeps start but cannot run, so nothing is being cleaned. The hub, the store, the config or a credential is out of reach, or the sweeper's
            clock is over five minutes from the hub's.

            Run `edge-sweeper doctor --config FILE`. Each failed check comes with its fix. If none fails, `edge-sweeper report --config FILE` shows the last sweep's own error.
            For a 401, renew the token (docs/identities.md#renewing-a-token).
      - alert: EdgeSweeperWrongDeletion
        expr: |-
          count_values("units", (max(edge_sweeper_recoveries{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_recoveries{job="edge-sweeper"}[1h]))) >= 1)
          * on () group_left (learnt_at) count_values("learnt_at", (max(edge_sweeper_last_recovery_timestamp_seconds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_last_recovery_timestamp_seconds{job="edge-sweeper"}[1h]))) or vector(0))
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Wrong deletion
          description: 'A copy was deleted although its source exists. It may not be back yet. First run: edge-sweeper runs --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperWrongDeletion'
          runbook: |-
            ## Wrong deletion

            The sweeper deleted a copy whose source exists, so a customer's traffic may be down. Either the source was created again during the
            removal, or upstream wrongly answered that it was gone. The sweeper checks each removal again for a day, and puts such a copy back by itself.

            Find the run that says `Reports 1 wrong deletion` with `edge-sweeper runs --config FILE`. Then `edge-sweeper report RUN_ID --config FILE` gives each unit's status:

            | Status | Means | Do |
            | --- | --- | --- |
            | `recovered` | It is back, with new UIDs. | Check that it serves. The alarm clears by itself. |
            | `recovering` | It is not back yet. The notes say why. | Fix that cause. Each sweep that applies tries again, as does `edge-sweeper sweep --project PROJECT --apply --config FILE`. |
            | `lost` | Part of it cannot return. The notes say why. | Replace that part, then close the unit with `edge-sweeper approve RUN_ID --unit KEY --config FILE`. |

            - If a Secret's data was not saved, have its operator write the Secret again, for example by editing its source upstream.
            - If another tenant has taken a hostname or domain, decide whose it is before you delete either object.
            - An object that is still terminating cannot be put back. If the controller of its finalizer is gone, remove the finalizer with `kubectl edit`.
            - If several projects are hit, run `edge-sweeper pause --reason WHY --config FILE`, and check whether upstream was restored. A paused
              sweeper puts nothing back, but `edge-sweeper restore --project PROJECT --apply --config FILE` still works.
      - alert: EdgeSweeperMassStranding
        expr: (max(edge_sweeper_waiting_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_waiting_units{job="edge-sweeper"}[1h]))) >= 25
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Mass stranding
          description: 'Many units are newly stranded, and go when their grace ends. If you do not know why, pause now. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperMassStranding'
          runbook: |-
            ## Mass stranding

            Many units are newly stranded, and will be deleted when their grace ends. **If you do not know why, pause now:**
            `edge-sweeper pause --reason WHY --config FILE`.

            Then `edge-sweeper report --config FILE` lists the units, and when each one goes.

            | You find | Do |
            | --- | --- |
            | Their sources were deleted on purpose | Run `edge-sweeper resume --config FILE`. |
            | Upstream lost data, or was restored | Stay paused, and follow Restoring upstream. |
            | The upstream kubeconfig points at another server | Correct it. Resume once `edge-sweeper sweep --config FILE`, which only plans, no longer lists them. |

            This alarm counts only units that a sweep would remove without approval. It stays quiet during a pause, and unless the mode is `apply`.
      - alert: EdgeSweeperUndeliveredNotice
        expr: (max(edge_sweeper_undelivered_notice{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_undelivered_notice{job="edge-sweeper"}[1h]))) >= 1
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Undelivered notice
          description: 'No receiver took a notice, so nobody heard what a sweep found or removed. First run: edge-sweeper runs --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUndeliveredNotice'
          runbook: |-
            ## Undelivered notice

            A _notice_ is the message that tells what a sweep found, removed or wrongly deleted. No receiver took the last one. Run
            `edge-sweeper runs --config FILE` to see what you missed. The sweeper's log says why each receiver failed.

            | The log shows | Do |
            | --- | --- |
            | An error for `notify[N]` | Check that webhook. If its URL was revoked, store a new one. |
            | `Cannot send the notice to` a topic | Let the function's role publish to that topic, and use its key. |
            | No error, on AWS | A wrong deletion had no receiver. Confirm a subscription to the topic `pages`. |

            The notice of a wrong deletion is sent again until a receiver takes it.
      - alert: EdgeSweeperUnknownVerdicts
        expr: (max(edge_sweeper_unknown_verdicts{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unknown_verdicts{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unknown verdicts
          description: 'Upstream gives no proof either way, so nothing it should answer for is removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUnknownVerdicts'
          runbook: |-
            ## Unknown verdicts

            Upstream did not say whether some sources exist, so their copies stay. Recent removals cannot be checked either: if one was wrong, its
            copy stays deleted until upstream answers.

            Run `edge-sweeper doctor --config FILE`. If that passes, `edge-sweeper report --config FILE` shows upstream's answer for each unit.

            | Answer | Do |
            | --- | --- |
            | 401 | Renew the upstream token (docs/identities.md#renewing-a-token). |
            | 403 | A new kind of source needs a role. Run the `rbac upstream` command that `doctor` prints, and apply its output upstream. |
            | 429, 5xx or none | Check upstream's health, or lower `upstream.qps`. |
            | No Project is listed | Check that the kubeconfig points at Milo's root, and not at one project. |
            | A project lists no `default` | That project is not ready, or lost its storage. Add it to `silence` while it is repaired. |
      - alert: EdgeSweeperHaltedOrPaused
        expr: (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Halted or paused
          description: 'Sweeps are paused, or a limit or a missing witness halts them, or would if they applied. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperHaltedOrPaused'
          runbook: |-
            ## Halted or paused

            Sweeps remove nothing, so stranded copies keep serving. In mode `report`, the alarm means that sweeps would halt if they applied.
            `edge-sweeper report --config FILE` names the cause:

            | Cause | Do |
            | --- | --- |
            | Paused | The report says who paused, and why. When that is over, run `edge-sweeper resume --config FILE`. If the pause was `set by edge-sweeper`, read Restoring upstream first. |
            | No witness | Not one copy has its source upstream. **Do not approve.** The kubeconfig may point at another upstream, or upstream was restored with new UIDs. |
            | A limit | More is stranded than `limits` allows. Check a few findings with `edge-sweeper explain NAME --config FILE`. If their sources are really gone, run `edge-sweeper approve RUN_ID --config FILE`, in steps (docs/review.md) if there are many. |
      - alert: EdgeSweeperUnfinishedSweeps
        expr: (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unfinished sweeps
          description: 'Sweeps run out of time, lose the hub or the store on the way, or lose a worker. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUnfinishedSweeps'
          runbook: |-
            ## Unfinished sweeps

            Sweeps start but stop early. The next sweep finishes the removals that had begun, but reads the hub from the start. If that reading alone
            takes too long, no sweep gets further until you act. `edge-sweeper report --config FILE` shows the errors:

            | Error | Do |
            | --- | --- |
            | The run stopped before it was done | The function ran out of time. While a backlog is being removed, wait. Otherwise raise `qps` or `memorySize`, or set `workers` (docs/deployment.md#workers). |
            | A worker failed at every attempt | See Workflow failed. |
            | A file in `units/` is damaged | That project's units wait, and its wrong deletions are not put back. Restore an earlier version of the file. Moving it away restarts the project's graces, and forgets its removals. |
            | The hub or the store failed | Run `edge-sweeper doctor --config FILE`. |
      - alert: EdgeSweeperUnseenKinds
        expr: (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unseen kinds
          description: 'An API group or a kind cannot be listed, so stranded namespaces stay. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUnseenKinds'
          runbook: |-
            ## Unseen kinds

            On the hub or a member, an API group is broken or a kind cannot be listed. The sweeper cannot see all that a namespace holds, so stranded
            namespaces stay.

            Run `edge-sweeper doctor --config FILE`. For a 403, run the `rbac` command that it prints, and apply the output on that cluster. Otherwise look there
            for an APIService with no backend (`kubectl get apiservices`) or a dead conversion webhook, and repair or delete it.
      - alert: EdgeSweeperUnreachableMember
        expr: (max(edge_sweeper_unreachable_members{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unreachable_members{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unreachable member
          description: 'A member cannot be checked, and may still serve what was removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUnreachableMember'
          runbook: |-
            ## Unreachable member

            A member does not answer, or is not ready. It may still serve copies that the hub no longer has. `edge-sweeper doctor --config FILE` says which member,
            and why.

            Karmada finishes the cleanup when the member returns. **Do not strip the finalizers of its Works**, since that strands its copies for
            good. If the member will be away for long, add it to `silence`, so that this alarm can tell you of the next one. If it will never return,
            add it to `members.ignore`.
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
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperBlockedRemovals'
          runbook: |-
            ## Blocked removals

            A stranded copy cannot be removed: a finalizer holds it, a webhook refuses the deletion, or a request failed. Other removals go on.
            `edge-sweeper report --config FILE` names what blocks each one.

            For a finalizer, repair its controller if that still exists, since it may have something to clean up outside the cluster. If the
            controller is gone for good, add the finalizer to `finalizers.strip`, or run `edge-sweeper sweep --project PROJECT --force --apply --config FILE`.
            Both need the roles that `rbac --access apply --force` prints.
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
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperManyDueUnits'
          runbook: |-
            ## Many due units

            Many stranded units are past their grace and still serve, although sweeps are neither paused nor halted. `edge-sweeper report --config FILE` lists them.

            In mode `report` or `manual`, scheduled sweeps remove nothing: let the sweeper delete (docs/identities.md#letting-it-delete), and change to mode
            `apply`. In mode `apply`, the notes of each finding say what it waits for.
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
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperOldDueUnit'
          runbook: |-
            ## Old due unit

            A stranded unit has been past its grace for a long time, by default a day, and still serves. Usually the sweeper is in a mode that only
            reports. Otherwise `edge-sweeper report --config FILE` says what the unit waits for.

            Remove it with `edge-sweeper sweep --project PROJECT --apply --config FILE`, which a stack in mode `report` refuses. If it must stay, label it
            `edge-sweeper.io/keep=true` on the hub.
      - alert: EdgeSweeperManyStrandedUnits
        expr: |-
          (max(edge_sweeper_stranded_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_stranded_units{job="edge-sweeper"}[1h]))) >= 100
          unless (max(edge_sweeper_waiting_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_waiting_units{job="edge-sweeper"}[1h]))) >= 25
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
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperManyStrandedUnits'
          runbook: |-
            ## Many stranded units

            Many units are stranded, and no other alarm says why they remain. `edge-sweeper report --config FILE` shows whether they are in their grace, are held on
            purpose, need approval or are still terminating. If they are held on purpose, raise the threshold `strandedUnits`.
      - alert: EdgeSweeperUnattributedNamespaces
        expr: (max(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unattributed namespaces
          description: 'Nothing says whose an edge namespace is, so it is never removed. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=EdgeSweeperUnattributedNamespaces'
          runbook: |-
            ## Unattributed namespaces

            The sweeper cannot tell which project a namespace belongs to: no label says so, or the labels of its contents disagree. Such a namespace is
            never removed. `edge-sweeper report --config FILE` lists these namespaces, and `edge-sweeper explain NAMESPACE --config FILE` shows the contents of one.

            If you know its project, label the namespace on the hub with `meta.datumapis.com/upstream-cluster-name=cluster-PROJECT`. The next sweep then
            judges it. Check the spelling, since a project that does not exist makes the namespace look stranded.
