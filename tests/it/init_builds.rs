//! The `builds` that `arnsync init` derives. `peers/init.rs` runs them with the real programs.

use crate::harness::*;
use crate::init::{certificate, unconfigured};

pub const CHART: &str = "apiVersion: v2\nname: service\nversion: 1.0.0\n";
const CONFIG_MAP: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ .Values.a }}'}\n";
const ENVIRONMENTS: [(&str, &str); 2] = [("staging", STAGING), ("production", PRODUCTION)];

fn chart(project: &Project, folder: &str) {
    project.write(&format!("{folder}/Chart.yaml"), CHART);
    project.write(&format!("{folder}/templates/a.yaml"), CONFIG_MAP);
}

/// Writes a file with a certificate for each environment, whose name takes the place of `ENV`.
fn values(project: &Project, path: &str) {
    for (name, account) in ENVIRONMENTS {
        project.write(&path.replace("ENV", name), certificate(account, REGION));
    }
}

fn overlays(project: &Project, application: &str, kustomization: &str) {
    let base = format!("apps/{application}/base/kustomization.yaml");
    project.write(&base, "resources: [a.yaml]");
    project.write(&format!("apps/{application}/base/a.yaml"), CONFIG_MAP);
    values(project, &format!("apps/{application}/overlays/ENV/ids.txt"));
    for (name, _) in ENVIRONMENTS {
        let path = format!("apps/{application}/overlays/{name}/kustomization.yaml");
        project.write(&path, kustomization);
    }
}

/// Runs `init`, and compares the top level's `builds`. No entry may stand for nothing.
#[track_caller]
fn assert_builds(project: &Project, expected: &str) -> Outcome {
    let outcome = project.run(&["init"]).exits(0);
    let written = project.read(".arnsync.yaml");
    let (top, own) = written.split_once("environments:\n").unwrap();
    let builds = top.split_once("builds:\n").map_or("", |(_, builds)| builds);
    assert_eq!(builds, expected, "{}", outcome.text());
    assert!(!own.contains("builds"), "{written}");
    let checked = project.run(&["check", "--offline"]).text();
    assert!(!checked.contains("matches no"), "{checked}");
    outcome
}

#[test]
fn overlays_become_one_glob() {
    let project = unconfigured();
    overlays(&project, "web", "resources: [../../base]");
    overlays(&project, "api", "\u{feff}bases:\r\n- ../../base/\r\n");
    assert_builds(&project, "  - kustomize: apps/*/overlays/{environment}\n")
        .says(&["builds   2, with Helm or Kustomize"]);
}

#[test]
fn no_glob_takes_in_a_kustomization_that_would_fail() {
    for (kustomization, reason) in [
        ("secretGenerator: [{name: a, envs: [.env]}]", "is missing"),
        ("resources: [../../gone]", "is missing"),
        ("resources: [", "is not YAML"),
        ("kind: Component\nresources: [../../base]", "builds   1"),
    ] {
        let project = unconfigured();
        overlays(&project, "web", "resources: [../../base]");
        overlays(&project, "api", kustomization);
        assert_builds(&project, "  - kustomize: apps/web/overlays/{environment}\n").says(&[reason]);
    }
}

#[test]
fn a_remote_base_gives_no_build() {
    let project = unconfigured();
    overlays(&project, "web", "resources: [../../base]");
    let remote = "resources: ['http://127.0.0.1:9/base']";
    project.write("apps/web/base/kustomization.yaml", remote);
    assert_builds(&project, "").says(&[
        "`apps/web/overlays/production` is not built: it needs a remote base",
        "(and 1 more)",
    ]);
}

#[test]
fn only_the_outermost_kustomization_is_built() {
    let project = unconfigured();
    overlays(&project, "web", "resources: [../../base]");
    for (name, _) in ENVIRONMENTS {
        let resources = format!("resources: [../../apps/web/overlays/{name}]");
        project.write(&format!("clusters/{name}/kustomization.yaml"), resources);
    }
    assert_builds(&project, "  - kustomize: clusters/{environment}\n");
}

#[test]
fn a_chart_takes_the_values_files_inside_it() {
    let project = unconfigured();
    for folder in ["charts/web", "charts/api"] {
        chart(&project, folder);
        values(&project, &format!("{folder}/values-ENV.yaml"));
    }
    values(&project, "charts/web/tempo-values-ENV.yaml");
    assert_builds(
        &project,
        "  - helm: charts/*\n    releases: charts/*/values-{environment}.yaml\n",
    );
}

/// Two applications on one chart, and a third with overlays.
pub fn shared_chart_and_overlays() -> Project {
    let project = unconfigured();
    chart(&project, "charts/service");
    values(&project, "apps/web/values-ENV.yaml");
    values(&project, "apps/api/values-ENV.yaml");
    overlays(&project, "blog", "resources: [../../base]");
    project
}

#[test]
fn a_shared_chart_takes_the_files_whose_keys_it_reads() {
    let project = shared_chart_and_overlays();
    project.write("vendored/redis/values-staging.yaml", "sentinel: true");
    assert_builds(
        &project,
        "  - kustomize: apps/blog/overlays/{environment}\n  \
           - helm: charts/service\n    releases: apps/*/values-{environment}.yaml\n",
    );
}

#[test]
fn an_application_tells_its_chart_values_name_and_namespace() {
    let with = |more: &str| {
        let project = unconfigured();
        chart(&project, "charts/service");
        chart(&project, "charts/worker");
        project.write("values/common.yaml", "a: 1");
        values(&project, "values/ENV.yaml");
        for (name, _) in ENVIRONMENTS {
            let application = format!(
                "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: web-{name}}}\n\
                 spec:\n  destination: {{namespace: shop}}\n  source:\n    path: charts/service\n    \
                 helm: {{valueFiles: [/values/common.yaml, ../../values/{name}.yaml], {more}}}\n"
            );
            project.write(&format!("argocd/{name}.yaml"), application);
        }
        project
    };
    assert_builds(
        &with(""),
        "  - helm: charts/service\n    name: web-{environment}\n    namespace: shop\n    \
         values:\n      - values/common.yaml\n      - values/{environment}.yaml\n",
    );
    assert_builds(&with("valuesObject: {a: 2}"), "").says(&["values that are in no file here"]);
}

#[test]
fn a_chart_that_would_fail_or_tell_nothing_gets_no_build() {
    let remote = format!("{CHART}dependencies: [{{name: a, repository: 'oci://127.0.0.1:9'}}]");
    for (file, text, said) in [
        ("Chart.yaml", remote.as_str(), "depends on a remote chart"),
        ("templates/b.yaml", "kind: Application\n", "to Argo CD"),
        (
            "templates/b.yaml",
            "b: {{ required \"b\" .Values.b }}",
            "which values it gets",
        ),
    ] {
        let project = unconfigured();
        chart(&project, "web");
        chart(&project, "api");
        project.write("web/values.yaml", certificate(STAGING, REGION));
        project.write(&format!("api/{file}"), text);
        assert_builds(&project, "  - helm: web\n").says(&["`api` is not built", said]);
    }
}

#[test]
fn a_remote_chart_counts_at_any_depth() {
    let project = unconfigured();
    for (folder, source) in [("web", "file://../lib"), ("lib", "oci://127.0.0.1:9")] {
        let description = format!("{CHART}dependencies: [{{name: a, repository: '{source}'}}]");
        project.write(&format!("{folder}/Chart.yaml"), description);
    }
    values(&project, "web/values-ENV.yaml");
    assert_builds(&project, "").says(&["`web` is not built: it depends on a remote chart"]);
}

#[test]
fn values_that_are_laid_over_each_other_are_not_built_alone() {
    let project = unconfigured();
    chart(&project, "charts/service");
    values(&project, "clusters/ENV/common.values.yaml");
    values(&project, "clusters/ENV/web.values.yaml");
    assert_builds(&project, "");
}

#[test]
fn a_single_cluster_does_not_build_its_unused_bases() {
    let project = unconfigured();
    for folder in ["k8s/base/old", "k8s/web"] {
        project.write(
            &format!("{folder}/kustomization.yaml"),
            "resources: [a.yaml]",
        );
        project.write(&format!("{folder}/a.yaml"), certificate(STAGING, REGION));
    }
    assert_builds(&project, "  - kustomize: k8s/web\n");
}

#[test]
fn an_environment_with_other_builds_lists_its_own() {
    let project = unconfigured();
    values(&project, "envs/ENV/values.yaml");
    chart(&project, "envs/staging/tools");
    project.write("envs/staging/tools/templates/a.yaml", "");
    project.run(&["init"]).exits(0).says(&[
        "\"222222222222\"\n  staging:\n    account: \"111111111111\"\n    \
         builds:\n      - helm: envs/{environment}/tools\n",
    ]);
}
