# docs/kubernetes.md goes through these, from an install to a first alert.

image:
  # Required. No image is published: build the Dockerfile, and push it.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Such as [{ name: registry }].
  pullSecrets: []

# report deletes nothing. apply removes what is due.
mode: report

# apply needs someone to tell of a wrong deletion: either notify in the config, or this. Set it if your Alertmanager
# routes the critical alerts to on-call. A wrong deletion then counts as paged once its metric has been shown.
alarmsRoutedElsewhere: false

# From the end of one full sweep to the start of the next.
resyncSeconds: 900

# Required. The sweeper's config (docs/configuration.md), without store.
config: {}

# A Secret whose keys become files beside the config, as in "hub: { kubeconfig: hub.yaml }".
credentialsSecret: ""

# More of the container's environment, such as what "notify: [{ urlFromEnv: NAME }]" reads.
env: []

# Holds the pause, the backups and the reports.
store:
  # s3://bucket/prefix, in place of the volume.
  s3: ""
  volume:
    # Without it the chart makes a claim, which outlives the release.
    existingClaim: ""
    size: 5Gi
    # Without it, the cluster must have a default StorageClass.
    storageClass: ""

serviceAccount:
  # Such as the role for S3.
  annotations: {}

listen:
  # "[::]" in an IPv6 cluster.
  host: 0.0.0.0
  port: 9464

# What the commands in alerts and notices start with, such as "kubectl --context prod".
kubectl: kubectl

# These two need the Prometheus Operator. Their labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where on-call can open your copy of docs/runbook.md. Without it, an alert links to its rule in Prometheus' API,
  # which has its part of the runbook.
  runbookUrl: ""
  # The keys and their defaults are in the runbook. dueAge is in seconds.
  thresholds: {}

# On-call's commands run in the same container, so leave room for a second sweep.
resources:
  requests: { cpu: 100m, memory: 512Mi }
  limits: { memory: 2Gi }

# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
