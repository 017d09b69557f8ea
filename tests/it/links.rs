//! Links and `pasted: repair`, which keep ids true in files of any format.

use std::fs;

use arnsync_sandbox::Kind;
use serde_json::json;

use crate::harness::*;

const LINKS: &str = ".arnsync/staging.yaml";
const SERVICE: &str = "environments/staging/service.json";

fn links(entries: &[(&str, &str)]) -> String {
    let entries = entries
        .iter()
        .map(|(lookup, id)| format!("  - lookup: {lookup}\n    id: {id}\n"));
    format!("version: 1\nlinks:\n{}", entries.collect::<String>())
}

/// An ECS service definition with the ARN on its fourth line.
fn service(arn: &str) -> String {
    format!(
        "{{\n  \"serviceName\": \"web\",\n  \"loadBalancers\": [\n    {{\"targetGroupArn\": \"{arn}\", \"containerPort\": 80}}\n  ]\n}}\n"
    )
}

/// A repository without templates, whose ECS service holds the ARN of `web`.
fn pasted(settings: &str) -> World {
    let stage = Stage::new(settings);
    stage.repo.commit(
        "main",
        "Paste an ARN",
        [
            (SERVICE, service(&stage.web.id())),
            (WEB_TEMPLATE, String::new()),
        ],
    );
    stage.serve()
}

#[test]
fn a_link_repairs_an_arn_in_json_with_one_pull_request() {
    let world = pasted("");
    let old = world.web.id();
    world.push([(LINKS, links(&[("targetGroup web", &old)]))]);
    assert!(world.repo.open_pulls().is_empty());

    let new = world.web.recreate();
    world.refresh();
    assert_eq!(world.repo.file(BRANCH, SERVICE), Some(service(&new)));
    assert_eq!(
        world.repo.file(BRANCH, LINKS),
        Some(links(&[("targetGroup web", &new)]))
    );
    assert_has(&world.pull().body, &["targetGroup web"]);
    world.assert_quiet();

    world.merge(world.pull().number);
    assert!(world.repo.open_pulls().is_empty());
    world.assert_quiet();
}

#[test]
fn a_link_that_waits_again_leaves_no_half_of_its_repair_behind() {
    let world = pasted("");
    let old = world.web.id();
    world.push([(LINKS, links(&[("targetGroup web", &old)]))]);
    world.web.recreate();
    world.refresh();

    world.web.delete();
    world.server.dispatch(&json!({"repository": REPOSITORY}));
    assert!(world.repo.open_pulls().is_empty());
}

#[test]
fn a_pasted_arn_is_repaired_without_a_link_but_never_merges_by_itself() {
    let world = pasted("pasted: repair\npullRequest: {autoMerge: {}}\n");
    assert!(world.repo.open_pulls().is_empty());

    let new = world.web.recreate();
    world.refresh();
    assert_eq!(world.repo.file(BRANCH, SERVICE), Some(service(&new)));
    assert_eq!(world.repo.file(BRANCH, LINKS), None);
    assert_has(&world.pull().body, &["pasted id"]);
    assert_ne!(world.repo.file("main", SERVICE), Some(service(&new)));
    world.assert_quiet();
}

#[test]
fn a_pasted_id_without_a_name_is_repaired_by_the_lookup_that_the_server_remembers() {
    let world = pasted("pasted: repair\n");
    let group = world.staging.security_group("web");
    let file = "environments/staging/.env";
    world.push([(file, format!("GROUP={}\n", group.id()))]);

    let new = group.recreate();
    world.refresh();
    assert_eq!(
        world.repo.file(BRANCH, file),
        Some(format!("GROUP={new}\n"))
    );
}

#[test]
fn a_pasted_id_is_repaired_only_when_asked_and_not_ignored() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    let old = web.id();
    let text = |arn: &str| format!("a: {arn}\nb: {old} # arnsync-ignore: id-dead\n");
    let values = "environments/staging/values.yaml";
    project.write(values, text(&old));
    let new = web.recreate();
    project.run(&["plan"]).exits(0);

    project.configure("pasted: repair\n");
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(values), text(&new));
    project.run(&["plan"]).exits(0);
}

#[test]
fn one_link_reaches_every_format_and_changes_no_other_byte() {
    let project = Project::new();
    let group = project.staging.security_group("staging-web");
    let old = group.id();
    let files = [
        (
            "a.json",
            "\u{feff}{\"groups\": [\"ID\"],\r\n \"nested\": \"{\\\"g\\\": \\\"ID\\\"}\"}",
        ),
        (".env", "GROUP=ID # was OLD\n"),
        ("a.jsonnet", "{ group: 'ID' } // OLD\n"),
        ("a.toml", "group = \"ID\"\n"),
        ("a.properties", "group=ID\n"),
        (
            "a.yaml",
            "group: ID # {\"$imagepolicy\": \"x\"}\nname: my-OLD\n",
        ),
    ];
    let spell = |text: &str, id: &str| text.replace("OLD", &old).replace("ID", id);
    for (name, text) in files {
        project.write(&format!("environments/staging/{name}"), spell(text, &old));
    }
    project.write(LINKS, links(&[("securityGroup {environment}-web", &old)]));
    project.run(&["plan"]).exits(0);

    let new = group.recreate();
    project
        .run(&["render"])
        .exits(0)
        .says(&["recreated", "7 changed"]);
    for (name, text) in files {
        assert_eq!(
            project.read(&format!("environments/staging/{name}")),
            spell(text, &new)
        );
    }
    project.run(&["plan"]).exits(0);
}

#[test]
fn markers_come_first_and_outputs_follow_in_the_same_run() {
    let project = Project::new();
    let web = project.staging.security_group("web");
    let admin = project.staging.security_group("admin").id();
    let old = web.id();
    let marked = "environments/staging/marked.yaml";
    let text =
        |own: &str, linked: &str| format!("a: {own} # arnsync: securityGroup admin\nb: {linked}\n");
    project.write(marked, text(&old, &old));
    project.write("environments/staging/data.txt", &old);
    project.write(
        "environments/staging/out.yaml.gotmpl",
        format!("a: {old}\nb: {{{{ file.Read `environments/staging/data.txt` }}}}\n"),
    );
    project.write(LINKS, links(&[("securityGroup web", &old)]));

    let new = web.recreate();
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(marked), text(&admin, &new));
    assert_eq!(
        project.output("environments/staging/out.yaml"),
        format!("a: {new}\nb: {new}\n")
    );
    project.run(&["plan"]).exits(0);
}

#[test]
fn each_id_of_a_volume_handle_follows_its_own_link() {
    let project = Project::new();
    let file_system = project.staging.create(Kind::FileSystem, "media");
    let access_point = project.staging.create(Kind::AccessPoint, "uploads");
    let handle = || {
        format!(
            "volumeHandle: {}::{}\n",
            file_system.id(),
            access_point.id()
        )
    };
    let volume = "environments/staging/volume.yaml";
    project.write(volume, handle());
    project.write(
        LINKS,
        links(&[
            ("fileSystem media", &file_system.id()),
            ("accessPoint uploads", &access_point.id()),
        ]),
    );

    for resource in [&access_point, &file_system] {
        resource.recreate();
        project.run(&["render"]).exits(0);
        assert_eq!(project.read(volume), handle());
    }
}

#[test]
fn a_copied_environment_moves_to_its_own_resources_and_leaves_the_originals_alone() {
    let project = Project::new();
    project.configure(&format!("{AND_PRODUCTION}sharedPaths: [argocd]\n"));
    let ids = |region: &arnsync_sandbox::Region, name: &str| {
        [
            region.target_group(&format!("{name}-web")),
            region.security_group("web"),
        ]
    };
    let staging = ids(&project.staging, "staging");
    let production = ids(&project.production, "production");
    let text = |ids: &[arnsync_sandbox::Resource; 2]| {
        format!("ARN={}\nGROUP={}\n", ids[0].id(), ids[1].id())
    };
    let linked = links(&[
        ("targetGroup {environment}-web", &staging[0].id()),
        ("securityGroup web", &staging[1].id()),
    ]);
    for name in ["staging", "production"] {
        project.write(&format!("environments/{name}/.env"), text(&staging));
        project.write(&format!(".arnsync/{name}.yaml"), &linked);
    }
    project.write("argocd/ids.env", text(&staging));

    project.run(&["render"]).exits(0);
    assert_eq!(
        project.read("environments/production/.env"),
        text(&production)
    );
    assert_eq!(project.read("environments/staging/.env"), text(&staging));
    assert_eq!(project.read("argocd/ids.env"), text(&staging));

    // Both environments change the shared file in one run.
    let both = || text(&staging) + &text(&production);
    project.write("argocd/ids.env", both());
    staging[1].recreate();
    production[0].recreate();
    project.run(&["render"]).exits(0);
    assert_eq!(project.read("argocd/ids.env"), both());
    project.run(&["plan"]).exits(0);
}

#[test]
fn a_file_that_must_not_be_written_is_reported_and_a_held_one_keeps_its_link() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    let old = web.id();
    let generated = format!("# Code generated by jsonnet. DO NOT EDIT.\narn: {old}\n");
    let held = "environments/staging/held.json";
    project.write("environments/staging/gen.yaml", &generated);
    project.write(SERVICE, service(&old));
    project.write(held, service(&old));
    project.write(LINKS, links(&[("targetGroup web", &old)]));
    project.configure(&format!("hold: [{{files: {held}}}]\n"));

    let new = web.recreate();
    project
        .run(&["render"])
        .exits(0)
        .says(&["gen.yaml:2", "is not replaced here"]);
    assert_eq!(project.read("environments/staging/gen.yaml"), generated);
    assert_eq!(
        [project.read(SERVICE), project.read(held)],
        [service(&new), service(&old)]
    );
    project.run(&["plan"]).exits(0);

    project.configure("");
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(held), service(&new));
}

#[test]
fn a_link_that_no_file_uses_asks_nothing_and_changes_nothing() {
    let project = Project::new();
    project.write(LINKS, links(&[("vpc gone", "vpc-0a11b22c33d44e55f")]));
    project.run(&["plan"]).exits(0);
    assert_eq!(project.sandbox.calls().len(), 0);
}

#[test]
fn a_bad_links_file_fails_with_its_line_and_changes_nothing_that_depends_on_it() {
    let project = Project::new();
    project.configure("pasted: repair\n");
    let web = project.staging.target_group("web");
    project.staging.target_group("api");
    project.staging.vpc("main");
    let old = web.id();
    web.recreate();
    project.write(SERVICE, service(&old));
    project.write("environments/staging/other.yaml.tera", "a: 1\n");
    let good = links(&[("targetGroup web", &old)]);
    for (text, line, cause) in [
        (format!("{good}  - [\n"), "5", "not valid YAML"),
        (
            good.replace("version: 1", "version: 2"),
            "1",
            "only version 1",
        ),
        (
            good.replace("lookup:", "lokup:"),
            "3",
            "did you mean `lookup`?",
        ),
        (
            links(&[("targetgroup web", &old)]),
            "3",
            "did you mean `targetGroup`?",
        ),
        (links(&[("subnets tag:a=b", &old)]), "3", "gives a list"),
        (links(&[("vpc main", &old)]), "3", "same kind"),
        (
            links(&[("targetGroup web", &old), ("targetGroup api", &old)]),
            "5",
            "linked twice",
        ),
    ] {
        project.write(LINKS, &text);
        project
            .run(&["render"])
            .exits(1)
            .says(&[&format!("{LINKS}:{line}"), cause]);
        assert_eq!(
            [project.read(SERVICE), project.read(LINKS)],
            [service(&old), text]
        );
        fs::remove_file(project.path("environments/staging/other.yaml")).unwrap();
    }
}

#[test]
fn adopt_writes_links_that_heal_and_reports_those_that_no_file_uses() {
    let project = Project::new();
    let web = project.staging.target_group("staging-web");
    project.write(SERVICE, service(&web.id()));
    project.write(LINKS, links(&[("vpc gone", "vpc-0a11b22c33d44e55f")]));
    project
        .run(&["adopt", "--write"])
        .exits(0)
        .says(&["no file uses vpc-0a11b22c33d44e55f"]);
    let adopted = project.read(LINKS);
    assert_has(&adopted, &["{environment}-web", &web.id()]);
    assert_eq!(project.read(SERVICE), service(&web.id()));

    project.run(&["adopt", "--write"]).exits(0);
    assert_eq!(project.read(LINKS), adopted);
    let ids = project.run(&["ids", "--format", "json"]).exits(0).json();
    assert_eq!(ids["ids"][0]["keptBy"], "link");

    let new = web.recreate();
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(SERVICE), service(&new));
}

#[test]
fn an_id_behind_escapes_is_found_and_replaced_with_the_same_escapes() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    let group = project.staging.security_group("edge");
    let files = || {
        [
            (
                "a.json",
                format!("{{\"arn\":\"{}\"}}\n", web.id().replace('/', "\\/")),
            ),
            (
                "b.properties",
                format!("arn={}\n", web.id().replace(':', "\\:")),
            ),
            (
                "c.yaml",
                format!("text: \"groups:\\n{0}\\t{0}\"\n", group.id()),
            ),
        ]
        .map(|(name, text)| (format!("environments/staging/{name}"), text))
    };
    files()
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    project.run(&["adopt", "--write"]).exits(0);
    project
        .run(&["ids"])
        .exits(0)
        .says(&["4 ids in 3 files: 4 kept"]);

    web.recreate();
    group.recreate();
    project.run(&["render"]).exits(0);
    for (path, text) in files() {
        assert_eq!(project.read(&path), text);
    }
}

#[test]
fn a_link_does_not_move_onto_the_id_of_one_that_waits() {
    let project = Project::new();
    let [old, new] = ["old", "stable"].map(|name| project.staging.target_group(name).id());
    let text = format!("STABLE={old}\nCANARY={new}\n");
    project.write("environments/staging/.env", &text);
    project.write(
        LINKS,
        links(&[("targetGroup stable", &old), ("targetGroup canary", &new)]),
    );
    project
        .run(&["render"])
        .exits(1)
        .says(&["a link that cannot move still holds"]);
    assert_eq!(project.read("environments/staging/.env"), text);

    let canary = project.staging.target_group("canary").id();
    project.run(&["render"]).exits(0);
    assert_eq!(
        project.read("environments/staging/.env"),
        format!("STABLE={new}\nCANARY={canary}\n")
    );
}

#[test]
fn a_copied_environment_does_not_call_the_originals_shared_id_dead() {
    let project = Project::new();
    project.configure(&format!("{AND_PRODUCTION}sharedPaths: [argocd]\n"));
    let id = project.staging.security_group("web").id();
    for name in ["staging", "production"] {
        project.write(
            &format!("environments/{name}/.env"),
            format!("GROUP={id}\n"),
        );
        project.write(
            &format!(".arnsync/{name}.yaml"),
            links(&[("securityGroup web", &id)]),
        );
    }
    project.write("argocd/ids.env", format!("GROUP={id}\n"));
    let found = project.run(&["ids", "-e", "production", "--format", "json", "argocd"]);
    assert_eq!(found.exits(0).json()["ids"][0]["state"], "unchecked");
}

#[test]
fn links_in_a_yml_file_get_a_warning() {
    let project = Project::new();
    project.write(SERVICE, "{}");
    project.write(".arnsync/staging.yml", links(&[]));
    project
        .run(&["plan"])
        .says(&["rename it to .arnsync/staging.yaml"]);
}
