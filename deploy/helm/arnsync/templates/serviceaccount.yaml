{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "arnsync.serviceAccount" . }}
  {{- include "arnsync.place" . | nindent 2 }}
  {{- with .Values.serviceAccount.roleArn }}
  annotations:
    eks.amazonaws.com/role-arn: {{ quote . }}
  {{- end }}
{{- end }}
