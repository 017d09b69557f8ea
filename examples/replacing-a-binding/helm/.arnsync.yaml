region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
deployer: argocd
path: apps/*/values-{environment}.yaml
builds:
  - helm: charts/service
    releases: apps/*/values-{environment}.yaml
environments:
  staging: { account: "111111111111" }
