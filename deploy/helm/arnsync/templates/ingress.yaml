{{- $ingress := .Values.ingress }}
{{- if $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "arnsync.metadata" . | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "arnsync.name" . }}
                port:
                  name: http
{{- end }}
