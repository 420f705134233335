{{- if not (or .Values.store.s3 .Values.store.volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "edge-sweeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "edge-sweeper.labels" . | nindent 4 }}
  annotations:
    # Deleting it would lift the pause and lose the backups.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- else }}
  {{- include "edge-sweeper.checkStorageClass" . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.store.volume.size | quote }}
{{- end }}
