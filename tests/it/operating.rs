//! `doctor`, `iam-policy`, and the files in `config/` and `docs/` that must agree with the program.

use std::path::Path;

use serde_json::json;

use crate::harness::*;

fn shipped(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file))
        .unwrap_or_else(|error| panic!("{file}: {error}"))
}

#[test]
fn doctor_passes_a_good_set_up_and_writes_nothing() {
    let stage = Stage::new("");
    stage.run(&["doctor"]).exits(0).says(&[
        "private key",
        "grant 1",
        "acme/gitops staging, role: it reaches account 111111111111",
        "0 failed",
    ]);
    assert!(stage.sandbox.calls().writes().is_empty());
    stage.serve().run(&["doctor"]).exits(0);
}

#[test]
fn doctor_names_each_fault_and_its_fix() {
    type Sabotage = fn(Stage) -> Stage;
    fn after(stage: Stage, change: impl FnOnce(&Stage)) -> Stage {
        change(&stage);
        stage
    }
    let faults: [(Sabotage, &str); 10] = [
        (
            |stage| {
                let key = stage.sandbox.github.wrong_private_key();
                stage.set("ARNSYNC_GITHUB_PRIVATE_KEY", key)
            },
            "check `github.appId`, the key",
        ),
        (
            |stage| after(stage, |stage| stage.sandbox.github.uninstall("acme")),
            "installed nowhere; install it at http",
        ),
        (
            |stage| after(stage, |stage| stage.sandbox.github.suspend("acme")),
            "unsuspend it",
        ),
        (
            |stage| {
                after(stage, |stage| {
                    stage
                        .sandbox
                        .github
                        .configure(|app| drop(app.permissions.remove("checks")))
                })
            },
            "lacks write access to `checks`",
        ),
        (
            |stage| stage.set("ARNSYNC_DATA_DIR", "/dev/null/data"),
            "set `dataDir`",
        ),
        (
            |stage| {
                stage.set(
                    "ARNSYNC_GRANTS",
                    "[{repositories: [acme/*], roles: ['*'], ownerId: 1}]",
                )
            },
            "correct `ownerId`",
        ),
        (
            |stage| stage.set("ARNSYNC_GRANTS", "[{repositories: [acme/*], roles: [x]}]"),
            "list it under `roles`",
        ),
        (
            |stage| {
                after(stage, |stage| {
                    drop(stage.repo.commit("main", "Slip", [config("hedaer: 1\n")]))
                })
            },
            "did you mean `header`?",
        ),
        (
            |stage| {
                after(stage, |stage| {
                    drop(stage.sandbox.aws.role(&role(STAGING)).external_id("one"))
                })
            },
            "trust policy",
        ),
        (
            |stage| {
                after(stage, |stage| {
                    drop(
                        stage
                            .sandbox
                            .aws
                            .role(&role(STAGING))
                            .deny("DescribeTargetGroups"),
                    )
                })
            },
            "arnsync iam-policy",
        ),
    ];
    for (sabotage, fix) in faults {
        sabotage(Stage::new(""))
            .run(&["doctor"])
            .exits(1)
            .says(&[fix]);
    }
}

#[test]
fn doctor_fails_an_environment_that_no_repository_has() {
    let stage = Stage::new("");
    stage.run(&["doctor", "-e", "staging"]).exits(0);
    stage
        .run(&["doctor", "-e", "staging", "-e", "stagin"])
        .exits(1)
        .says(&[
            "has an environment `stagin`; did you mean `staging`?",
            "1 failed",
        ]);
}

#[test]
fn doctor_without_a_server_checks_the_checkout() {
    let project = Project::new();
    project.write(WEB_TEMPLATE, template("web"));
    let checks = project.run(&["doctor", "--format", "json"]).exits(0).json()["checks"].take();
    assert_eq!(
        checks
            .as_array()
            .unwrap()
            .iter()
            .map(|check| check["result"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["ok", "ok", "ok", "warning"]
    );
}

#[test]
fn the_policy_holds_what_the_lookups_need_and_no_more() {
    let project = Project::new();
    project.write(WEB_TEMPLATE, "a: {{ targetGroup \"web\" \"vpc=main\" }}\nb: {{ parameter \"/public/a:3\" }}\nc: {{ subnet (targetGroup \"web\" \"field=name\") }}\n");
    let policies = project
        .run(&[
            "iam-policy",
            "--format",
            "json",
            "--server-role",
            &role(PRODUCTION),
            "--external-id",
            "one",
        ])
        .exits(0)
        .json();
    let [lookups, parameters] = [0, 1].map(|at| &policies["readPolicy"]["Statement"][at]);
    assert_eq!(
        lookups["Action"],
        json!([
            "ec2:DescribeSubnets",
            "ec2:DescribeVpcs",
            "elasticloadbalancing:DescribeTargetGroups"
        ])
    );
    assert_eq!(
        parameters["Resource"],
        json!(["arn:aws:ssm:eu-central-1:111111111111:parameter/public/a"])
    );
    let trust = &policies["trustPolicy"]["Statement"][0];
    assert_eq!(
        (
            &trust["Principal"]["AWS"],
            &trust["Condition"]["StringEquals"]["sts:ExternalId"]
        ),
        (&json!(role(PRODUCTION)), &json!("one"))
    );
    assert!(project.sandbox.calls().is_empty());
}

#[test]
fn the_example_configurations_load() {
    let project = Project::new();
    for example in ["config/arnsync.minimal.yaml", "config/arnsync.full.yaml"] {
        project.write(".arnsync.yaml", shipped(example));
        project.write("shared/ids.yaml.gotmpl", "a: 1\n");
        project.run(&["check", "--offline"]).exits(0);
    }
    let stage = Stage::new("");
    std::fs::write(
        stage.data.path().join("server.yaml"),
        shipped("config/server.yaml").replace('\n', "\r\n"),
    )
    .unwrap();
    stage.run(&["doctor", "--config", "server.yaml"]).exits(0);
}

#[test]
fn the_shipped_schemas_are_the_programs() {
    for (of, file) in [
        ("repository", "config/arnsync.schema.json"),
        ("server", "config/server.schema.json"),
        ("openapi", "config/openapi.json"),
    ] {
        assert!(
            Outcome::of(arnsync().args(["schema", of])).exits(0).stdout == shipped(file),
            "run `cargo run -- schema {of} > {file}`"
        );
    }
}

#[test]
fn every_command_flag_and_setting_is_documented() {
    let help = |arguments: &[&str]| {
        Outcome::of(arnsync().args(arguments).arg("--help"))
            .exits(0)
            .stdout
    };
    let commands = shipped("docs/commands.md");
    let overview = help(&[]);
    let listed = overview
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with("   "));
    for command in listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
    {
        assert_has(&commands, &[&format!("`{command}")]);
        let text = help(&[command]);
        let flags = text
            .split(|c: char| !c.is_ascii_lowercase() && c != '-')
            .filter(|word| word.starts_with("--") && *word != "--help");
        flags.for_each(|flag| {
            assert!(
                commands.contains(flag),
                "docs/commands.md lacks {command} {flag}"
            )
        });
    }

    for (schema, page) in [
        ("config/arnsync.schema.json", "docs/configuration.md"),
        ("config/server.schema.json", "docs/server.md"),
    ] {
        let schema: serde_json::Value = serde_json::from_str(&shipped(schema)).unwrap();
        let text = shipped(page);
        let objects = schema["definitions"]
            .as_object()
            .unwrap()
            .values()
            .chain([&schema]);
        for key in objects
            .filter_map(|object| object["properties"].as_object())
            .flat_map(|properties| properties.keys())
        {
            assert!(text.contains(key), "{page} lacks {key}");
        }
    }
}
