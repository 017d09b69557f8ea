//! `onReplace: rename`, "On sync", and what is known to deploy.

use crate::check::{commit, findings};
use crate::harness::*;
use crate::lookups::hash;

const RENAME: &str = "deployer: argocd\nonReplace: rename\n";
const AUTO_MERGE: &str = "pullRequest: {autoMerge: {}}\n";
const KUSTOMIZATION: &str = "environments/staging/kustomization.yaml";

pub fn binding(name: &str, arn: &str) -> String {
    format!(
        "apiVersion: elbv2.k8s.aws/v1beta1\nkind: TargetGroupBinding\nmetadata:\n  name: {name}\n\
         spec:\n  targetGroupARN: {arn}\n  serviceRef: {{name: web, port: 80}}\n"
    )
}

pub fn marked(arn: &str) -> String {
    format!("{arn} # arnsync: targetGroup web")
}

/// A server whose repository holds only this `web.yaml`, after the target group was recreated.
fn recreated(settings: &str, file: impl Fn(&str) -> String) -> World {
    let stage = Stage::new(settings);
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    stage
        .repo
        .commit("main", "Deploy", [(WEB, file(&stage.web.id()))]);
    stage
        .repo
        .configure(|settings| settings.allow_auto_merge = true);
    let world = stage.serve();
    world.web.recreate();
    world.refresh();
    world
}

#[test]
fn a_repair_renames_the_binding_and_merges_by_itself() {
    let world = recreated(&format!("{RENAME}{AUTO_MERGE}"), |arn| {
        binding("web", &marked(arn))
    });
    let expected = |arn: &str| binding(&format!("web-{}", hash(arn)), &marked(arn));
    assert_eq!(
        world.repo.file("main", WEB).unwrap(),
        expected(&world.web.id())
    );
    assert_has(
        &world.repo.pull(1).body,
        &[
            "### On sync",
            "TargetGroupBinding `web` is replaced by `web-h",
        ],
    );
    world.assert_quiet();

    let third = world.web.recreate();
    assert_eq!(world.refresh()["action"], "merged");
    assert_eq!(world.repo.file("main", WEB).unwrap(), expected(&third));
    assert!(!world.repo.pull(2).body.contains("On sync"));
}

#[test]
fn a_declined_repair_takes_its_rename_with_it() {
    let api = |arn: &str| binding("api", &format!("{arn} # arnsync: targetGroup api"));
    let world = recreated(RENAME, |arn| binding("web", &marked(arn)));
    world.repo.close(1);
    world.settle();
    let group = world.staging.target_group("api");
    let old_web = world.repo.file("main", WEB).unwrap();
    world.push([(WEB, format!("{old_web}---\n{}", api(&group.id())))]);
    let new = group.recreate();
    world.refresh();
    let new_api = api(&new).replace("name: api", &format!("name: api-{}", hash(&new)));
    assert_eq!(
        world.repo.file(BRANCH, WEB).unwrap(),
        format!("{old_web}---\n{new_api}")
    );
}

#[test]
fn only_the_name_and_the_arn_change_in_a_file_as_people_save_it() {
    let project = Project::new();
    project.configure(RENAME);
    let group = project.staging.target_group("web");
    let file = |name: &str, arn: &str| {
        let text = binding(&format!("'{name}'  # größe"), &marked(arn));
        format!("\u{feff}# é\n{text}").replace('\n', "\r\n")
    };
    let long = "w".repeat(63);
    project.write(WEB, file(&long, &group.id()));
    project.run(&["plan"]).exits(0);
    let new = group.recreate();
    project.run(&["render"]).exits(0);
    assert_eq!(
        project.read(WEB),
        file(&format!("{}-{}", &long[..54], hash(&new)), &new)
    );
}

#[test]
fn a_templates_binding_keeps_its_new_name_until_the_next_recreation() {
    let project = Project::new();
    project.configure(RENAME);
    let group = project.staging.target_group("web");
    project.write(WEB_TEMPLATE, binding("web", "{{ targetGroup \"web\" }}"));
    project.run(&["render"]).exits(0);
    assert_eq!(project.output(WEB), binding("web", &group.id()));
    for _ in 0..2 {
        let new = group.recreate();
        project.run(&["render"]).exits(0).says(&["recreated"]);
        assert_eq!(
            project.output(WEB),
            binding(&format!("web-{}", hash(&new)), &new)
        );
        project.run(&["plan"]).exits(0);
    }
}

#[test]
fn a_binding_is_not_renamed_where_that_would_break_something() {
    let by_target = "resources: [web.yaml]\npatches: [{target: {name: web}, patch: '[]'}]\n";
    let alias = |text: String| {
        text.replace("name: web\n", "name: &app web\n")
            .replace("name: web,", "name: *app,")
    };
    let auto_mode = |text: String| text.replace("elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1");
    type Edit = fn(String) -> String;
    let cases: [(&str, Edit); 4] = [
        ("patches: [{path: web.yaml}]\n", |text| text),
        (by_target, |text| text),
        ("resources: [web.yaml]\n", alias),
        ("resources: [web.yaml]\n", auto_mode),
    ];
    for (kustomization, edit) in cases {
        let project = Project::new();
        project.configure(RENAME);
        let group = project.staging.target_group("web");
        project.write(KUSTOMIZATION, kustomization);
        project.write(WEB, edit(binding("web", &marked(&group.id()))));
        let new = group.recreate();
        project.run(&["render"]).exits(0);
        assert_eq!(project.read(WEB), edit(binding("web", &marked(&new))));
    }
}

#[test]
fn committing_a_recreated_arn_by_hand_is_the_changes_own_error() {
    let project = Project::new();
    project.configure("deployer: argocd\n");
    let group = project.staging.target_group("web");
    project.write(WEB, binding("web", &marked(&group.id())));
    commit(&project);
    let new = group.recreate();
    project.write(WEB, binding("web", &marked(&new)));
    assert_eq!(
        findings(&project, &["--base", "HEAD"], 1),
        ["error tgb-immutable-change web.yaml:6"]
    );

    let name = format!("web-{}", hash(&new));
    project
        .run(&["check", "--base", "HEAD"])
        .says(&["onReplace: rename", &name]);
    project.write(WEB, binding(&name, &marked(&new)));
    assert_eq!(findings(&project, &["--base", "HEAD"], 0), [""; 0]);
}

#[test]
fn an_arn_in_values_merges_by_itself_only_with_a_changing_hash() {
    let values = |arn: &str| format!("arn: {}\n", marked(arn));
    let world = recreated(AUTO_MERGE, values);
    assert_has(
        &world.pull().body,
        &[
            "### On sync",
            &format!("- `{WEB}`"),
            "because an ARN changes with no build and no changing hash",
        ],
    );
    assert!(world.pull().auto_merge.is_none());

    let world = recreated(AUTO_MERGE, |arn| {
        format!(
            "{}hash: {} # arnsync: targetGroup web field=hash\n",
            values(arn),
            hash(arn)
        )
    });
    assert!(world.is_current("main"));
    assert!(!world.repo.pull(1).body.contains("On sync"));
}

#[test]
fn an_arn_that_another_object_holds_is_known_to_deploy_and_one_in_a_helm_release_is_not() {
    for (kind, merges) in [
        ("Ingress", true),
        ("Deployment", true),
        ("HelmRelease", false),
    ] {
        let world = recreated(AUTO_MERGE, |arn| {
            format!(
                "apiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: web}}\n\
                 spec:\n  arn: {}\n",
                marked(arn)
            )
        });
        assert_eq!(world.is_current("main"), merges, "{kind}");
    }
}

#[test]
fn a_binding_that_keeps_its_name_does_not_merge_by_itself_even_as_a_warning() {
    let world = recreated(AUTO_MERGE, |arn| {
        let arn = marked(arn);
        let shared = "  multiClusterTargetGroup: true\n";
        format!(
            "{}{shared}---\n{}{shared}",
            binding("one", &arn),
            binding("two", &arn)
        )
    });
    assert_has(
        &world.pull().body,
        &[
            "warning[tgb-immutable-change]",
            "TargetGroupBinding `one`",
            "TargetGroupBinding `two`",
            "because it changes a field that cannot be changed in place",
        ],
    );
}

#[test]
fn a_target_type_beside_the_arn_that_has_gone_stale_is_reported() {
    let stage = Stage::new(AUTO_MERGE);
    stage.web.clone().target_type("instance");
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    let values = format!(
        "binding:\n  targetType: instance\n  targetGroupARN: {}\n",
        marked(&stage.web.id())
    );
    stage.repo.commit("main", "Deploy", [(WEB, values)]);
    let world = stage.serve();
    world.web.recreate();
    world.web.clone().target_type("ip");
    world.refresh();
    assert_has(
        &world.pull().body,
        &[
            "web.yaml:2:15: `targetType` is `instance`, but the target group beside it has `ip`",
            "not merged automatically",
        ],
    );
}

#[test]
fn a_rehearsal_finds_what_the_next_recreation_would_break() {
    let project = Project::new();
    let arn = project.staging.target_group("web").id();
    let api = project.staging.target_group("api").id();
    project.write(WEB, binding("web", &marked(&arn)));
    project.write(API, format!("a: 1\narn: {api}\n"));
    assert_eq!(
        findings(&project, &["--rehearse"], 1),
        [
            "error tgb-immutable-change web.yaml:6",
            "warning tgb-immutable-change api.yaml:2"
        ]
    );
    project.configure(RENAME);
    assert_eq!(
        findings(&project, &["--rehearse"], 0),
        ["warning tgb-immutable-change api.yaml:2"]
    );
    assert_eq!(project.sandbox.calls().actions(), [""; 0]);
}
