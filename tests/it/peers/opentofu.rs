//! What `impact` predicts from a real plan is what `plan` finds after the apply.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::programs::Moto;
use crate::harness::*;
use crate::impact::record_request;

/// OpenTofu on a copy of a configuration, with moto as its AWS.
struct Tofu {
    folder: TempDir,
    endpoint: String,
}

impl Tofu {
    fn init(source: &Path, moto: &Moto) -> Self {
        let tofu = Self {
            folder: TempDir::new().unwrap(),
            endpoint: moto.url.clone(),
        };
        let files = WalkDir::new(source).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let copy = tofu
                .path("")
                .join(file.path().strip_prefix(source).unwrap());
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::copy(file.path(), copy).unwrap();
        }
        // With an override, OpenTofu does not hash the provider's 1.3 GB before every command.
        let overrides = format!(
            "dev_overrides {{ \"hashicorp/aws\" = {:?} }}",
            provider_folder()
        );
        let settings = format!("provider_installation {{\n  {overrides}\n}}\n");
        std::fs::write(tofu.path("tofurc"), settings).unwrap();
        tofu.run(&["get"]);
        tofu
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Outcome {
        let mut command = Command::new("tofu");
        command
            .env_clear()
            .current_dir(self.path(""))
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.path(""))
            .env("TF_CLI_CONFIG_FILE", self.path("tofurc"))
            .envs([
                ("TF_INPUT", "0"),
                ("TF_CLI_ARGS", "-no-color"),
                // moto is not safe for calls that overlap.
                ("TF_CLI_ARGS_apply", "-parallelism=1"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("AWS_ACCESS_KEY_ID", "dummy"),
                ("AWS_SECRET_ACCESS_KEY", "dummy"),
                ("AWS_ENDPOINT_URL", &self.endpoint),
            ]);
        Outcome::of(command.args(arguments)).exits(0)
    }

    /// Saves a plan as `tfplan`, and writes its JSON into the project.
    fn plan(&self, project: &Project, variables: &[&str]) {
        self.run(&[&["plan", "-out=tfplan"], variables].concat());
        project.write("plan.json", self.run(&["show", "-json", "tfplan"]).stdout);
    }
}

/// The folder that holds the AWS provider's program.
fn provider_folder() -> PathBuf {
    let peers = PathBuf::from(std::env::var_os("ARNSYNC_PEERS").expect("ARNSYNC_PEERS is set"));
    let entries = WalkDir::new(peers.join("provider/plugins")).into_iter();
    let program = entries.map(Result::unwrap).find(|entry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with("terraform-provider-aws")
    });
    program.unwrap().path().parent().unwrap().to_owned()
}

/// The effect that `impact` predicts for each file.
fn predicted(project: &Project) -> BTreeMap<String, String> {
    let report = project
        .run(&["impact", "plan.json", "--format=json"])
        .json();
    let rows = report["impacts"].as_array().unwrap().iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    rows.map(|row| (text(&row["file"]), text(&row["effect"])))
        .collect()
}

/// What `plan` finds for each file that is not simply current, in the words of `impact`.
fn observed(project: &Project) -> BTreeMap<String, String> {
    let report = project.run(&["plan", "--format=json"]).json();
    let mut effects = BTreeMap::new();
    for environment in report["environments"].as_array().unwrap() {
        assert_eq!(environment["error"], Value::Null);
        let ids = environment["ids"].as_array().unwrap().iter();
        for id in ids.filter(|id| id["state"] != "live") {
            effects.insert(id["file"].as_str().unwrap().to_owned(), "breaks".to_owned());
        }
        for file in environment["files"].as_array().unwrap() {
            let effect = match file["state"].as_str().unwrap() {
                "changed" => "heals",
                "waiting" => "waits",
                "failed" => "breaks",
                _ => continue,
            };
            effects.insert(file["path"].as_str().unwrap().to_owned(), effect.to_owned());
        }
    }
    effects
}

#[test]
#[ignore = "needs OpenTofu, its AWS provider and moto"]
fn every_predicted_effect_is_what_happens_after_the_apply() {
    let moto = Moto::start();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/peers/impact");
    let tofu = Tofu::init(&source, &moto);
    tofu.run(&["apply", "-auto-approve"]);
    let ids = tofu.run(&["output", "-json", "ids"]).json();
    let id = |name: &str| ids[name].as_str().unwrap().to_owned();

    let mut project = Project::new();
    project.endpoint = Some(moto.url.clone());
    project.configure(&format!("{AND_PRODUCTION}pasted: repair\n"));
    let marker = |lookup: &str| format!("a: '' # arnsync: {lookup}\n");
    let pasted = |name: &str| format!("a: {}\n", id(name));
    let by_name = format!("targetGroup {}", id("byname").split('/').nth(1).unwrap());
    let cases = [
        ("staging/by-name.yaml", marker(&by_name), Some("waits")),
        (
            "staging/by-prefix.yaml",
            marker("targetGroup prefix=bypre"),
            Some("heals"),
        ),
        (
            "staging/deleted.yaml",
            marker("targetGroup counted-1"),
            Some("waits"),
        ),
        (
            "staging/tie.yaml",
            marker("targetGroup tag:Service=counted-0"),
            Some("breaks"),
        ),
        (
            "staging/untouched.yaml",
            marker("targetGroup counted-0"),
            None,
        ),
        ("staging/web.yaml", marker("targetGroup web"), Some("heals")),
        (
            "staging/port.yaml",
            marker("targetGroup web field=port"),
            Some("heals"),
        ),
        (
            "staging/west.yaml",
            marker("targetGroup web region=us-west-2"),
            None,
        ),
        (
            "production/web.yaml",
            marker("targetGroup web"),
            Some("waits"),
        ),
        (
            "staging/group.yaml",
            marker("securityGroup pods vpc=main"),
            Some("heals"),
        ),
        (
            "staging/parameter.yaml",
            marker("parameter /web/arn"),
            Some("heals"),
        ),
        (
            "staging/cidr.yaml",
            marker("subnet private field=cidr"),
            Some("heals"),
        ),
        (
            "staging/zone.yaml",
            marker("subnet private field=zone"),
            Some("survives"),
        ),
        (
            "staging/address.yaml",
            marker("elasticIp public field=address"),
            Some("heals"),
        ),
        (
            "staging/unknown-tags.yaml",
            marker("targetGroup tag:Service=labelled"),
            Some("heals"),
        ),
        ("staging/role.yaml", marker("iamRole shop"), Some("waits")),
        (
            "staging/image.yaml",
            marker("ecrRepository shop/images"),
            Some("survives"),
        ),
        ("staging/pasted-web.yaml", pasted("web"), Some("heals")),
        (
            "staging/pasted-generated.yaml",
            pasted("byname"),
            Some("breaks"),
        ),
        ("staging/pasted-group.yaml", pasted("pods"), Some("breaks")),
        ("staging/pasted-role.yaml", pasted("role"), Some("breaks")),
        (
            "staging/pasted-repository.yaml",
            pasted("repository"),
            Some("survives"),
        ),
    ];
    let mut expected = BTreeMap::new();
    for (file, text, effect) in cases {
        let file = format!("environments/{file}");
        project.write(&file, text);
        expected.extend(effect.map(|effect| (file, effect.to_owned())));
    }
    project.run(&["render"]).exits(0);

    tofu.plan(&project, &["-var=next=true"]);
    assert_eq!(predicted(&project), expected);

    assert_has(
        &project.read("plan.json"),
        &[
            "hunter2-variable-in-a-tag",
            "hunter2-9090",
            "hunter2-variable-8080",
        ],
    );
    let (outcome, request) = record_request(project.command(&["impact", "plan.json"]));
    let mut seen = outcome.text() + &request;
    for format in [
        "--format=text",
        "--format=json",
        "--format=markdown",
        "--format=github",
    ] {
        seen += &project
            .run(&["impact", "plan.json", format])
            .exits(1)
            .text();
    }
    assert!(
        seen.contains(&id("web")) && !seen.contains("hunter2"),
        "{seen}"
    );
    for (file, cause) in [
        ("tfplan", "binary format"),
        ("terraform.tfstate", "a Terraform state"),
    ] {
        project
            .run(&["impact", tofu.path(file).to_str().unwrap()])
            .exits(1)
            .says(&[cause]);
    }

    tofu.run(&["apply", "tfplan"]);
    expected.retain(|_, effect| effect != "survives");
    assert_eq!(observed(&project), expected);
}

#[test]
#[ignore = "needs OpenTofu, its AWS provider and moto"]
fn the_example_keeps_the_live_target_group_bound_through_a_switch() {
    const BINDINGS: &str = "environments/production/bindings.yaml";
    let mut moto = Moto::start();
    moto.account = PRODUCTION;
    let vpc = moto
        .query("ec2", "CreateVpc&CidrBlock=10.1.0.0/16")
        .get("vpcId");
    moto.query(
        "ec2",
        &format!("CreateTags&ResourceId.1={vpc}&Tag.1.Key=Name&Tag.1.Value=main"),
    );
    let subnet = moto.query(
        "ec2",
        &format!("CreateSubnet&VpcId={vpc}&CidrBlock=10.1.0.0/24"),
    );
    let create = format!(
        "CreateLoadBalancer&Name=public&Subnets.member.1={}",
        subnet.get("subnetId")
    );
    moto.query("elasticloadbalancing", &create);

    let mut project = crate::examples::copy("target-group-switch");
    project.endpoint = Some(moto.url.clone());
    project.write(
        "terraform/test_override.tf",
        format!(
            "provider \"aws\" {{\n  assume_role {{ role_arn = \"{}\" }}\n}}\n",
            role(PRODUCTION)
        ),
    );
    project.write(
        "terraform/test.tf",
        "output \"live\" { value = aws_lb_target_group.checkout[var.live].arn }\n",
    );
    let tofu = Tofu::init(&project.path("terraform"), &moto);
    tofu.run(&["apply", "-auto-approve"]);
    project.run(&["render"]).exits(0);

    let blue = r#"blue={port=8080,protocol_version="HTTP1"}"#;
    let green = r#"green={port=9090,protocol_version="HTTP1"}"#;
    for (groups, live, status, bindings) in [
        (format!("{blue},{green}"), "blue", 2, 2),
        (format!("{blue},{green}"), "green", 0, 2),
        (green.to_owned(), "green", 2, 1),
    ] {
        tofu.plan(
            &project,
            &[
                &format!("-var=groups={{{groups}}}"),
                &format!("-var=live={live}"),
            ],
        );
        project.run(&["impact", "plan.json"]).exits(status);
        tofu.run(&["apply", "tfplan"]);
        // The pods are in the live group before any pull request is merged.
        assert_has(
            &project.read(BINDINGS),
            &[&tofu.run(&["output", "-raw", "live"]).stdout],
        );
        project.run(&["plan"]).exits(status);
        project.run(&["render"]).exits(0);
        assert_eq!(
            project
                .read(BINDINGS)
                .matches("kind: TargetGroupBinding")
                .count(),
            bindings
        );
    }
}
