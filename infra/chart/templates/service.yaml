apiVersion: v1
kind: Service
metadata:
  name: {{ include "edge-sweeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "edge-sweeper.labels" . | nindent 4 }}
spec:
  # The pod is unready while sweeps fail, which is when its metrics matter most.
  publishNotReadyAddresses: true
  selector: {{- include "edge-sweeper.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ int .Values.listen.port }}, targetPort: metrics }
