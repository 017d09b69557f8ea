//! A passing binding, and for each rule an edit that fails it.

use super::*;

const SERVICE: &str = "\
---
apiVersion: v1
kind: Service
metadata: {name: front, namespace: shop}
spec:
  ports: [{name: http, port: 80}]
";

const ARGO: &str =
    "shop => shop\n  annotations: {argocd.argoproj.io/sync-options: 'Force=true, Replace=true'}";

#[test]
fn one_binding_and_its_service() {
    edits(
        "",
        &format!("{BINDING}{SERVICE}"),
        &[
            (
                "Type: ip => Type: IP",
                "error tgb-schema a/x.yaml:8:15 | did you mean `ip`?",
            ),
            (
                "targetType: ip => vpcId: vpc-0000000a",
                "error tgb-schema a/x.yaml:8:3 | write `vpcID`",
            ),
            (
                "targetGroupARN => targetGroupArn",
                "error tgb-schema | write `targetGroupARN`",
            ),
            ("targetType: ip => weight: 3", "warning tgb-schema"),
            ("TG/web/01 => ''", "error tgb-schema a/x.yaml:7 | neither"),
            (" TG/web/01 => ", "error tgb-schema a/x.yaml:7 | neither"),
            ("TG/web/01 => ''\n  targetGroupName: web", ""),
            ("TG/web/01 => null", "error arn-malformed a/x.yaml:7:19"),
            ("TG/web/01 => REPLACE_ME", "error arn-malformed"),
            ("web/01 => web", "error arn-malformed"),
            (
                "targetType: ip => vpcID: vpc-0123456789abcdef01",
                "error arn-malformed a/x.yaml:8",
            ),
            (
                "TG/ => arn:aws:elasticloadbalancing:us-east-1:111111111111:targetgroup/",
                "error tgb-wrong-environment | region us-east-1",
            ),
            (
                "TG/ => arn:aws-cn:elasticloadbalancing:eu-central-1:111111111111:targetgroup/",
                "error tgb-wrong-environment | partition",
            ),
            (
                "TG/ => arn:aws:elasticloadbalancing:eu-central-1:222222222222:targetgroup/",
                "error tgb-wrong-environment | account",
            ),
            (
                "TG/ => arn:aws:elasticloadbalancing:eu-central-1:222222222222:targetgroup/ && targetType: ip => iamRoleArnToAssume: r",
                "",
            ),
            (
                "web/01 => web/99",
                "error tgb-target-group-missing a/x.yaml:7:19 | `web` is now TG/web/01",
            ),
            (
                "ARN: TG/web/01 => Name: wbe",
                "error tgb-target-group-missing | did you mean `web`?",
            ),
            ("ARN: TG/web/01 => Name: web", ""),
            (
                "web/01 => nodes/01",
                "error tgb-target-type-mismatch a/x.yaml:8 | write `targetType: instance`",
            ),
            (
                "web/01 => function/01",
                "error tgb-target-type-mismatch a/x.yaml:7 | lambda",
            ),
            (
                "targetType: ip => vpcID: vpc-0000000b",
                "error tgb-fact-mismatch | write `vpcID: vpc-0000000a`",
            ),
            (
                "targetType: ip => ipAddressType: ipv6",
                "error tgb-fact-mismatch | ipv4",
            ),
            (
                "targetType: ip => targetGroupProtocol: UDP",
                "error tgb-fact-mismatch | TCP",
            ),
            (
                "targetType: ip => vpcID: vpc-0000000a\n  ipAddressType: ipv4\n  targetGroupProtocol: TCP",
                "",
            ),
            (
                "targetType: ip => nodeSelector: {}",
                "error tgb-node-selector-with-ip a/x.yaml:8:3",
            ),
            (
                "port: 80} => port: 81}",
                "error tgb-service-port-missing a/x.yaml:9:35",
            ),
            (
                "port: 80} => port: '80'}",
                "error tgb-service-port-missing | without quotes",
            ),
            ("port: 80} => port: http}", ""),
            (
                "port: 80} => port: 81} && front, namespace: shop => front, namespace: other",
                "",
            ),
            (
                "shop => shop\n  annotations: {argocd.argoproj.io/sync-options: Replace=true}",
                "warning tgb-argo-replace-only a/x.yaml:6",
            ),
            (
                "shop => shop\n  annotations: {argocd.argoproj.io/sync-options: Prune=false}",
                "",
            ),
            (ARGO, "warning tgb-argo-force-replace"),
            (
                "shop => shop\n  labels: {service.k8s.aws/stack-name: x}",
                "warning tgb-reserved-label a/x.yaml:6",
            ),
            ("shop => shop\n  labels: {app: x}", ""),
        ],
    );
    edits("deployer: flux", BINDING, &[(ARGO, "")]);
}

#[test]
fn instance_targets() {
    let binding = BINDING
        .replace("web/01", "nodes/01")
        .replace("targetType: ip", "nodeSelector: {}");
    edits(
        "",
        &format!("{binding}{SERVICE}  type: NodePort\n"),
        &[
            (
                "NodePort => ClusterIP",
                "error tgb-instance-unsupported | type: NodePort",
            ),
            (
                "nodes/01 => quic/01",
                "error tgb-instance-unsupported | QUIC",
            ),
            (
                "nodeSelector: {} => targetType: instance\n  iamRoleArnToAssume: r",
                "error tgb-instance-unsupported a/x.yaml:9",
            ),
        ],
    );
}

#[test]
fn auto_mode() {
    let binding = BINDING.replace("elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1");
    updates(
        "",
        &binding,
        &[
            (
                "targetType: ip => networking: {ingress: [{ports: []}]}",
                "error tgb-auto-mode a/x.yaml:6",
            ),
            (
                "web/01 => api/01",
                "warning tgb-auto-mode | eks:eks-cluster-name",
            ),
            (
                "name: web => name: renamed",
                "warning tgb-auto-mode | is removed",
            ),
            (
                "ARN: TG/web/01 => Name: web",
                "error tgb-auto-mode a/x.yaml:7 | `targetGroup web`",
            ),
            ("kind: => kind: [", ""),
            (ARGO, "error tgb-argo-force-replace"),
            ("web/01 => web/99", "error id-dead"),
        ],
    );
}

#[test]
fn two_bindings_of_one_target_group() {
    let second = BINDING.replace("web", "api");
    const FLAG: &str = "targetType: ip => multiClusterTargetGroup: true";
    edits(
        "",
        &format!("{BINDING}---\n{second}"),
        &[
            (
                "api/01 => web/01",
                "error tgb-duplicate-target-group a/x.yaml:17 | `shop/web` binds",
            ),
            (
                "ARN: TG/api/01 => Name: web",
                "error tgb-duplicate-target-group",
            ),
            (
                &format!("api/01 => web/01 && {FLAG}"),
                "error tgb-duplicate-target-group",
            ),
            (&format!("api/01 => web/01 && {FLAG} && {FLAG}"), ""),
        ],
    );
    expect(
        &check(&[("x.yaml", BINDING), ("../twin/x.yaml", BINDING)]),
        "warning tgb-duplicate-target-group | `twin` binds",
        "twin",
    );
    expect(
        &check(&[("x.yaml", BINDING), ("../twin/x.yaml", &second)]),
        "",
        "apart",
    );
}

#[test]
fn changes_to_a_deployed_binding() {
    const ARN: &str = "web/01 => api/01";
    let flux =
        format!("{ARN} && shop => shop\n  labels: {{kustomize.toolkit.fluxcd.io/force: enabled}}");
    updates(
        "",
        BINDING,
        &[
            (ARN, "warning tgb-immutable-change a/x.yaml:7 | `hash`"),
            (&flux, ""),
            ("web/01 => api/01 && name: web => name: web-2", ""),
            (
                "name: web => name: web-2",
                "warning tgb-rename-same-arn a/x.yaml:4",
            ),
            ("port: 80 => port: 81", ""),
        ],
    );
    updates(
        "deployer: argocd",
        BINDING,
        &[
            (ARN, "error tgb-immutable-change | Argo CD's sync will fail"),
            (&flux, "error tgb-immutable-change"),
            (
                &format!("{ARN} && {ARGO}"),
                "warning tgb-argo-force-replace",
            ),
            (
                "  targetType: ip\n => ",
                "error tgb-immutable-change | `targetType` is removed",
            ),
            (
                "ARN: TG/web/01 => Name: web",
                "error tgb-immutable-change | `targetGroupARN` is removed",
            ),
            ("Type: ip => Type: ip\n  vpcID: vpc-0000000a", ""),
        ],
    );
    updates(
        "deployer: flux",
        BINDING,
        &[
            (ARN, "error tgb-immutable-change | fluxcd.io/force"),
            (&flux, ""),
        ],
    );
    updates(
        "deployer: helm",
        &BINDING.replace("ARN: TG/web/01", "Name: web"),
        &[
            (
                "Name: web => Name: api",
                "warning tgb-immutable-change | read only once",
            ),
            ("Name: web => ARN: TG/web/01", ""),
            (
                "Name: web => ARN: TG/api/01",
                "error tgb-immutable-change | helm upgrade",
            ),
        ],
    );
}

#[test]
fn correcting_a_binding_that_was_refused_is_no_change() {
    let good = format!("{BINDING}  vpcID: vpc-0000000a\n");
    for (right, wrong) in [
        ("Type: ip", "Type: IP"),
        ("TG/web/01", "TODO"),
        ("vpc-0000000a", "vpc-0000000b"),
    ] {
        let base = good.replace(right, wrong);
        let findings = check_with(
            "deployer: helm",
            Some(&[("x.yaml", &base)]),
            &[("x.yaml", &good)],
            Aws::Answers,
        );
        expect(&listed(&findings), "", wrong);
    }
}

#[test]
fn an_ignored_arn_is_not_called_missing() {
    edits(
        "ignoreIds: ['*/web/99']",
        BINDING,
        &[("web/01 => web/99", "")],
    );
}

#[test]
fn a_finding_that_two_environments_ignore_counts_once() {
    let text = BINDING.replace(
        "web/01",
        "web/99 # arnsync-ignore: tgb-target-group-missing",
    );
    let parts = [(); 2].map(|()| check_with("", None, &[("x.yaml", &text)], Aws::Answers));
    assert_eq!(Findings::merge(parts).summary(), "no findings, 1 ignored");
}
