//! Markers in ordinary files, through `plan` and `render`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";

#[test]
fn a_recreation_changes_the_marked_id_and_no_other_byte() {
    let project = Project::new();
    let web = project.staging.target_group("staging-web");
    let old = web.id();
    let text = |arn: &str| {
        format!(
            "\u{feff}# größe\r\narn:  '{arn}' # arnsync: targetGroup {{environment}}-web\r\n\r\n\r\nlast: 日本"
        )
    };
    project.write(VALUES, text(&old));
    let mode = || {
        project
            .path(VALUES)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    std::fs::set_permissions(project.path(VALUES), PermissionsExt::from_mode(0o750)).unwrap();
    project.run(&["plan"]).exits(0).says(&["1 current"]);

    let new = web.recreate();
    let plan = project.run(&["plan", "--format", "json"]).exits(2).json();
    let file = &plan["environments"][0]["files"][0];
    assert_eq!(
        (&file["cause"], &file["dead"]),
        (&json!("recreated"), &json!([old]))
    );
    assert_eq!(
        file["replacements"],
        json!([{"lookup": "targetGroup staging-web", "old": old, "new": new}])
    );

    project.run(&["render"]).exits(0);
    assert_eq!((project.read(VALUES), mode()), (text(&new), 0o750));
    project.run(&["plan"]).exits(0);
}

#[test]
fn each_marker_stands_on_its_own() {
    let project = Project::new();
    let web = project.staging.target_group("web").id();
    let text = |arn: &str| {
        format!(
            "a: '' # arnsync: targetGroup wbe\nb: '' # arnsync: targetgroup web\nc: '{arn}' # arnsync: targetGroup web\n"
        )
    };
    project.write(VALUES, text(""));
    project.run(&["render"]).exits(1).says(&[
        "waiting: nothing matches `targetGroup wbe`",
        "did you mean `web`?",
        "values.yaml:2:7",
        "did you mean `targetGroup`?",
    ]);
    assert_eq!(project.read(VALUES), text(&web));
}

#[test]
fn a_plural_keeps_a_tfvars_list_whole() {
    let project = Project::new();
    let subnet = |zone: &str| {
        project
            .staging
            .subnet(zone)
            .zone(&format!("{REGION}{zone}"))
            .tag("tier", "private")
    };
    let a = subnet("a");
    let b = subnet("b");
    let file = "environments/staging/network.tfvars";
    let text = |ids: &[String]| format!("subnets = {ids:?} # arnsync: subnets tag:tier=private\n");
    project.write(file, text(&[]));
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(file), text(&[a.id(), b.id()]));

    a.delete();
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(file), text(&[b.id()]));
}

#[test]
fn a_certificate_stays_while_it_is_issued() {
    let project = Project::new();
    let chosen = project.staging.certificate("example.com").hidden();
    let other = project.staging.certificate("example.com");
    let text = |arn: String| format!("certificate: {arn} # arnsync: certificate example.com\n");
    project.write(VALUES, text(chosen.id()));
    project.run(&["plan"]).exits(0);

    chosen.state("EXPIRED");
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(VALUES), text(other.id()));
}

#[test]
fn markers_count_only_where_they_should() {
    let project = Project::new();
    project.configure("path: [environments/staging, app.env]\nexclude: ['**/skip.yaml']\nhold: [{files: '**/held.yaml'}]\n");
    let vpc = project.staging.vpc("main").id();
    let line = "a: '' # arnsync: vpc main\n";
    let idle = [
        "notes.md",
        "other.env",
        "skip.yaml",
        "held.yaml",
        "out.yaml.gotmpl",
        "../other/values.yaml",
    ];
    let idle = idle.map(|name| format!("environments/staging/{name}"));
    idle.iter().for_each(|file| project.write(file, line));
    project.write("app.env", "VPC= # arnsync: vpc main\n");

    project.run(&["render"]).exits(0);
    project.run(&["plan"]).exits(0);
    assert_eq!(
        project.read("app.env"),
        format!("VPC={vpc} # arnsync: vpc main\n")
    );
    assert_eq!(project.output("environments/staging/out.yaml"), line);
    idle.iter()
        .for_each(|file| assert_eq!(project.read(file), line, "{file}"));
}

#[test]
fn a_marked_file_that_cannot_be_edited_fails_and_an_unmarked_one_does_not() {
    let project = Project::new();
    let line = "a: '' # arnsync: vpc main\n";
    let utf16: Vec<u8> = format!("\u{feff}{line}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (content, expected) in [
        (format!("{line}b: [").into_bytes(), "not valid YAML"),
        (
            format!("{line}sops: {{mac: x}}").into_bytes(),
            "sops protects this file",
        ),
        (
            [line.as_bytes(), b"b: caf\xe9"].concat(),
            "save it as UTF-8",
        ),
        (utf16, "save it as UTF-8"),
    ] {
        project.write(VALUES, &content);
        project.run(&["render"]).exits(1).says(&[expected]);
        assert_eq!(std::fs::read(project.path(VALUES)).unwrap(), content);
    }
    project.write(VALUES, b"b: [ caf\xe9");
    project.run(&["plan"]).exits(0);
}
