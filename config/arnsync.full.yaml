# yaml-language-server: $schema=arnsync.schema.json
# Every key of .arnsync.yaml. Any but `environments` may also stand in an environment.
region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
accounts:
  shared: { account: "333333333333", role: "arn:aws:iam::{account}:role/arnsync" }

path:
  - environments/{environment}
  - charts/**/values-{environment}.yaml
include: ["**/*.gotmpl", "**/*.tera"]
exclude: ["**/vendor"]
render:
  - template: shared/ids.yaml.gotmpl
    output: environments/{environment}/ids.yaml
inputs: shared
sharedPaths: [argocd/appset.yaml]
pasted: watch
ignoreIds: ["arn:aws:iam::*:role/partner-*"]
vars: { team: platform }
header: true

builds:
  - helm: charts/service
    values: [charts/common.yaml]
    releases: charts/apps/*/values-{environment}.yaml
  - helm: charts/gateway
    name: gateway
    namespace: edge
  - kustomize: environments/{environment}
onReplace: rename
deployer: argocd
serviceController: load-balancer-controller
checks:
  lookup-waiting: error
  tgb-argo-replace-only: off

pullRequest:
  branch: arnsync/{environment}
  title: "Update AWS ids in {{ environment }}"
  commitMessage: "chore({{ environment }}): update {{ files | length }} files"
  labels: [auto]
  assignees: []
  draft: false
  signCommits: auto

environments:
  staging:
    account: "111111111111"
    pullRequest:
      autoMerge: { causes: [recreated], maxFiles: 10, method: squash }
  production:
    account: "222222222222"
    baseBranch: main
    pullRequest:
      reviewers: [acme/platform]
    hold:
      - files: environments/production/database
        reason: moving to the new load balancer
        until: 2027-03-01
