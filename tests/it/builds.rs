//! `builds` and `--manifests`, as far as they need no other program. The rest is in `peers/builds.rs`.

use std::fs::File;

use serde_json::json;

use crate::check::findings;
use crate::harness::*;
use crate::renaming::{binding, marked};

const KUSTOMIZE: &str = "builds: [{kustomize: 'environments/{environment}'}]\n";
const KUSTOMIZATION: &str = "environments/staging/kustomization.yaml";

#[test]
fn a_mistake_in_builds_has_a_place_and_a_fix() {
    let project = Project::new();
    for (entry, expected) in [
        ("{helm: a, kustomize: b}", "either `helm` or `kustomize`"),
        ("{values: a.yaml}", "either `helm` or `kustomize`"),
        ("{kustomize: a, values: a.yaml}", "takes no other key"),
        ("{helm: ../a}", "leaves the repository"),
        ("{helm: a, name: --post-renderer}", "is no Kubernetes name"),
        ("{helm: a, release: b}", "did you mean `releases`?"),
    ] {
        project.configure(&format!("builds:\n  - {entry}\n"));
        project
            .run(&["check", "--offline"])
            .exits(1)
            .says(&[".arnsync.yaml:6:", expected]);
    }
}

#[test]
fn a_build_that_cannot_run_is_not_checked_and_its_files_still_are() {
    let project = Project::new();
    let arn = project.staging.target_group("web").id();
    project.write(WEB, binding("web", &arn) + "  targetType: IP\n");
    for (settings, resources, reason) in [
        (KUSTOMIZE, "web.yaml", "`kustomize` is not on PATH"),
        (KUSTOMIZE, "'http://127.0.0.1:9/base'", "is remote"),
        (KUSTOMIZE, "../../../base", "is outside the repository"),
        (
            "builds: [{kustomize: 'apps/*'}]\n",
            "",
            "`kustomize: apps/*` matches no kustomization",
        ),
        (
            "builds: [{helm: 'oci://127.0.0.1:9/chart'}]\n",
            "",
            "is remote",
        ),
    ] {
        project.configure(settings);
        project.write(KUSTOMIZATION, format!("resources: [{resources}]\n"));
        project.run(&["check"]).exits(1).says(&[
            "Not checked: the build of",
            reason,
            "[tgb-schema]",
        ]);
    }
    project.configure(KUSTOMIZE);
    project
        .run(&["doctor"])
        .exits(1)
        .says(&["builds, kustomize: it is not on PATH"]);
}

#[test]
fn what_a_kustomization_reads_is_an_input_and_the_server_needs_a_grant_to_build_it() {
    let world = World::in_sync(KUSTOMIZE);
    world.push([
        (KUSTOMIZATION, "resources: [../../base]\n".to_owned()),
        (
            "base/kustomization.yaml",
            "resources: [used.yaml, .]\n".to_owned(),
        ),
    ]);
    for (file, expected) in [
        ("unused", "This touches no environment"),
        ("used", "the repository's grant does not say `builds: true`"),
    ] {
        world
            .repo
            .commit(file, "Change", [(format!("base/{file}.yaml"), "a: 1\n")]);
        world.repo.open_pull(file, "main", "Change");
        world.settle();
        assert_has(&world.check(file, "arnsync").summary, &[expected]);
    }
}

#[test]
fn a_rendered_stream_is_checked_and_compared() {
    let project = Project::new();
    project.configure("deployer: flux\n");
    let group = project.staging.target_group("web").target_type("ip");
    let wrong_type = "  targetType: instance\n";
    project.write("old.yaml", binding("web", &group.id()) + wrong_type);
    let new = group.recreate();
    project.write(WEB, format!("# Read by helmfile.\narn: {}\n", marked(&new)));
    let rendered = binding("web", &new) + wrong_type;
    project.write(
        "new.yaml",
        format!("\u{feff}{}", rendered.replace('\n', "\r\n")),
    );

    let both = ["--manifests", "new.yaml", "--base-manifests", "old.yaml"];
    assert_eq!(
        findings(&project, &both, 1),
        [
            "error tgb-immutable-change web.yaml:2",
            "error tgb-target-type-mismatch new.yaml:8"
        ]
    );
    let same = ["--manifests", "new.yaml", "--base-manifests", "new.yaml"];
    assert_eq!(
        findings(&project, &same, 0),
        ["existing tgb-target-type-mismatch new.yaml:8"]
    );

    let object: serde_json::Value = serde_saphyr::from_str(&rendered).unwrap();
    project.write("jsonnet.json", json!({"web": [object]}).to_string());
    let mut piped = project.command(&["check", "--manifests", "-"]);
    Outcome::of(piped.stdin(File::open(project.path("jsonnet.json")).unwrap()))
        .exits(1)
        .says(&["<stdin>:1", "[tgb-target-type-mismatch]"]);
}

#[test]
fn a_stream_that_a_failed_tool_has_left_is_refused() {
    let project = Project::new();
    project
        .run(&["check", "--manifests", "-"])
        .exits(1)
        .says(&["holds no Kubernetes object"]);
    project.write("cut.yaml", "a: [1\n");
    project
        .run(&["check", "--manifests", "cut.yaml"])
        .exits(1)
        .says(&["not valid YAML"]);
    project.configure(AND_PRODUCTION);
    project
        .run(&["check", "--manifests", "cut.yaml"])
        .exits(1)
        .says(&["--environment"]);
}
