//! The rules for Ingresses, storage and service accounts, on what the real `helm` and `kustomize` produce.

use arnsync_sandbox::Kind;

use super::builds::{CHART, findings, run};
use crate::check::commit;
use crate::harness::*;
use crate::renaming::binding;
use crate::rules::{policy, trusting_only};

const TEMPLATE: &str = "charts/service/templates/all.yaml";
const WEB_VALUES: &str = "apps/web/values-staging.yaml";
const API_VALUES: &str = "apps/api/values-staging.yaml";
const NONE: [&str; 0] = [];

const INGRESS: &str = "\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: NAME
  annotations:
    alb.ingress.kubernetes.io/group.name: GROUP
    alb.ingress.kubernetes.io/scheme: SCHEME
spec:
  ingressClassName: alb
";

const CLASS: &str = "\
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: scratch
  annotations: {kustomize.toolkit.fluxcd.io/force: enabled}
provisioner: ebs.csi.aws.com
parameters:
  type: {{ .Values.type }}
";

/// Configures one release of the chart for each folder in `apps`. `more` are further keys of that entry.
fn configure(project: &Project, more: &str) {
    project.configure(&format!(
        "deployer: flux\npath: apps/*/values-{{environment}}.yaml\nbuilds:\n  - helm: charts/service\n    \
         releases: apps/*/values-{{environment}}.yaml\n    {more}\n"
    ));
}

fn with_chart(template: &str) -> Project {
    let project = Project::new();
    configure(&project, "");
    project.write("charts/service/Chart.yaml", CHART);
    project.write(TEMPLATE, template);
    project
}

#[test]
#[ignore = "needs helm"]
fn a_service_account_is_not_judged_by_a_made_up_name() {
    let account = |name: &str| {
        format!(
            "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n  annotations:\n    \
             eks.amazonaws.com/role-arn: {{{{ .Values.role }}}}\n"
        )
    };
    let project = with_chart(&account("{{ .Release.Name }}-pods"));
    let role = project.staging.create(Kind::IamRole, "web");
    role.trust_policy(&policy(&trusting_only("shop:front-pods")));
    project.write(WEB_VALUES, format!("a: 1\nrole: {}\n", role.id()));
    let mismatch = [format!("role-trust-mismatch {WEB_VALUES}:2")];
    assert_eq!(findings(&project, &[], 0), NONE);
    configure(&project, "name: front");
    assert_eq!(findings(&project, &[], 0), NONE);
    configure(&project, "name: web");
    assert_eq!(findings(&project, &[], 1), mismatch);
    configure(&project, "namespace: tools");
    assert_eq!(findings(&project, &[], 1), mismatch);

    configure(&project, "");
    project.write(TEMPLATE, account("web"));
    assert_eq!(findings(&project, &[], 1), mismatch);
}

#[test]
#[ignore = "needs helm"]
fn releases_conflict_only_in_a_group_that_they_really_share() {
    let ingress = |group: &str| {
        INGRESS
            .replace("NAME", "{{ .Release.Name }}")
            .replace("GROUP", group)
            .replace("SCHEME", "{{ .Values.scheme }}")
    };
    let project = with_chart(&ingress("shop"));
    project.write(API_VALUES, "scheme: internal\n");
    project.write(WEB_VALUES, "a: 1\nscheme: internet-facing\n");
    assert_eq!(
        findings(&project, &[], 1),
        [format!("ingress-group-conflict {WEB_VALUES}:2")]
    );

    project.write(TEMPLATE, ingress("{{ .Release.Namespace }}"));
    assert_eq!(findings(&project, &[], 0), NONE);
    configure(&project, "namespace: shop");
    assert_eq!(findings(&project, &[], 1).len(), 1);
}

#[test]
#[ignore = "needs helm"]
fn aws_is_not_asked_for_a_made_up_name() {
    let ingress = "\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/listen-ports: '[{\"HTTPS\": 443}]'
    alb.ingress.kubernetes.io/load-balancer-name: {{ .Release.Name }}-has-twenty-nine-more-letters-x
spec:
  ingressClassName: alb
  rules:
    - host: {{ .Release.Name }}.example.com
";
    let by_name =
        binding("web", "{{ .Release.Name }}").replace("targetGroupARN", "targetGroupName");
    let project = with_chart(&format!("{ingress}---\n{by_name}"));
    project.write(WEB_VALUES, "group: web\n");
    assert_eq!(findings(&project, &[], 0), NONE);
    configure(&project, "name: web");
    run(&project, &["check"]).exits(1).says(&[
        "[ingress-annotation-invalid]",
        "[ingress-certificate-missing]",
        "[tgb-target-group-missing]",
    ]);

    // A value is not made up just because it equals the release's name.
    configure(&project, "");
    project.write(TEMPLATE, by_name.replace(".Release.Name", ".Values.group"));
    assert_eq!(
        findings(&project, &[], 1),
        [format!("tgb-target-group-missing {WEB_VALUES}:1")]
    );
}

#[test]
#[ignore = "needs helm"]
fn flux_does_not_recreate_the_objects_of_a_chart() {
    let forced = "web\n  annotations: {kustomize.toolkit.fluxcd.io/force: enabled}";
    let binding = binding("NAME", "{{ .Values.arn }}").replace("NAME", forced);
    let project = with_chart(&format!("{CLASS}---\n{binding}"));
    let group = project.staging.target_group("web");
    project.write(WEB_VALUES, format!("type: gp2\narn: {}\n", group.id()));
    commit(&project);
    project.write(
        WEB_VALUES,
        format!("type: gp3\narn: {}\n", group.recreate()),
    );
    assert_eq!(
        findings(&project, &["--base", "HEAD"], 1),
        [
            format!("storage-immutable-change {WEB_VALUES}:1"),
            format!("tgb-immutable-change {WEB_VALUES}:2")
        ]
    );
    let checked = run(&project, &["check", "--base", "HEAD"]);
    assert!(
        !checked.text().contains("annotate it"),
        "{}",
        checked.text()
    );
}

#[test]
#[ignore = "needs helm"]
fn the_edit_for_a_chart_without_releases_goes_in_its_own_values() {
    let project = Project::new();
    project.configure("path: charts/{environment}\nbuilds: [{helm: 'charts/{environment}'}]\n");
    project.write("charts/staging/Chart.yaml", CHART);
    project.write(
        "charts/staging/templates/binding.yaml",
        binding("web", "{{ .Values.arn }}"),
    );
    let arn = project.staging.target_group("web").id();
    project.write("charts/staging/values.yaml", format!("arn: {arn}\n"));
    run(&project, &["check", "--rehearse"])
        .exits(1)
        .says(&["]` to `charts/staging/values.yaml`"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_built_ingress_is_checked_beside_flux_and_a_component_is_not_built_alone() {
    const PATCH: &str = "environments/staging/internal/scheme.yaml";
    let project = Project::new();
    project.configure("builds: [{kustomize: 'environments/{environment}/*'}]\n");
    let ingress = INGRESS.replace("NAME", "web").replace("GROUP", "shop");
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
                metadata: {name: web}\nspec: {path: ./environments/staging/web}\n";
    for (file, text) in [
        (
            "web/kustomization.yaml",
            "resources: [ingress.yaml]\ncomponents: [../internal]\n",
        ),
        ("web/sync.yaml", flux),
        (
            "web/ingress.yaml",
            &ingress.replace("SCHEME", "internet-facing"),
        ),
        (
            "internal/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: scheme.yaml}]\n",
        ),
    ] {
        project.write(&format!("environments/staging/{file}"), text);
    }
    project.write(PATCH, ingress.replace("SCHEME", "internal"));
    assert_eq!(findings(&project, &["-e", "staging"], 0), NONE);
    project.write(PATCH, ingress.replace("SCHEME", "private"));
    assert_eq!(
        findings(&project, &["-e", "staging"], 1),
        [format!("ingress-annotation-invalid {PATCH}:7")]
    );
}
