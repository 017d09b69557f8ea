//! The rules whose stories need the sandbox's AWS, a template or a pull request.

use arnsync_sandbox::{Fault, Kind, Rules};
use serde_json::{Value, json};

use crate::harness::*;

const ACCOUNT: &str = "environments/staging/account.yaml";
const ISSUER: &str = "oidc.eks.eu-central-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF";

fn service_account(role: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n  namespace: shop\n  \
         annotations:\n    eks.amazonaws.com/role-arn: {role}\n"
    )
}

/// A statement that lets in the cluster's tokens whose subject passes this test.
fn trusting(operator: &str, subjects: Value) -> Value {
    json!({
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": format!("arn:aws:iam::{STAGING}:oidc-provider/{ISSUER}")},
        "Condition": {operator: {format!("{ISSUER}:sub"): subjects}},
    })
}

pub fn trusting_only(account: &str) -> Value {
    trusting(
        "StringEquals",
        json!(format!("system:serviceaccount:{account}")),
    )
}

pub fn policy(statements: &Value) -> String {
    format!(
        "{:#}",
        json!({"Version": "2012-10-17", "Statement": statements})
    )
}

/// `level rule: fix` for each finding.
fn findings(project: &Project) -> Vec<String> {
    let report = project.run(&["check", "--format", "json"]).json();
    let line = |found: &Value| {
        let [level, rule, fix] = ["level", "rule", "help"].map(|key| found[key].as_str().unwrap());
        format!("{level} {rule}: {fix}")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[track_caller]
fn assert_finds(project: &Project, pieces: &[&str], case: &str) {
    let found = findings(project);
    assert_eq!(
        found.len(),
        usize::from(!pieces.is_empty()),
        "{case}: {found:?}"
    );
    assert_has(&found.concat(), pieces);
}

#[test]
fn a_service_accounts_role_must_exist_and_trust_it() {
    const REFUSED: &str = "error role-trust-mismatch";
    let project = Project::new();
    let role = project.staging.create(Kind::IamRole, "web");
    project.write(ACCOUNT, service_account(&role.id()));
    let service = |name: &str| json!({"Effect": "Allow", "Action": ["sts:AssumeRole"], "Principal": {"Service": name}});
    let mut unconditional = trusting_only("");
    unconditional["Condition"] = json!({"StringEquals": {format!("{ISSUER}:aud"): "sts"}});
    unconditional["Action"] = json!(["sts:AssumeRole*"]);
    let any_in_shop = json!(["repo:a/b:*", "system:serviceaccount:shop:*"]);
    for (statements, expected) in [
        (trusting_only("shop:web"), &[][..]),
        (
            json!([trusting_only("tools:web"), trusting_only("shop:web")]),
            &[],
        ),
        (trusting("ForAnyValue:StringLike", any_in_shop.clone()), &[]),
        (unconditional, &[]),
        (
            trusting_only("tools:web"),
            &[REFUSED, "`system:serviceaccount:shop:web`"],
        ),
        (
            trusting("StringLike", json!("system:serviceaccount:*:api")),
            &[REFUSED],
        ),
        (
            trusting("StringEquals", any_in_shop),
            &[REFUSED, "only under `StringLike`"],
        ),
        (service("ec2.amazonaws.com"), &[REFUSED]),
        (
            service("pods.eks.amazonaws.com"),
            &["warning role-trust", "Pod Identity"],
        ),
    ] {
        role.trust_policy(&policy(&statements));
        assert_finds(&project, expected, &statements.to_string());
    }
    role.delete();
    assert_finds(&project, &["error id-dead"], "deleted");
}

#[test]
fn kustomize_decides_what_a_service_account_is_called() {
    let project = Project::new();
    let role = project.staging.create(Kind::IamRole, "web");
    role.trust_policy(&policy(&trusting_only("tools:web")));
    let account = service_account(&role.id());
    project.write("environments/staging/base/account.yaml", &account);
    let base = "environments/staging/base/kustomization.yaml";
    project.write(base, "resources: [account.yaml]");
    for (setting, expected) in [
        ("namespace: tools", &[][..]),
        ("namePrefix: old-", &[]),
        (
            "namespace: jobs",
            &["error role-trust-mismatch", ":jobs:web`"],
        ),
    ] {
        let overlay = format!("resources: [base]\n{setting}");
        project.write("environments/staging/kustomization.yaml", overlay);
        assert_finds(&project, expected, setting);
    }

    project.write(
        "environments/staging/kustomization.yaml",
        "resources: [base]",
    );
    let anywhere = account.replace("  namespace: shop\n", "");
    project.write("environments/staging/base/account.yaml", &anywhere);
    assert_finds(&project, &[], "no namespace");
    role.trust_policy(&policy(&trusting_only("tools:api")));
    assert_finds(&project, &["error role-trust-mismatch"], "another name");
}

#[test]
fn an_inventory_holds_no_more_of_a_trust_policy_than_its_subjects() {
    let project = Project::new();
    let mut statement = trusting_only("tools:web");
    statement["Condition"]["StringEquals"]["sts:ExternalId"] = json!("partners-secret");
    let role = project.staging.create(Kind::IamRole, "web");
    role.trust_policy(&policy(&statement));
    project.write(ACCOUNT, service_account(&role.id()));
    let inventory = project.run(&["inventory"]).exits(0).stdout;
    assert!(!inventory.contains("partners-secret"), "{inventory}");
    project.write("inventory.json", inventory);
    project
        .run(&["check", "--inventory", "inventory.json"])
        .exits(1)
        .says(&["does not trust it, only `system:serviceaccount:tools:web`"]);
}

#[test]
fn a_repair_does_not_wait_for_iam() {
    let stage = Stage::new("");
    let role = stage.staging.create(Kind::IamRole, "web");
    let file = (ACCOUNT, service_account(&role.id()));
    stage.repo.commit("main", "Add an account", [file]);
    stage.sandbox.fail("ListRoles", Fault::Status(500));
    stage.sync(&[]);
    assert!(stage.is_current(BRANCH));
}

#[test]
fn a_repair_of_a_storage_class_does_not_merge_by_itself() {
    const CLASS: &str = "environments/staging/class.yaml";
    let world = World::in_sync("deployer: flux\npullRequest: {autoMerge: {}}\n");
    world
        .repo
        .configure(|settings| settings.allow_auto_merge = true);
    let subnet = world.staging.subnet("lustre");
    let class = format!(
        "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {{name: scratch}}\n\
         provisioner: fsx.csi.aws.com\nparameters:\n  subnetId: {} # arnsync: subnet lustre\n",
        subnet.id()
    );
    world.push([(CLASS, class.clone())]);
    let guarded = Rules {
        required_approval: true,
        ..Rules::default()
    };
    world.repo.protect("main", guarded);

    subnet.recreate();
    world.refresh();
    let pull = world.pull();
    assert_has(
        &pull.body,
        &["`parameters.subnetId` changes", "fluxcd.io/force"],
    );
    assert!(pull.auto_merge.is_none());

    // With the remedy in place, the same repair deploys.
    world.repo.protect("main", Rules::default());
    let forced = "scratch, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}";
    world.push([(CLASS, class.replace("scratch", forced))]);
    world.refresh();
    assert_has(&world.repo.file("main", CLASS).unwrap(), &[&subnet.id()]);

    world
        .repo
        .configure(|settings| settings.allow_auto_merge = false);
    subnet.recreate();
    world.refresh();
    assert_has(
        &world.pull().body,
        &[
            "### On sync",
            "StorageClass `scratch` is deleted and created again",
        ],
    );
}

#[test]
fn a_repair_of_a_storage_class_in_a_patch_does_not_merge_by_itself() {
    const PATCH: &str = "environments/staging/class-patch.yaml";
    let world = World::in_sync("deployer: flux\npullRequest: {autoMerge: {}}\n");
    world
        .repo
        .configure(|settings| settings.allow_auto_merge = true);
    let subnet = world.staging.subnet("lustre");
    let patch = format!(
        "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {{name: scratch}}\n\
         parameters:\n  subnetId: {} # arnsync: subnet lustre\n",
        subnet.id()
    );
    world.push([(PATCH, patch.clone())]);

    subnet.recreate();
    world.refresh();
    assert_eq!(world.repo.file("main", PATCH).unwrap(), patch);
    assert_has(
        &world.pull().body,
        &["### On sync", "warning[storage-immutable-change]"],
    );
}

#[test]
fn a_further_accounts_target_group_is_accepted_only_from_a_lookup() {
    const VALUES: &str = "environments/staging/values.yaml";
    let project = Project::new();
    project.configure(&format!(
        "  production: {{account: '{PRODUCTION}'}}\naccounts: {{live: {{account: '{PRODUCTION}'}}}}\n"
    ));
    let web = project.production.target_group("web").id();
    let api = project.production.target_group("api").id();
    let shared_role = project.production.create(Kind::IamRole, "shared").id();
    let marked =
        format!("web: {web} # arnsync: targetGroup web account=live\nrole: {shared_role}\n");
    project.write(VALUES, &marked);
    assert_finds(&project, &[], "looked up");
    project.run(&["check", "--offline"]).exits(0);

    project.write(VALUES, format!("{marked}api: {api}\n"));
    assert_finds(
        &project,
        &["error id-wrong-environment"],
        "pasted beside a lookup",
    );
    project.write(VALUES, format!("web: {web}\n"));
    project
        .run(&["check", "--offline"])
        .exits(1)
        .says(&["[id-wrong-environment]"]);

    let link =
        format!("version: 1\nlinks:\n  - lookup: targetGroup web account=live\n    id: {web}\n");
    project.write(".arnsync/staging.yaml", link);
    assert_finds(&project, &[], "linked");
    project.run(&["check", "--offline"]).exits(0);
}

#[test]
fn an_account_in_a_datasource_keeps_its_digits() {
    let project = Project::new();
    let sources = "datasources:\n  accounts: {url: accounts.yaml}\n";
    project.write(".gomplate.yaml", sources);
    project.write(
        "accounts.yaml",
        "[012345670123, 098765432109, 123456789012, 0644]",
    );
    let template = r#"all: {{ range ds "accounts" }}/{{ . }}{{ end }}"#;
    project.write("environments/staging/v.yaml.gotmpl", template);
    project.run(&["render"]).exits(0);
    assert_eq!(
        project.output("environments/staging/v.yaml").trim(),
        "all: /012345670123/098765432109/123456789012/420"
    );
}
