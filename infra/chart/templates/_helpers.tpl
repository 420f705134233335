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
{{- set (deepCopy .Values.config) "store" (.Values.store.s3 | default "/var/lib/edge-sweeper/store") | toYaml }}
{{- end }}

{{/* Not empty if a server is the pod's own cluster. */}}
{{- define "edge-sweeper.inCluster" -}}
{{- $config := .Values.config -}}
{{- range concat (list $config.hub $config.upstream) (values (($config.members | default dict).clusters | default dict)) -}}
{{- if (.).inCluster }}true{{ end -}}
{{- end -}}
{{- end }}
