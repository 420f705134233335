# It has no roles. "edge-sweeper rbac" prints those that a config needs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "edge-sweeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "edge-sweeper.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
