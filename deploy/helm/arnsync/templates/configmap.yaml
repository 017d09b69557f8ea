{{- range list "listen" "dataDir" "database" }}
{{- if hasKey $.Values.settings . }}
{{- fail (printf "remove settings.%s: the chart sets listen and dataDir, and takes the database from postgres.secretName" .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "arnsync.metadata" . | nindent 2 }}
data:
  server.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
