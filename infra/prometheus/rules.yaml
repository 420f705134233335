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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperNoSweep'
          runbook: |-
            ## No sweep

            No full sweep has ended for an hour or so. Nothing is being cleaned, and the other alarms are blind. Traffic is not affected.

            **On AWS,** find the last run with `edge-sweeper runs --stack NAME`, and read the function's log from that time.

            | The log shows | Do |
            | --- | --- |
            | Nothing | Check that the schedule is enabled, and the function's `Throttles`. |
            | `Runtime.OutOfMemory` | Raise `memorySize`. |
            | A timeout | In a VPC, check the route to S3 and Secrets Manager. |
            | An error at start | Deploy the previous version. |

            **Beside the hub,** look at the pod:

            ```sh
            kubectl -n NAMESPACE describe pod -l app.kubernetes.io/name=edge-sweeper
            kubectl -n NAMESPACE logs deploy/NAME --tail 30   # add --previous if it restarts
            ```

            | You see | Do |
            | --- | --- |
            | No pod | Someone may have scaled it to 0 to stop it. Ask why before you scale it to 1. |
            | It is pending | The events name the Secret, volume or image that it waits for. |
            | It exits with an error | Mend the config or kubeconfig that the error names, or run `helm rollback`. |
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperSweepsFailing'
          runbook: |-
            ## Sweeps failing

            Sweeps start but cannot run, so nothing is being cleaned. The hub, the store or a credential is out of reach; on AWS, it may also be the
            config or the workers' queue. Beside the hub, the pod is unready meanwhile, but commands still run in it.

            ```sh
            edge-sweeper doctor --stack NAME --in-function                 # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper doctor   # beside the hub
            # Run the commands below in the same way, but without --in-function.
            ```

            Each failed check comes with its fix. If none fails, `edge-sweeper report` shows the last sweep's own error.

            For a 401, renew the token (docs/identities.md#renewing-a-token). The function uses it in its next sweep; a pod needs
            a restart (docs/kubernetes.md#credentials-that-change). Once the cause is gone, the alarm clears with the next sweep.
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperWrongDeletion'
          runbook: |-
            ## Wrong deletion

            The sweeper deleted a copy, and then found that its source exists. A customer's traffic may be down. The usual cause is an object or a
            project that was created again while its old copy was being removed. The sweeper tries to put the copy back by itself.

            ```sh
            edge-sweeper runs --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper runs   # beside the hub
            # Run the commands below in the same way.
            ```

            The run says `Reports 1 wrong deletion`; the notice names it too. `edge-sweeper report RUN_ID` gives each unit that was hit one of the
            statuses below. `edge-sweeper explain PROJECT` shows what is there now, what was saved, and the reads that proved it absent.

            | Status | Means | Do |
            | --- | --- | --- |
            | `recovered` | It is back, with new UIDs. | Check that it serves. The alarm clears by itself. |
            | `recovering` | It is not back yet. The notes say why. | Mend that cause, then run `edge-sweeper sweep --project PROJECT --apply`. Each sweep that applies tries too. |
            | `lost` | Part of it cannot return. The notes say why. | See the next table, then close it with `edge-sweeper approve RUN_ID --unit KEY`. The report prints that line. |

            | What cannot return | Do |
            | --- | --- |
            | A Secret whose data is not saved | Have its operator write it again, for example by editing its source upstream. |
            | A name that was taken | Another tenant now has that hostname or domain. Decide whose it is before you delete either. |

            - An object that is still terminating cannot be put back, and what it owns waits for it. No sweep strips a finalizer from a wanted
              object: if the controller that the note names is gone, remove its finalizer with `kubectl edit`.
            - Close each `lost` unit as soon as you can. While one is open the alarm stays on. On AWS the next wrong deletion then sends a notice
              but does not page. Prometheus pages again whenever their number changes.
            - If several projects are hit, run `edge-sweeper pause --reason WHY`, and check upstream: it may have
              been restored. A paused sweeper puts nothing back, but `edge-sweeper restore --project PROJECT --apply` still works.
            - If only the function on AWS can reach the hub, use `invoke` in place of `sweep`, and add `--in-function` to `restore`.
            - A source that is created after the removal (docs/how-it-decides.md#recovery) is an ordinary re-creation. Nothing is put back or paged.
      - alert: EdgeSweeperMassStranding
        expr: (max(edge_sweeper_waiting_units{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_waiting_units{job="edge-sweeper"}[1h]))) >= 25
        labels:
          severity: critical
          job: edge-sweeper
        annotations:
          summary: Mass stranding
          description: 'Many units are newly stranded, and go when their grace ends. If you do not know why, pause now. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperMassStranding'
      - alert: EdgeSweeperUndeliveredNotice
        expr: (max(edge_sweeper_undelivered_notice{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_undelivered_notice{job="edge-sweeper"}[1h]))) >= 1
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Undelivered notice
          description: 'No receiver took a notice, so nobody heard what a sweep found or removed. First run: edge-sweeper runs --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUndeliveredNotice'
      - alert: EdgeSweeperUnknownVerdicts
        expr: (max(edge_sweeper_unknown_verdicts{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unknown_verdicts{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unknown verdicts
          description: 'Upstream gives no proof either way, so nothing it should answer for is removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUnknownVerdicts'
          runbook: |-
            ## Unknown verdicts

            Upstream, where the originals are, did not say whether some of them still exist, so no removal of their copies starts. One that had
            begun cannot be checked: if its source has returned, the copy stays deleted and nobody is paged until upstream answers.

            ```sh
            edge-sweeper doctor --stack NAME --in-function                 # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper doctor   # beside the hub
            # Run the commands below in the same way, but without --in-function.
            ```

            If that passes, `edge-sweeper report` shows the answer behind each verdict.

            | Answer | Do |
            | --- | --- |
            | 401 | Renew the upstream token (docs/identities.md#renewing-a-token). |
            | 403 | A new kind of source needs a role. Run the `rbac upstream` command that `doctor` prints, and apply its output there. |
            | 429, 5xx or none | Check Milo, or lower `upstream.qps`. |
            | No Project is listed | Check that the kubeconfig points at Milo's root. |
            | A project lists no `default` | That project is not ready or lost its storage. Silence it while it is mended. |
      - alert: EdgeSweeperHaltedOrPaused
        expr: (max(edge_sweeper_halted{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_halted{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Halted or paused
          description: 'Sweeps are paused, or a limit or a missing witness halts them, or would if they applied. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperHaltedOrPaused'
          runbook: |-
            ## Halted or paused

            Sweeps are holding back, and stranded copies keep serving. In mode `report`, it means that they would. There are three causes: someone
            paused them, more is stranded than the config's `limits` allow, or there is no witness. A witness is one copy whose source is found, which
            shows that the hub and upstream belong together. If upstream does not answer at all, Unknown verdicts trips instead.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            | The report says | Do |
            | --- | --- |
            | Paused | It names who and why. When that is over, run `edge-sweeper resume`. If it was set by `edge-sweeper`, see Restoring upstream first. |
            | No witness | No edge namespace matches upstream. **Do not approve.** The kubeconfig may point at another Milo, or Milo was restored with new UIDs. |
            | A limit | Check a few findings with `edge-sweeper explain`. If they are really gone, run `edge-sweeper approve RUN_ID`, in steps (docs/review.md) if there are many. |
      - alert: EdgeSweeperUnfinishedSweeps
        expr: (max(edge_sweeper_unfinished{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unfinished{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unfinished sweeps
          description: "Sweeps run out of time, lose the hub or the store on the way, or lose a worker's batch. First run: edge-sweeper report --config FILE"
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUnfinishedSweeps'
          runbook: |-
            ## Unfinished sweeps

            Sweeps start but do not get to their end. They lose the hub or the store on the way, or meet a damaged file. On AWS, they may also run out
            of time or lose a worker's batch. The next sweep takes up the removals that had begun, but reads the hub from the start. If that
            reading alone takes too long, no sweep gets further until you act.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            | Its errors say | Do |
            | --- | --- |
            | The run stopped before it was done | On AWS. While a backlog is being removed, wait. Otherwise raise `qps` or `memorySize`, or set `workers` (docs/deployment.md#workers). |
            | The workers did not finish | On AWS. Search the function's log for the `runId`. If it ran out of memory, raise `memorySize`. If no worker started, check that the queue's event source mapping is enabled, and the function's `Throttles`. |
            | A file in `units/` is damaged | That project's units wait, and its wrong deletions are not put back. Put back an earlier version of the file, or move it away, which restarts its graces and forgets its unfinished removals. |
            | The hub or the store failed | Run `edge-sweeper doctor`. |
      - alert: EdgeSweeperUnseenKinds
        expr: (max(edge_sweeper_unseen_kinds{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unseen_kinds{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unseen kinds
          description: 'An API group or a kind cannot be listed, so stranded namespaces stay. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUnseenKinds'
          runbook: |-
            ## Unseen kinds

            On the hub or a member, an API group is broken or a kind cannot be listed, so the sweeper cannot see all that a namespace holds. If
            sweeps have seen that kind among the copies before, stranded namespaces wait, and so does each unit that could own one. Otherwise their
            contents go, and only the Namespace objects on that cluster stay.

            ```sh
            edge-sweeper doctor --stack NAME --in-function                 # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper doctor   # beside the hub
            ```

            For a 403, run the `rbac` command that `doctor` prints, and apply its output on that cluster. Otherwise look for an APIService without
            a backend (`kubectl get apiservices`, on that cluster) or a dead conversion webhook, and mend or delete it.
      - alert: EdgeSweeperUnreachableMember
        expr: (max(edge_sweeper_unreachable_members{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unreachable_members{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unreachable member
          description: 'A member cannot be checked, and may still serve what was removed. First run: edge-sweeper doctor --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUnreachableMember'
          runbook: |-
            ## Unreachable member

            A member, one of Karmada's edge clusters, does not answer or is not ready. It may still serve what the hub no longer has.

            ```sh
            edge-sweeper doctor --stack NAME --in-function                 # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper doctor   # beside the hub
            ```

            Karmada finishes the cleanup when the member returns. **Do not strip the finalizers of its Works**, which would strand the copies
            for good. If it will be away for long, silence it, so that this alarm can tell of the next one.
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperBlockedRemovals'
          runbook: |-
            ## Blocked removals

            A stranded copy cannot be removed: a finalizer holds it, a webhook refuses its deletion, or a request failed. Other removals go on.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            Each finding names what blocks it. Mend the finalizer's controller if it still exists, since it may own something outside the
            cluster. If it is gone for good, add the finalizer to `finalizers.strip`, or for one project run
            `edge-sweeper sweep --project PROJECT --force --apply`. Either needs the roles that `rbac --access apply --force` prints.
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperManyDueUnits'
          runbook: |-
            ## Many due units

            Many copies whose sources are gone have waited out their grace period, and still serve. Nothing holds them, and sweeps are neither
            paused nor halted.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            In mode `report` or `manual`, scheduled sweeps remove nothing. Let the sweeper delete (docs/identities.md#letting-it-delete), and then
            run `edge-sweeper sweep --apply` or change to mode `apply`. If only the function can reach the hub, change the mode, since it refuses
            that sweep in any other. In mode `apply`, the notes of each finding say what it waits for.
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperOldDueUnit'
          runbook: |-
            ## Old due unit

            A copy whose source is gone should have been removed long ago, by default over a day, and still serves. Usually the sweeper is in a mode
            that only reports. In mode `apply`, the notes of the `due` finding say what it waits for.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            Remove it with `edge-sweeper sweep --project PROJECT --apply`, or label it `edge-sweeper.io/keep=true` on the hub
            if it must stay.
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
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperManyStrandedUnits'
          runbook: |-
            ## Many stranded units

            The sources of many copies are gone, and no other alarm says why the copies remain. They wait out their grace period, are held on
            purpose, need approval, or are still terminating.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            If they are waiting and you expected no mass deletion upstream, run `edge-sweeper pause --reason WHY`, and find out why
            before the grace ends and they are deleted. If they are held on purpose, raise the threshold `strandedUnits`.
      - alert: EdgeSweeperUnattributedNamespaces
        expr: (max(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}) or max(last_over_time(edge_sweeper_unattributed_namespaces{job="edge-sweeper"}[1h]))) >= 1
        for: 2700s
        labels:
          severity: warning
          job: edge-sweeper
        annotations:
          summary: Unattributed namespaces
          description: 'Nothing says whose an edge namespace is, so it is never removed. First run: edge-sweeper report --config FILE'
          runbook_url: '{{ $externalURL }}/alerts?search=EdgeSweeperUnattributedNamespaces'
          runbook: |-
            ## Unattributed namespaces

            The sweeper cannot tell which project an edge namespace belongs to: no label says so, or the labels of its contents disagree. It is never
            removed, even if its project is gone.

            ```sh
            edge-sweeper report --stack NAME                               # on AWS
            kubectl -n NAMESPACE exec deploy/NAME -- edge-sweeper report   # beside the hub
            # Run the commands below in the same way.
            ```

            `edge-sweeper explain NAMESPACE` shows its contents. If you know whose it is, label it on the hub with
            `meta.datumapis.com/upstream-cluster-name=cluster-PROJECT`, and the next sweep judges it. A wrong name gets it deleted.
