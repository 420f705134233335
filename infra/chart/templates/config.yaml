# A Secret, since the config may hold a webhook's URL.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "edge-sweeper.name" . }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "edge-sweeper.labels" . | nindent 4 }}
data:
  {{ include "edge-sweeper.name" . }}.yaml: {{ include "edge-sweeper.config" . | b64enc }}
