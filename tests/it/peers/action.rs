//! The scripts behind `action.yml`, with the variables that a runner would give them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::*;

/// Runs a script with `bin` first on its PATH.
fn script(project: &Project, name: &str, bin: &Path, variables: &[(&str, &str)]) -> Outcome {
    let mut command = Command::new(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("deploy/action")
            .join(name),
    );
    command
        .env_clear()
        .current_dir(project.root())
        .envs(
            project
                .command(&[])
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .env("PATH", format!("{}:/usr/bin:/bin", bin.display()))
        .envs(["INPUT_ENVIRONMENTS", "INPUT_BASE", "INPUT_VERSION"].map(|name| (name, "")))
        .envs(["INPUT_OFFLINE", "INPUT_FAIL_ON_WAITING"].map(|name| (name, "false")))
        .envs([
            ("INPUT_COMMAND", "sync"),
            ("INPUT_DIRECTORY", "."),
            ("INPUT_ASSUME_ROLE", "true"),
        ])
        .envs(variables.iter().copied());
    Outcome::of(&mut command)
}

/// In the place of arnsync: it prints its arguments and says that something is waiting.
fn stand_in(project: &Project) {
    project.write("bin/arnsync", "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit 3\n");
    std::fs::set_permissions(
        project.path("bin/arnsync"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
}

#[test]
#[ignore = "needs bash"]
fn check_annotates_through_the_real_binary() {
    let project = Project::new();
    project.write("environments/staging/a.yaml", "a: '' # arnsync: vcp main\n");
    let bin = Path::new(env!("CARGO_BIN_EXE_arnsync")).parent().unwrap();
    for more in [("INPUT_OFFLINE", "true"), ("INPUT_ASSUME_ROLE", "false")] {
        let inputs = [
            ("INPUT_COMMAND", "check"),
            ("INPUT_ENVIRONMENTS", "staging"),
            more,
        ];
        script(&project, "run", bin, &inputs)
            .exits(1)
            .says(&["::error file=environments/staging/a.yaml"]);
    }
}

#[test]
#[ignore = "needs bash"]
fn inputs_stay_text_and_waiting_is_a_warning() {
    let project = Project::new();
    stand_in(&project);
    let run = |inputs: &[(&str, &str)]| script(&project, "run", &project.path("bin"), inputs);
    run(&[("INPUT_ENVIRONMENTS", "a, *\n$b"), ("INPUT_DIRECTORY", "my repo")]).exits(0).says(&[
        "[sync][--directory=my repo][--environment=a][--environment=*][--environment=$b]::warning::",
    ]);
    run(&[("INPUT_FAIL_ON_WAITING", "true")]).exits(3);
    run(&[("INPUT_ASSUME_ROLE", "no")])
        .exits(1)
        .says(&["must be true or false"]);
    run(&[("INPUT_COMMAND", "render")])
        .exits(1)
        .says(&["must be sync, check or impact"]);
}

#[test]
#[ignore = "needs bash"]
fn impact_passes_its_plans_as_text_and_fails_only_on_what_needs_a_person() {
    let project = Project::new();
    stand_in(&project);
    let defaults = [
        ("INPUT_COMMAND", "impact"),
        ("INPUT_PLANS", "my plan.json\r\n\n  -x *.json\n"),
        ("INPUT_SERVER", ""),
        ("INPUT_SERVER_TOKEN", ""),
        ("INPUT_COMMENT", "true"),
        ("INPUT_COMMENT_KEY", "plan"),
        ("PULL_NUMBER", ""),
    ];
    let run = |bin: &Path, more: &[(&str, &str)]| {
        script(&project, "run", bin, &[&defaults, more].concat())
    };
    let fake = project.path("bin");
    run(&fake, &[("PULL_NUMBER", "7"), ("INPUT_SERVER", "http://127.0.0.1:9")]).exits(0).says(&[
        "[impact][--server=http://127.0.0.1:9][--format=github][--comment=7][--comment-key=plan][--][my plan.json][-x *.json]",
    ]);
    run(&fake, &[("INPUT_FAIL_ON_WAITING", "true")]).exits(3);
    run(&fake, &[("INPUT_PLANS", "\n")])
        .exits(1)
        .says(&["`plans` must name a file"]);

    let binary = PathBuf::from(arnsync().get_program());
    let group = r#"{"id": "sg-0a1b2c3d4e5f60718", "name": "pods"}"#;
    let change = format!(
        r#"{{"actions": ["delete", "create"], "before": {group}, "after": {{"name": "pods"}}}}"#
    );
    let entry = format!(
        r#"{{"address": "aws_security_group.a", "type": "aws_security_group", "change": {change}}}"#
    );
    project.write(
        "plan.json",
        format!(r#"{{"terraform_version": "1.11.5", "resource_changes": [{entry}]}}"#),
    );
    let inputs = [
        ("INPUT_PLANS", "plan.json"),
        ("GITHUB_STEP_SUMMARY", "summary.md"),
    ];
    for (marker, status, effect) in [
        (" # arnsync: securityGroup pods", 0, "| heals |"),
        ("", 1, "**breaks**"),
    ] {
        project.write(
            "environments/staging/a.yaml",
            format!("a: sg-0a1b2c3d4e5f60718{marker}\n"),
        );
        run(binary.parent().unwrap(), &inputs).exits(status);
        assert_has(&project.read("summary.md"), &[effect]);
    }
}
