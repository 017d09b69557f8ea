name: arnsync
description: Keep the AWS ids in a GitOps repository true, without a server
branding:
  icon: refresh-cw
  color: orange

inputs:
  command:
    description: "`sync` opens and updates the pull requests; `check` annotates mistakes; `impact` shows what a Terraform plan does to the ids in git."
    default: sync
  environments:
    description: "Names, separated by spaces, commas or line breaks. Default: all."
    default: ""
  directory:
    description: Where the repository is checked out.
    default: .
  assume-role:
    description: "`false` uses the job's own AWS identity instead of each environment's role."
    default: "true"
  token:
    description: "For `sync`, it needs write access to contents and pull requests. For the comment of `impact`, to pull requests."
    default: ${{ github.token }}
  fail-on-waiting:
    description: "For `sync` and `impact`. `true` fails the step when a lookup has no match, or will have none; otherwise that is a warning."
    default: "false"
  base:
    description: "For `check`. The commit to compare with, which must have been fetched."
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  offline:
    description: "For `check`. `true` runs only the rules that need no AWS access."
    default: "false"
  plans:
    description: "For `impact`. The files that `terraform show -json` wrote, one on each line."
    default: ""
  server:
    description: "For `impact`. The arnsync server to ask. Default: search the checkout in `directory`."
    default: ""
  server-token:
    description: "For `impact`. The server's API token. Default: the job's OIDC token."
    default: ""
  comment:
    description: "For `impact`. `true` keeps one comment on the pull request current."
    default: "true"
  comment-key:
    description: "For `impact`. Tells this step's comment from those of other steps. Give each job of a matrix its own."
    default: ${{ github.job }}
  version:
    description: "The release to download, such as `v0.1.0`. Default: this action's ref, which is compiled if it is no release."
    default: ""
  release-token:
    description: "A token that may read the contents of this action's repository, if that is private. Default: the job's."
    default: ""
  release-server:
    description: "The GitHub that has this action's releases, such as `https://github.com`. Default: the job's."
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_RELEASE_TOKEN: ${{ inputs.release-token }}
        INPUT_RELEASE_SERVER: ${{ inputs.release-server }}
        JOB_TOKEN: ${{ github.token }}
    # Inputs travel as variables, so that none is ever read as shell code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/run"'
      env:
        GITHUB_TOKEN: ${{ inputs.command != 'check' && inputs.token || '' }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ENVIRONMENTS: ${{ inputs.environments }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_ASSUME_ROLE: ${{ inputs.assume-role }}
        INPUT_FAIL_ON_WAITING: ${{ inputs.fail-on-waiting }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_PLANS: ${{ inputs.plans }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SERVER_TOKEN: ${{ inputs.server-token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
