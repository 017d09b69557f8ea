{{- define "arnsync.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name }}-{{ .Chart.Name }}
{{- end -}}
{{- end }}

{{- define "arnsync.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "arnsync.name" .) }}
{{- end }}

{{- define "arnsync.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "arnsync.place" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "arnsync.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "arnsync.metadata" -}}
name: {{ include "arnsync.name" . }}
{{ include "arnsync.place" . }}
{{- end }}
