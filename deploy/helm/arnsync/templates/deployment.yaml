{{- $postgres := .Values.postgres.secretName }}
{{- $ca := .Values.privateCa.configMapName }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres) }}
{{- fail "several replicas cannot share SQLite: set postgres.secretName" }}
{{- end }}
{{- if and $postgres (not .Values.existingSecret) }}
{{- fail "with PostgreSQL there is no volume to keep the App's key: set existingSecret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "arnsync.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $postgres }}
    # Spelled out, because server-side apply cannot remove defaults when the type changes to Recreate.
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "arnsync.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "arnsync.selector" . | nindent 8 }}
      annotations:
        # Settings and the role are read at start, so a change has to replace the pods.
        checksum/settings: {{ list .Values.settings .Values.serviceAccount | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "arnsync.serviceAccount" . }}
      # IRSA and Pod Identity mount tokens of their own.
      automountServiceAccountToken: false
      # A Service's variables would start with ARNSYNC_, as the settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: arnsync
          image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [serve, --config, /etc/arnsync/server.yaml]
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          env:
            # Without a role of its own it must fail, not borrow the node's.
            - name: AWS_EC2_METADATA_DISABLED
              value: "true"
            {{- if $postgres }}
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ quote $postgres }}
                  key: {{ quote .Values.postgres.secretKey }}
            {{- end }}
            {{- if $ca }}
            - name: SSL_CERT_FILE
              value: /etc/arnsync-ca/ca.crt
            # The file alone would replace the image's public certificates, which AWS needs.
            - name: SSL_CERT_DIR
              value: /etc/ssl/certs
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: settings, mountPath: /etc/arnsync, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- if $ca }}
            - { name: private-ca, mountPath: /etc/arnsync-ca, readOnly: true }
            {{- end }}
      volumes:
        - name: settings
          configMap:
            name: {{ include "arnsync.name" . }}
        - name: data
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ include "arnsync.name" . }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if $ca }}
        - name: private-ca
          configMap:
            name: {{ quote $ca }}
            items:
              - { key: {{ quote .Values.privateCa.key }}, path: ca.crt }
        {{- end }}
      {{- if $postgres }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "arnsync.selector" . | nindent 14 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
