//! Files that people and other tools work on too: editors, formatters, Flux and Git LFS.

use std::fs;

use arnsync_sandbox::Phase;

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";
const TEMPLATE: &str = "environments/staging/values.yaml.gotmpl";

fn lfs_pointer() -> String {
    format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 120\n",
        "ab".repeat(32)
    )
}

#[test]
fn a_copied_output_is_reported_and_outlives_the_original() {
    let project = Project::new();
    project.configure(AND_PRODUCTION);
    project.write(TEMPLATE, "a: 1\n");
    project.run(&["render"]).exits(0);
    let copy = "environments/production/values.yaml";
    project.write(copy, project.read(VALUES));

    let plan = project
        .run(&["plan", "-e", "production", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(plan["environments"][0]["warnings"][0]["file"], copy);

    fs::remove_file(project.path(TEMPLATE)).unwrap();
    project.run(&["render"]).exits(0);
    assert!(project.has(copy) && !project.has(VALUES));
}

#[test]
fn a_header_follows_its_template_through_a_rename() {
    let project = Project::new();
    project.write(TEMPLATE, "a: 1\n");
    project.run(&["render"]).exits(0);
    let renamed = format!("{VALUES}.tera");
    fs::rename(project.path(TEMPLATE), project.path(&renamed)).unwrap();
    project.run(&["render"]).exits(0);
    assert_has(&project.read(VALUES), &[&renamed]);
}

#[test]
fn an_lfs_pointer_is_no_template_input_or_output() {
    let data = "environments/staging/data.txt";
    for pointer in [TEMPLATE, data, VALUES] {
        let project = Project::new();
        project.write(TEMPLATE, format!("a: {{{{ file.Read `{data}` | len }}}}\n"));
        project.write(data, "text");
        project.write(VALUES, "a: 0\n");
        project.write(pointer, lfs_pointer());
        let before = project.read(VALUES);
        project
            .run(&["render"])
            .exits(1)
            .says(&[pointer, "Git LFS pointer"]);
        assert_eq!(project.read(VALUES), before);
    }
}

#[test]
fn a_formatter_is_not_fought() {
    let world = World::in_sync("");
    let old = world.web.id();
    let formatted = world
        .repo
        .file("main", WEB)
        .unwrap()
        .replace(&old, &format!("\"{old}\""));
    world.push([(WEB, formatted.clone())]);
    assert!(world.repo.open_pulls().is_empty());

    let new = world.web.recreate();
    world.refresh();
    assert_eq!(
        world.repo.file(BRANCH, WEB),
        Some(formatted.replace(&old, &new))
    );
}

#[test]
fn a_file_that_is_saved_while_aws_answers_is_not_overwritten() {
    for (command, comment) in [
        (&["render"][..], " # arnsync: targetGroup web"),
        (&["adopt", "--write"], ""),
    ] {
        let project = Project::new();
        let web = project.staging.target_group("web");
        let text = format!("arn: {}{comment}\n", web.id());
        web.recreate();
        project.write(VALUES, &text);
        let path = project.path(VALUES);
        let saved = format!("{text}replicas: 3\n");
        let edit = saved.clone();
        project
            .sandbox
            .on_next(Phase::Before, "DescribeTargetGroups", move |_| {
                fs::write(path, edit).unwrap()
            });

        project
            .run(command)
            .exits(1)
            .says(&[VALUES, "changed while arnsync was running"]);
        assert_eq!(project.read(VALUES), saved);
    }
}

#[test]
fn a_configuration_below_the_git_root_is_said_to_be_out_of_the_servers_sight() {
    let project = Project::new();
    fs::remove_file(project.path(".arnsync.yaml")).unwrap();
    fs::create_dir(project.path(".git")).unwrap();
    project.write("deploy/.arnsync.yaml", CONFIG);
    project
        .run(&["plan", "-C", "deploy"])
        .exits(0)
        .says(&["will not see it", "`deploy/`"]);
    project
        .run(&["doctor", "-C", "deploy"])
        .says(&["will not see it"]);
}

#[test]
fn a_path_inside_a_submodule_is_reported() {
    let project = Project::new();
    project.write(
        ".gitmodules",
        "[submodule \"environments\"]\n\tpath = environments\n",
    );
    fs::create_dir(project.path("environments")).unwrap();
    project
        .run(&["plan"])
        .exits(0)
        .says(&["environments", "submodule"]);
}

#[test]
fn check_warns_of_another_tools_marker_in_a_template() {
    let project = Project::new();
    project.write(
        TEMPLATE,
        "image:\n  tag: 1.0.0 # {\"$imagepolicy\": \"flux-system:shop:tag\"}\n",
    );
    project.run(&["render"]).exits(0);
    project
        .run(&["check"])
        .exits(0)
        .says(&["values.yaml.gotmpl:2", "Flux may edit"]);
}

#[test]
fn a_new_output_is_not_written_where_lfs_would_take_it() {
    let project = Project::new();
    project.write("environments/staging/a.yaml.gotmpl", "a: 1\n");
    project.write(".gitattributes", "*.yaml filter=lfs diff=lfs -text\n");
    project
        .run(&["render"])
        .exits(1)
        .says(&["puts it in Git LFS"]);

    project.write("environments/.gitattributes", "a.yaml -filter\n");
    project.run(&["render"]).exits(0);
    assert_eq!(project.output("environments/staging/a.yaml"), "a: 1\n");
}

#[test]
fn a_link_to_a_folder_gets_a_warning_whatever_its_name() {
    let project = Project::new();
    project.write("environments/staging/a.txt", "");
    for name in ["conf.d", "v1.2", "logo.png"] {
        let link = project.path(&format!("environments/staging/{name}"));
        std::os::unix::fs::symlink("../../elsewhere", link).unwrap();
    }
    let plan = project
        .run(&["plan"])
        .says(&["conf.d", "v1.2", "symbolic link"]);
    assert!(!plan.text().contains("logo.png"));
}

#[test]
fn a_value_that_only_looks_like_a_marker_is_not_taken_for_one() {
    let project = Project::new();
    project
        .staging
        .parameter("/note", "see # arnsync： vpc main");
    project.write(
        "environments/staging/a.yaml",
        "a: x # arnsync: parameter /note\n",
    );
    project.run(&["render"]).exits(0);
    project.run(&["plan"]).exits(0);
    assert_has(
        &project.read("environments/staging/a.yaml"),
        &["see \\u0023 arnsync"],
    );
}
