region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
deployer: argocd
render:
  - template: shared/aws.yaml.gotmpl
    output: environments/{environment}/aws.yaml
environments:
  staging: { account: "111111111111" }
  production: { account: "222222222222" }
