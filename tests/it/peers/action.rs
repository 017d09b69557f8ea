//! The scripts behind `action.yml`, with the variables that a runner would give them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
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
        .says(&["must be sync or check"]);
}

#[test]
#[ignore = "needs bash, curl, shasum and tar"]
fn a_release_is_installed_only_if_its_checksum_fits() {
    let project = Project::new();
    stand_in(&project);
    let publish = "mkdir -p $0 && cd $0 && tar -czf arnsync-$(uname -s)-$(uname -m).tar.gz -C $1 arnsync \
                   && shasum -a 256 *.gz > SHA256SUMS";
    let release = project.path("acme/arnsync/releases/download/v1.2.3");
    Outcome::of(
        Command::new("bash")
            .args(["-c", publish])
            .args([&release, &project.path("bin")]),
    )
    .exits(0);
    let root = project.root().to_str().unwrap();
    let install = |version| {
        let variables = [
            ("GITHUB_SERVER_URL", &*format!("file://{root}")),
            ("GITHUB_PATH", &format!("{root}/path")),
            ("RUNNER_TEMP", root),
            ("ACTION_REPOSITORY", "acme/arnsync"),
            ("ACTION_REF", version),
        ];
        script(&project, "install", project.root(), &variables)
    };
    install("v1.2.3").exits(0);
    let added = project.read("path");
    assert_eq!(
        project.read(&format!("{}/arnsync", added.trim())),
        project.read("bin/arnsync")
    );

    install("v9.9.9").exits(1).says(&["Cannot download"]);
    let sums = std::fs::read_to_string(release.join("SHA256SUMS")).unwrap();
    std::fs::write(release.join("SHA256SUMS"), "0".repeat(64) + &sums[64..]).unwrap();
    install("v1.2.3").exits(1).says(&["FAILED"]);
    assert_eq!(project.read("path"), added);
}
