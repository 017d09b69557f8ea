region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
deployer: argocd
environments:
  production: { account: "222222222222" }
