//! What `arnsync init` derives, with the real `helm` and `kustomize`.

use super::builds::run;
use crate::init_builds::shared_chart_and_overlays;

#[test]
#[ignore = "needs helm and kustomize"]
fn the_derived_builds_run() {
    let project = shared_chart_and_overlays();
    project.run(&["init"]).exits(0);
    let checked = run(&project, &["check", "--offline"]).exits(0).text();
    assert_eq!(checked.matches("Not checked").count(), 1, "{checked}");

    project.write("charts/service/templates/b.yaml", "{{ fail \"no\" }}");
    project.write("apps/blog/base/kustomization.yaml", "resources: [gone]");
    run(&project, &["check", "--offline"]).exits(1).says(&[
        "apps/api/values-production.yaml",
        "apps/web/values-staging.yaml",
        "apps/blog/overlays/staging/kustomization.yaml",
    ]);
}
