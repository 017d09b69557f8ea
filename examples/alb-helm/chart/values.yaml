image: nginxinc/nginx-unprivileged:1.28
replicas: 1

# arnsync writes these to each environment's aws.yaml.
targetGroup:
  arn: ""
  hash: ""
  vpcId: ""
loadBalancerSecurityGroup: ""
