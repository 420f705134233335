{{- $name := include "edge-sweeper.name" . }}
{{- $config := include "edge-sweeper.config" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "edge-sweeper.labels" . | nindent 4 }}
spec:
  # There is no replicas, so that an upgrade does not start a sweeper that on-call scaled to 0.
  # The old pod ends first: it holds the volume, and may be in another mode.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "edge-sweeper.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "edge-sweeper.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (sha256sum $config)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ not (empty (include "edge-sweeper.inCluster" .)) }}
      # Its own Service would set variables that start with EDGE_SWEEPER_.
      enableServiceLinks: false
      # For requests to wind down, the report, and the last notice.
      terminationGracePeriodSeconds: 60
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      containers:
        - name: edge-sweeper
          image: "{{ required "image.repository is missing. Build the Dockerfile, push it, and name it here." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - watch
            - --listen={{ .Values.listen.host }}:{{ int .Values.listen.port }}
            - --resync={{ int .Values.resyncSeconds }}s
            {{- if eq .Values.mode "apply" }}
            - --apply
            {{- end }}
            {{- if .Values.alarmsRoutedElsewhere }}
            - --alarms-routed-elsewhere
            {{- end }}
          env:
            - name: EDGE_SWEEPER_CONFIG
              value: /etc/edge-sweeper/{{ $name }}.yaml
            - name: EDGE_SWEEPER_EXEC
              value: {{ include "edge-sweeper.exec" . | quote }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: {{ int .Values.listen.port }} }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 10
          # Judging a large hub keeps the process busy for seconds on end.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: config, mountPath: /etc/edge-sweeper, readOnly: true }
            {{- if not .Values.store.s3 }}
            - { name: store, mountPath: /var/lib/edge-sweeper }
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              {{- with .Values.credentialsSecret }}
              - secret: { name: {{ quote . }} }
              {{- end }}
              - secret: { name: {{ $name }}-config }
        {{- if not .Values.store.s3 }}
        - name: store
          persistentVolumeClaim:
            claimName: {{ .Values.store.volume.existingClaim | default $name | quote }}
        {{- end }}
