{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "edge-sweeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) .Values.prometheusRule.labels (include "edge-sweeper.labels" . | fromYaml) | toYaml | nindent 4 }}
spec: {{- include "edge-sweeper.rules" . | nindent 2 }}
{{- end }}
