#!/usr/bin/env bash
# Runs both PrivateLink examples with OpenTofu against moto, on a temporary copy. See README.md.
set -euo pipefail

for program in arnsync tofu moto_server python3 curl; do
  command -v "$program" >/dev/null || { echo "error: $program is not on PATH" >&2; exit 1; }
done

work=$(mktemp -d)
trap 'kill "${moto:-}" 2>/dev/null; rm -rf "$work"' EXIT
cp -R "$(dirname "$0")"/{privatelink-terraform,privatelink-kubernetes,stand-ins} "$work"
cd "$work"

# No setting of the caller's may lead to a real account.
unset "${!AWS_@}" "${!TF_@}"
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_EC2_METADATA_DISABLED=true
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null

export TF_CLI_CONFIG_FILE=$work/tofurc TF_PLUGIN_CACHE_DIR=$work/plugins
mkdir plugins
touch tofurc
if [ -n "${PROVIDER_MIRROR:-}" ]; then
  printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$PROVIDER_MIRROR" >tofurc
fi

step() { printf '\n== %s\n' "$*"; }

fail() { echo "error: $*" >&2; exit 1; }

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; fail "$* failed"; }; }

# apply FOLDER [OPTION…]
apply() {
  [ -d "$1/.terraform" ] || quietly tofu -chdir="$1" init -input=false
  quietly tofu -chdir="$1" apply -input=false -auto-approve -no-color "${@:2}"
  grep '^Apply complete' "$work/log"
}

# expect STATUS ARGUMENT…
expect() {
  local status=0
  arnsync "${@:2}" || status=$?
  [ "$status" = "$1" ] || fail "arnsync ${*:2} ended with $status, not $1"
}

# holds FILE FOLDER OUTPUT: the file has the value that OpenTofu knows.
holds() {
  local value
  value=$(tofu -chdir="$2" output -raw "$3")
  { [ -n "$value" ] && grep -F "$value" "$1"; } || fail "$1 does not hold the $3 of $2"
}

step "An empty account, with a VPC for the provider and one for the consumer"
MOTO_ACCOUNT_ID=222222222222 moto_server --host 127.0.0.1 --port "$port" >moto.log 2>&1 &
moto=$!
curl --silent --fail --output /dev/null --retry 60 --retry-delay 1 --retry-connrefused "$AWS_ENDPOINT_URL/moto-api/"
apply stand-ins

example=privatelink-terraform
files=$work/$example/environments/production
step "$example: before Terraform has run, the templates wait"
expect 3 render -C $example
step "$example: Terraform makes the NLB and the endpoint service, and arnsync writes their ids"
apply $example/terraform/provider
expect 0 render -C $example
holds "$files/binding.yaml" $example/terraform/provider target_group_arn
holds "$files/consumer.tfvars" $example/terraform/provider service_name
step "$example: the consumer connects by that name"
apply $example/terraform/consumer -var-file="$files/consumer.tfvars"
step "$example: Terraform recreates the target group, and the binding follows"
apply $example/terraform/provider -replace=aws_lb_target_group.postgres
expect 2 plan -C $example
expect 0 render -C $example
holds "$files/binding.yaml" $example/terraform/provider target_group_arn

example=privatelink-kubernetes
tfvars=$work/$example/environments/production/endpoint-service.tfvars
step "$example: before the controller has made the NLB, the marker waits"
expect 3 render -C $example
step "$example: the NLB appears, and arnsync finds it by its tags"
apply stand-ins -var service_applied=true
expect 0 render -C $example
holds "$tfvars" stand-ins nlb_arn
step "$example: Terraform puts the endpoint service in front of it"
apply $example/terraform -var-file="$tfvars"
tofu -chdir=$example/terraform output service_name

step "Both examples ran"
