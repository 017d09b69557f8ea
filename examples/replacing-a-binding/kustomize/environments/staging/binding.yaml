apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web
spec:
  targetGroupARN: arn:aws:elasticloadbalancing:eu-central-1:111111111111:targetgroup/web/73e2d6bc24d8a067 # arnsync: targetGroup web
