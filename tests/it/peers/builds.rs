//! `builds` with the real `helm` and `kustomize`.

use crate::check::commit;
use crate::harness::*;
use crate::renaming::{binding, marked};

const HELM: &str = "\
deployer: argocd
path: apps/*/values-{environment}.yaml
builds:
  - helm: charts/service
    values: [charts/common.yaml]
    releases: apps/*/values-{environment}.yaml
";
const TEMPLATE: &str = "charts/service/templates/binding.yaml";
const VALUES: &str = "apps/web/values-staging.yaml";
pub const CHART: &str = "apiVersion: v2\nname: service\nversion: 1.0.0\n";

pub fn path() -> String {
    std::env::var("PATH").unwrap()
}

/// Runs arnsync where it can find both programs.
pub fn run(project: &Project, arguments: &[&str]) -> Outcome {
    Outcome::of(project.command(arguments).env("PATH", path()))
}

/// `rule file:line` for each finding of a check that leaves nothing out.
#[track_caller]
pub fn findings(project: &Project, arguments: &[&str], code: i32) -> Vec<String> {
    let arguments = [&["check", "--format", "json"], arguments].concat();
    let checked = run(project, &arguments).exits(code).json();
    assert_eq!(checked["notChecked"], serde_json::json!([]));
    let line = |found: &serde_json::Value| {
        let [rule, file] = ["rule", "file"].map(|key| found[key].as_str().unwrap());
        format!("{rule} {file}:{}", found["line"].as_u64().unwrap_or(0))
    };
    checked["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

fn chart(arn: &str) -> [(&'static str, String); 4] {
    let template = binding("{{ .Release.Name }}", "{{ .Values.group.arn | quote }}");
    [
        ("charts/service/Chart.yaml", CHART.to_owned()),
        (
            TEMPLATE,
            template + "  targetType: {{ .Values.group.type }}\n",
        ),
        ("charts/common.yaml", "group:\n  type: ip\n".to_owned()),
        (
            VALUES,
            format!("replicas: 1\ngroup:\n  arn: {}\n", marked(arn)),
        ),
    ]
}

fn with_chart() -> Project {
    let project = Project::new();
    project.configure(HELM);
    let group = project.staging.target_group("web").target_type("ip");
    for (file, text) in chart(&group.id()) {
        project.write(file, text);
    }
    commit(&project);
    project
}

#[test]
#[ignore = "needs helm"]
fn a_finding_in_a_release_points_at_the_value_or_the_template() {
    let project = with_chart();
    assert_eq!(findings(&project, &[], 0), [""; 0]);
    run(&project, &["doctor"])
        .exits(0)
        .says(&["builds, helm: v", "runs confined"]);

    project.write(
        "charts/common.yaml",
        "# All releases.\ngroup:\n  type: instance\n",
    );
    assert_eq!(
        findings(&project, &[], 1),
        ["tgb-target-type-mismatch charts/common.yaml:3"]
    );
    project.write(VALUES, project.read(VALUES) + "  type: instance\n");
    assert_eq!(
        findings(&project, &[], 1),
        [format!("tgb-target-type-mismatch {VALUES}:4")]
    );
    project.write(
        VALUES,
        project.read(VALUES).replace(
            "instance",
            "instance # arnsync-ignore: tgb-target-type-mismatch",
        ),
    );
    project.write(TEMPLATE, project.read(TEMPLATE) + "  ipAddressType: both\n");
    assert_eq!(
        findings(&project, &[], 1)[0],
        format!("tgb-schema {TEMPLATE}:9")
    );
}

#[test]
#[ignore = "needs helm"]
fn a_dead_id_is_reported_once_and_one_that_a_template_puts_together_is_found() {
    let project = with_chart();
    let dead = project
        .staging
        .target_group("web")
        .id()
        .replace("/web/", "/gone/");
    project.write(VALUES, format!("group:\n  arn: {dead}\n"));
    assert_eq!(
        findings(&project, &[], 1),
        [format!("tgb-target-group-missing {VALUES}:2")]
    );

    let (start, end) = dead.split_once("gone").unwrap();
    let in_two_parts = format!(
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  arn: {start}{{{{ .Release.Name }}}}-2{end}\n"
    );
    project.write(TEMPLATE, in_two_parts);
    project.write(VALUES, "");
    assert_eq!(
        findings(&project, &[], 1),
        [format!("id-dead {TEMPLATE}:4")]
    );
}

#[test]
#[ignore = "needs helm"]
fn only_what_a_change_touches_is_built_and_a_broken_build_is_its_error() {
    let project = with_chart();
    let required = project
        .read(TEMPLATE)
        .replace("| quote", "| required \"give the ARN\"");
    project.write(TEMPLATE, required);
    project.write("apps/old/values-staging.yaml", "a: 1\n");
    commit(&project);
    project.write(
        VALUES,
        project.read(VALUES).replace("replicas: 1", "replicas: 2"),
    );
    assert_eq!(findings(&project, &["--base", "HEAD"], 0), [""; 0]);

    project.write("apps/old/values-staging.yaml", "a: 2\n");
    run(&project, &["check", "--base", "HEAD"])
        .exits(0)
        .says(&["1 already in the base"]);
    project.write(VALUES, "replicas: 2\n");
    run(&project, &["check", "--base", "HEAD"]).exits(1).says(&[
        "the helm build fails: execution error at (service/templates/binding.yaml:6",
        "give the ARN [build-failed]",
        "helm template web ./charts/service --values=./charts/common.yaml",
    ]);
}

#[test]
#[ignore = "needs helm"]
fn a_local_dependency_is_built_and_a_remote_one_is_not_checked() {
    let project = with_chart();
    let depends_on = |repository: &str| {
        format!(
            "{CHART}dependencies: [{{name: lib, version: 1.0.0, repository: '{repository}'}}]\n"
        )
    };
    project.write("charts/service/Chart.yaml", depends_on("file://../lib"));
    project.write("charts/lib/Chart.yaml", CHART.replace("service", "lib"));
    project.write("charts/lib/templates/binding.yaml", binding("lib", "TODO"));
    assert_eq!(
        findings(&project, &[], 1),
        ["arn-malformed charts/lib/templates/binding.yaml:6"]
    );

    project.write(
        "charts/service/Chart.yaml",
        depends_on("http://127.0.0.1:9"),
    );
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "is not in its `charts` folder"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_patched_binding_is_checked_whole_as_a_template_will_leave_it() {
    let project = Project::new();
    project.configure("builds: [{kustomize: 'environments/{environment}'}]\n");
    project.staging.target_group("web").target_type("ip");
    project.write("base/kustomization.yaml", "resources: [binding.yaml]\n");
    project.write(
        "base/binding.yaml",
        binding("web", "none") + "  targetType: instance\n",
    );
    let overlay = "namePrefix: shop-\nresources: [../../base]\npatches: [{path: web.yaml}]\n";
    project.write("environments/staging/kustomization.yaml", overlay);
    let patch = binding("web", "{{ targetGroup \"web\" }}")
        .replace("  serviceRef: {name: web, port: 80}\n", "");
    project.write(WEB_TEMPLATE, &patch);
    assert_eq!(
        findings(&project, &[], 1)[0],
        "tgb-target-type-mismatch base/binding.yaml:8"
    );
    run(&project, &["check", "--offline"])
        .exits(0)
        .says(&["web.yaml` has not been rendered"]);

    project.write(WEB_TEMPLATE, format!("{patch}  targetType: lambda\n"));
    assert_eq!(
        findings(&project, &[], 1)[0],
        format!("tgb-schema {WEB_TEMPLATE}:7")
    );
    project.write(WEB_TEMPLATE, patch.replace("name: web", "name: other"));
    run(&project, &["check"])
        .exits(1)
        .says(&["the kustomize build fails", "no matches for Id"]);
}

#[test]
#[ignore = "needs helm"]
fn the_server_merges_a_repair_in_values_once_the_build_shows_that_it_deploys() {
    let stage = Stage::new(&format!("{HELM}pullRequest: {{autoMerge: {{}}}}\n"))
        .set("PATH", path())
        .set(
            "ARNSYNC_GRANTS",
            "[{repositories: ['*'], roles: ['*'], builds: true}]",
        );
    let old = stage.web.clone().target_type("ip").id();
    stage.repo.commit("main", "Deploy", chart(&old));
    stage
        .repo
        .configure(|settings| settings.allow_auto_merge = true);
    let world = stage.serve();
    let new = world.web.recreate();
    world.refresh();
    let body = world.pull().body;
    assert_has(
        &body,
        &[
            "### On sync",
            &format!("error[tgb-immutable-change]: {VALUES}:3"),
            "its check fails",
        ],
    );
    world.assert_quiet();

    // The edit is made exactly as the pull request prints it.
    let quoted_after = |words: &str| body.split_once(words).unwrap().1.split('`').next().unwrap();
    let [_, (_, template), _, (_, values)] = chart(&old);
    let name = format!(".Release.Name }}}}{}", quoted_after("append `"));
    world.push([
        (TEMPLATE, template.replace(".Release.Name }}", &name)),
        (VALUES, format!("{values}{}\n", quoted_after("and add `"))),
    ]);
    assert_has(&world.repo.file("main", VALUES).unwrap(), &[&new]);
}
