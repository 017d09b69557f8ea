# A whole .arnsync.yaml. Each environment owns the folder environments/<its name>.
region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
environments:
  staging: { account: "111111111111" }
  production: { account: "222222222222" }
