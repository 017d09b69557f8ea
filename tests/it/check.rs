//! `arnsync check`: templates, revisions and formats. Each rule's own cases are in `src/check/tests`.

use arnsync_sandbox::{Fault, Service};
use git2::{IndexAddOption, Repository, Signature};
use serde_json::json;

use crate::harness::*;

const TEMPLATE: &str = "environments/staging/web.yaml.gotmpl";
const OUTPUT: &str = "environments/staging/web.yaml";

const BINDING: &str = r#"{{- /* The shop's front. */ -}}
{{- $name := "web" -}}
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: {{ $name }}
spec:
  targetGroupARN: {{ targetGroup $name }}
  targetType: ip
  serviceRef: {name: front, port: 80}
"#;

/// A repository whose one commit holds [`BINDING`] and its output.
fn deployed(settings: &str) -> Project {
    let project = Project::new();
    project.configure(settings);
    project.staging.target_group("web").target_type("ip");
    project.write(TEMPLATE, BINDING);
    project.run(&["render"]).exits(0);
    commit(&project);
    project
}

pub fn commit(project: &Project) {
    let repository = Repository::init(project.root()).unwrap();
    let mut index = repository.index().unwrap();
    index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
    let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
    let parent = repository
        .head()
        .and_then(|head| head.peel_to_commit())
        .ok();
    let author = Signature::now("test", "test@example.com").unwrap();
    let parents = Vec::from_iter(&parent);
    repository
        .commit(Some("HEAD"), &author, &author, "Change", &tree, &parents)
        .unwrap();
}

/// `level rule file:line` for each finding.
#[track_caller]
pub fn findings(project: &Project, arguments: &[&str], code: i32) -> Vec<String> {
    let checked = project
        .run(&[&["check", "--format", "json"], arguments].concat())
        .exits(code)
        .json();
    let line = |found: &serde_json::Value| {
        let [level, rule, file] = ["level", "rule", "file"].map(|key| found[key].as_str().unwrap());
        let level = if found["existing"] == true {
            "existing"
        } else {
            level
        };
        format!(
            "{level} {rule} {}:{}",
            file.trim_start_matches("environments/staging/"),
            found["line"]
        )
    };
    checked["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_finding_points_at_the_template_before_it_is_rendered() {
    let project = deployed("");
    project.run(&["check"]).exits(0).says(&["no findings"]);

    project.write(TEMPLATE, BINDING.replace("Type: ip", "Type: instance"));
    assert_eq!(
        findings(&project, &[], 1),
        [
            "error tgb-target-type-mismatch web.yaml.gotmpl:9",
            "warning output-stale web.yaml:8"
        ]
    );
    project.run(&["check"]).says(&[
        &format!("--> {TEMPLATE}:9:15"),
        "9 |   targetType: instance",
        "help: write `targetType: ip`",
        "arnsync check --explain tgb-target-type-mismatch",
        "1 error, 1 warning",
    ]);

    let excused = "Type: instance {{/* # arnsync-ignore: tgb-target-type-mismatch */}}";
    project.write(TEMPLATE, BINDING.replace("Type: ip", excused));
    project
        .run(&["check"])
        .exits(0)
        .says(&["1 warning, 1 ignored"]);
}

#[test]
fn a_typo_waits_and_a_broken_template_fails() {
    let project = deployed("");
    project.write(TEMPLATE, BINDING.replace("\"web\"", "\"wbe\""));
    project.write(
        "environments/staging/marked.yaml",
        "a: 1\narn: '' # arnsync: targetGroup weeb\n",
    );
    assert_eq!(
        findings(&project, &[], 0),
        [
            "warning lookup-waiting marked.yaml:2",
            "warning lookup-waiting web.yaml.gotmpl:8"
        ]
    );
    project.run(&["check"]).says(&["did you mean `web`?"]);

    project.write(TEMPLATE, BINDING.replace("targetGroup $", "targetGruop $"));
    assert_eq!(
        findings(&project, &["--offline"], 1),
        ["error render-failed web.yaml.gotmpl:8"]
    );
}

#[test]
fn a_hand_edit_is_told_from_a_render() {
    let project = deployed("");
    let rendered = project.read(OUTPUT);
    project.write(OUTPUT, rendered.replace("port: 80", "port: 81"));
    for arguments in [&["--base", "HEAD"][..], &["--base", "HEAD", "--offline"]] {
        assert_eq!(
            findings(&project, arguments, 1),
            ["error output-edited web.yaml:9"]
        );
    }
    assert_eq!(
        findings(&project, &[], 0),
        ["warning output-stale web.yaml:9"]
    );

    // As in arnsync's own pull request: the template changed in an earlier commit.
    project.write(OUTPUT, rendered);
    project.write(TEMPLATE, BINDING.replace("port: 80", "port: 81"));
    commit(&project);
    project.run(&["render"]).exits(0);
    for arguments in [&["--base", "HEAD"][..], &["--base", "HEAD", "--offline"]] {
        assert_eq!(findings(&project, arguments, 0), [""; 0]);
    }

    project.configure(&format!("hold: [{{files: {OUTPUT}}}]\n"));
    project.write(OUTPUT, project.read(OUTPUT).replace("port: 81", "port: 82"));
    assert_eq!(findings(&project, &["--base", "HEAD"], 0), [""; 0]);
}

#[test]
fn only_what_a_revision_brings_fails_it() {
    let project = deployed("deployer: argocd\n");
    project.staging.target_group("api").target_type("ip");
    project.write(
        TEMPLATE,
        BINDING.replace("targetGroup $name", "targetGroup \"api\""),
    );
    assert_eq!(
        findings(&project, &["--base", "HEAD"], 1)[0],
        "error tgb-immutable-change web.yaml.gotmpl:8"
    );

    project.write(TEMPLATE, BINDING);
    project.staging.target_group("web").recreate();
    assert_eq!(
        findings(&project, &["--base", "HEAD"], 0),
        [
            "existing tgb-immutable-change web.yaml.gotmpl:8",
            "existing output-stale web.yaml:7"
        ]
    );
    project
        .run(&["check", "--base", "origin/main"])
        .exits(1)
        .says(&["no commit `origin/main`", "fetch-depth"]);
}

#[test]
fn without_answers_nothing_is_missing() {
    let project = deployed("");
    let gone = project.staging.target_group("gone");
    project.write(
        "environments/staging/values.yaml",
        format!("arn: {}\nvpc: vpc-0123abcd\n", gone.id()),
    );
    gone.delete();
    let dead = [
        "error id-dead values.yaml:1",
        "warning id-dead values.yaml:2",
    ];
    assert_eq!(findings(&project, &[], 1), dead);
    project.write("answers.json", project.run(&["inventory"]).exits(0).stdout);

    project.sandbox.reset_calls();
    assert_eq!(
        findings(&project, &["--inventory", "answers.json"], 1),
        dead
    );
    project.run(&["check", "--offline"]).exits(0).says(&[
        "Not checked",
        "--offline",
        "no findings",
    ]);
    assert_eq!(project.sandbox.calls().count(Service::Aws), 0);

    project
        .sandbox
        .aws
        .role(&role(STAGING))
        .deny("elasticloadbalancing:DescribeTargetGroups");
    assert_eq!(findings(&project, &[], 0), dead[1..]);
    project
        .run(&["check"])
        .says(&["Not checked", "DescribeTargetGroups"]);

    project.sandbox.fail("AssumeRole", Fault::AccessDenied);
    project
        .run(&["check"])
        .exits(1)
        .says(&["Not checked", "no findings", "error"]);
}

#[test]
fn a_shared_template_has_each_finding_once() {
    let project = Project::new();
    let render =
        "render: [{template: shared.yaml.tera, output: 'environments/{environment}/a.yaml'}]\n";
    project.configure(&format!("{AND_PRODUCTION}{render}"));
    project.write(
        "shared.yaml.tera",
        "{% for n in [1] %}\nname: {{ environment }}\nvpc: vpc-0123456789abcdef\n{% endfor %}\n",
    );
    project.run(&["render"]).exits(0);
    assert_eq!(
        findings(&project, &["--offline"], 1),
        ["error id-malformed shared.yaml.tera:3"]
    );
    project
        .run(&["check", "--offline"])
        .says(&["rendered for production, staging"]);
}

#[test]
fn formats_for_machines_keep_users_text_as_text() {
    let project = Project::new();
    let binding = BINDING
        .lines()
        .skip(2)
        .collect::<Vec<_>>()
        .join("\n")
        .replace("{{ $name }}", "web");
    project.write(
        "environments/staging/a,b é.yaml",
        binding.replace("{{ targetGroup $name }}", r#""100%\n::stop-commands::x""#),
    );

    let github = project
        .run(&["check", "--offline", "--format", "github"])
        .exits(1)
        .stdout;
    let lines: Vec<&str> = github.lines().collect();
    assert_eq!(lines[1..], ["1 error"]);
    assert!(
        lines[0].starts_with(
            "::error file=environments/staging/a%2Cb é.yaml,line=6,col=19,title=arn-malformed::"
        ),
        "{github}"
    );
    assert_has(lines[0], &["100%25%0A::stop-commands", "%0AFix: "]);

    let sarif = project
        .run(&["check", "--offline", "--format", "sarif"])
        .exits(1)
        .json();
    let result = &sarif["runs"][0]["results"][0];
    let rule = &sarif["runs"][0]["tool"]["driver"]["rules"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&rule["id"], &json!("error"))
    );
    assert_has(
        rule["help"]["markdown"].as_str().unwrap(),
        &["Fix: fill in the field"],
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "environments/staging/a%2Cb%20%C3%A9.yaml"},
            "region": {"startLine": 6, "startColumn": 19},
        })
    );
}

#[test]
fn the_configuration_is_checked_and_rules_are_explained() {
    let project = Project::new();
    project.configure("checks: {tgb-shema: off}\n");
    assert_eq!(
        findings(&project, &["--offline"], 1),
        ["error config-invalid .arnsync.yaml:5"]
    );
    project
        .run(&["check", "--explain", "tgb-schema"])
        .exits(0)
        .says(&["breaks its CRD", "Fix: "]);
    project
        .run(&["check", "--explain", "tgb-shema"])
        .exits(1)
        .says(&["did you mean `tgb-schema`?"]);
}

#[test]
fn the_hooks_run_before_the_first_commit() {
    let project = Project::new();
    Repository::init(project.root()).unwrap();
    project.write(
        "environments/staging/values.yaml",
        "vpc: vpc-0123456789abcdef\n",
    );
    let hooks = include_str!("../../.pre-commit-hooks.yaml");
    let entries: Vec<_> = hooks
        .lines()
        .filter_map(|line| line.strip_prefix("  entry: arnsync "))
        .collect();
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let arguments: Vec<&str> = entry.split(' ').chain(["--base", "HEAD"]).collect();
        project.run(&arguments).exits(1).says(&["id-malformed"]);
    }
}

fn plain_binding(name: &str, arn: &str) -> String {
    format!(
        "apiVersion: elbv2.k8s.aws/v1beta1\nkind: TargetGroupBinding\nmetadata: {{name: {name}}}\nspec:\n  targetGroupARN: {arn}\n  serviceRef: {{name: web, port: 80}}\n"
    )
}

#[test]
fn what_is_doubtful_is_a_warning_and_what_cannot_be_read_is_named() {
    let project = Project::new();
    project.configure("deployer: argocd\n");
    let [web, api] = ["web", "api"].map(|name| project.staging.target_group(name).id());
    project.write("environments/staging/a.yaml", plain_binding("a", &web));
    commit(&project);
    std::fs::remove_file(project.path("environments/staging/a.yaml")).unwrap();
    for (path, text) in [
        ("moved/a.yaml", plain_binding("a", &api)),
        ("moved/kustomization.yaml", "resources: [a.yaml]\n".into()),
        ("moved/unused.yaml", plain_binding("unused", &api)),
        (
            "version.yaml",
            plain_binding("b", &web).replace("v1beta1", "v1"),
        ),
        ("tab.yaml", plain_binding("c", &web) + "\tx: 1\n"),
        (
            "new.yaml.gotmpl",
            plain_binding("d", "{{ targetGroup \"absent\" }}"),
        ),
    ] {
        project.write(&format!("environments/staging/{path}"), text);
    }
    let said = [
        "[tgb-immutable-change]",
        "[tgb-duplicate-target-group]",
        "serves no version",
        "tab.yaml:7",
        "new.yaml: it cannot be rendered",
    ];
    project
        .run(&["check", "--base", "HEAD"])
        .exits(0)
        .says(&said);
}

#[test]
fn a_stray_space_is_found_in_a_subfolder_and_is_old_news_to_the_first_configuration() {
    let project = Project::new();
    project.write(
        "gitops/environments/staging/values.yaml",
        format!("arn: \"{} \"\n", project.staging.target_group("web").id()),
    );
    commit(&project);
    project.write("gitops/.arnsync.yaml", CONFIG);
    project
        .run(&["check", "-C", "gitops", "--format", "github"])
        .exits(1)
        .says(&[
            "file=gitops/environments/staging/values.yaml",
            "a space inside its quotes",
        ]);
    project
        .run(&["check", "-C", "gitops", "--base", "HEAD"])
        .exits(0)
        .says(&["1 already in the base"]);
}
