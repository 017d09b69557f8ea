apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: {{ .Release.Name }}{{ $hash := .Values.targetGroupARN | sha256sum | trunc 7 }}{{ if not (has $hash ($.Values.keepNameFor | default (list $hash))) }}-h{{ $hash }}{{ end }}
spec:
  targetGroupARN: {{ .Values.targetGroupARN }}
  serviceRef:
    name: {{ .Release.Name }}
    port: 80
