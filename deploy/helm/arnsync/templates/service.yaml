apiVersion: v1
kind: Service
metadata:
  {{- include "arnsync.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "arnsync.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
