region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
serviceController: load-balancer-controller
environments:
  production: { account: "222222222222" }
