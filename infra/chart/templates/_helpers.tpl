{{- define "edge-sweeper.name" -}}
{{- ternary .Release.Name (printf "%s-edge-sweeper" .Release.Name) (contains "edge-sweeper" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "edge-sweeper.selector" -}}
app.kubernetes.io/name: edge-sweeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "edge-sweeper.labels" -}}
{{ include "edge-sweeper.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* What leads from on-call's shell into the pod. */}}
{{- define "edge-sweeper.exec" -}}
{{ .Values.kubectl }} -n {{ .Release.Namespace }} exec deploy/{{ include "edge-sweeper.name" . }} --
{{- end }}

{{/* The store is below the volume's root, which may hold lost+found. */}}
{{- define "edge-sweeper.config" -}}
{{- if not .Values.config.hub }}
{{- fail "config.hub is missing. Put the sweeper's config under config: in your values." }}
{{- end }}
{{- if hasKey .Values.config "store" }}
{{- fail "config.store is the chart's to set. Remove it, and use store.s3 or store.volume." }}
{{- end }}
{{- if and .Values.store.s3 .Values.store.volume.existingClaim }}
{{- fail "store.s3 cannot be given with store.volume.existingClaim. Keep one of them." }}
{{- end }}
{{- if and (eq .Values.mode "apply") (not .Values.config.notify) (not .Values.alarmsRoutedElsewhere) }}
{{- fail "mode apply deletes, and nobody would hear of a wrong deletion. Add config.notify. If your Alertmanager routes the alerts to on-call, set alarmsRoutedElsewhere to true." }}
{{- end }}
{{- $config := deepCopy .Values.config }}
{{- range $config.conventions }}
{{- if kindIs "map" . }}
{{- include "edge-sweeper.restoreOn" (list .source .with) }}
{{- end }}
{{- end }}
{{- set $config "store" (.Values.store.s3 | default "/var/lib/edge-sweeper/store") | toYaml }}
{{- end }}

{{/* Helm reads an unquoted key "on" as the boolean true. This renames it back, in a mapping or a list of them. */}}
{{- define "edge-sweeper.restoreOn" -}}
{{- if kindIs "slice" . }}
{{- range . }}{{ include "edge-sweeper.restoreOn" . }}{{ end }}
{{- else if and (kindIs "map" .) (hasKey . "true") }}
{{- $_ := unset (set . "on" (get . "true")) "true" }}
{{- end }}
{{- end }}

{{/* A claim that names no class stays Pending for ever on a cluster that has no default one, as a new EKS cluster. */}}
{{- define "edge-sweeper.checkStorageClass" -}}
{{- if not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "edge-sweeper.name" .)) }}
{{- $classes := lookup "storage.k8s.io/v1" "StorageClass" "" "" }}
{{- $names := list }}
{{- $hasDefault := false }}
{{- range $classes.items }}
{{- $names = append $names .metadata.name }}
{{- $marks := .metadata.annotations | default dict }}
{{- if has "true" (list (get $marks "storageclass.kubernetes.io/is-default-class") (get $marks "storageclass.beta.kubernetes.io/is-default-class")) }}
{{- $hasDefault = true }}
{{- end }}
{{- end }}
{{- /* "helm template" asks no cluster, and gets an empty mapping. */}}
{{- if and $classes (not $hasDefault) }}
{{- fail (printf "The cluster has no default StorageClass, so the store's volume would stay Pending. Set store.volume.storageClass (the cluster has: %s), store.volume.existingClaim or store.s3." (join ", " $names | default "none")) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if a server is the pod's own cluster. */}}
{{- define "edge-sweeper.inCluster" -}}
{{- $config := .Values.config -}}
{{- range concat (list $config.hub $config.upstream) (values (($config.members | default dict).clusters | default dict)) -}}
{{- if (.).inCluster }}true{{ end -}}
{{- end -}}
{{- end }}
