apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  # A binding's ARN cannot change, so a new ARN needs a new name.
  name: {{ .Release.Name }}-{{ required "pass the environment's aws.yaml" .Values.targetGroup.hash }}
spec:
  targetGroupARN: {{ .Values.targetGroup.arn }}
  targetType: ip
  vpcID: {{ .Values.targetGroup.vpcId }}
  serviceRef:
    name: {{ .Release.Name }}
    port: http
  networking:
    ingress:
      - from:
          - securityGroup:
              groupID: {{ .Values.loadBalancerSecurityGroup }}
        ports:
          - protocol: TCP
            port: 8080
