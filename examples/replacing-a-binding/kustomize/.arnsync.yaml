region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
deployer: argocd
onReplace: rename
builds:
  - kustomize: environments/{environment}
environments:
  staging: { account: "111111111111" }
