//! A passing Service, and for each rule an edit that fails it.

use super::*;

const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: postgres
  namespace: db
  annotations:
    LB/type: external
    LB/nlb-target-type: instance
    LB/scheme: internal
    more: x
spec:
  type: LoadBalancer
  ports: [{name: sql, port: 5432, nodePort: 30432}]
";

const LEGACY: &str = "external => nlb &&     LB/nlb-target-type: instance\n => ";

#[test]
fn annotations_of_the_controller() {
    let local =
        |more: &str| format!("more: x => {more} && spec: => spec:\n  externalTrafficPolicy: Local");
    edits(
        "",
        SERVICE,
        &[
            (
                ": instance => : IP",
                "error svc-target-type-invalid a/x.yaml:8 | did you mean `ip`?",
            ),
            (": instance => : ip", ""),
            (
                "external => nlb-instance",
                "error svc-target-type-invalid a/x.yaml:7",
            ),
            (
                "LB/nlb-target => LB/target",
                "error svc-target-type-invalid a/x.yaml:8",
            ),
            (
                "more: x => LB/healthcheck-interval: 10",
                "error svc-annotation-invalid a/x.yaml:10 | quotes",
            ),
            (
                "more: x => more: yes",
                "error svc-annotation-invalid | a boolean",
            ),
            ("more: x => more: '10'", ""),
            (
                ": internal => : private",
                "error svc-annotation-invalid a/x.yaml:9",
            ),
            (
                "more: x => LB/ip-address-type: ipv6",
                "error svc-annotation-invalid",
            ),
            (
                "more: x => LB/proxy-protocol: 'true'",
                "error svc-annotation-invalid",
            ),
            (
                "more: x => LB/name: a23456789012345678901234567890123",
                "error svc-annotation-invalid",
            ),
            ("more: x => LB/name: a2345678901234567890123456789012", ""),
            (
                "more: x => LB/ssl-ports: sql, 443",
                "error svc-annotation-invalid | `443`",
            ),
            ("more: x => LB/ssl-ports: sql, 5432", ""),
            (
                "more: x => LB/additional-resource-tags: a=b,c",
                "error svc-annotation-invalid | `c`",
            ),
            ("more: x => LB/additional-resource-tags: a=b\\,c, d=,", ""),
            ("more: x => LB/subnets: subnet-0000000a, private-b", ""),
            (
                "more: x => LB/subnets: subnet-0000000a, subnet-0000dead",
                "error svc-subnets-invalid | subnet-0000dead",
            ),
            (
                "more: x => LB/subnets: subnet-0000000a,subnet-000000a2",
                "error svc-subnets-invalid | both in a",
            ),
            (
                "more: x => LB/subnets: subnet-0000000a,subnet-0000000c",
                "error svc-subnets-invalid | different VPCs",
            ),
            (
                "more: x => LB/subnets: private-z",
                "warning svc-subnets-invalid",
            ),
            (
                "more: x => LB/eip-allocations: eipalloc-1",
                "error svc-static-address-invalid | internal",
            ),
            (
                "more: x => LB/eip-allocations: eipalloc-1 && : internal => : internet-facing",
                "",
            ),
            (
                "more: x => LB/private-ipv4-addresses: 10.0.0.1 && : internal => : internet-facing",
                "error svc-static-address-invalid",
            ),
            (
                "more: x => LB/private-ipv4-addresses: 10.0.0.1\n    LB/subnets: private-a,private-b",
                "error svc-static-address-invalid | lists 2",
            ),
            ("more: x => LB/security-groups: sg-0000000a, edge", ""),
            (
                "more: x => LB/security-groups: sg-0000dead",
                "error svc-security-group-missing",
            ),
            (
                "more: x => LB/security-groups: group",
                "warning svc-security-group-missing | Name tag",
            ),
            (
                "more: x => LB/ssl-cert: CERT/aa,arn:aws:iam::111111111111:server-certificate/old",
                "",
            ),
            (
                "more: x => LB/ssl-cert: CERT/aa,CERT/bb",
                "error certificate-unusable | expired",
            ),
            (
                "more: x => LB/ssl-cert: CERT/cc",
                "error certificate-unusable | does not exist",
            ),
            (
                "more: x => LB/ssl-cert: arn:aws:acm:us-east-1:111111111111:certificate/aa",
                "error certificate-unusable | us-east-1",
            ),
            (
                "more: x => LB/healthcheck-port: '5432'",
                "warning svc-health-check-mismatch",
            ),
            ("more: x => LB/healthcheck-port: '30432'", ""),
            (
                "more: x => LB/healthcheck-port: '5432' && : instance => : ip",
                "",
            ),
            (
                &local("LB/healthcheck-protocol: TCP"),
                "warning svc-health-check-mismatch | TCP",
            ),
            (
                &local("LB/proxy-protocol: '*'"),
                "warning svc-health-check-mismatch | proxy",
            ),
            (
                &local("LB/proxy-protocol: '*'\n    LB/healthcheck-port: traffic-port"),
                "",
            ),
        ],
    );
}

#[test]
fn who_owns_a_service() {
    let wrong_scheme = format!("{LEGACY} && : internal => : private");
    let with_class =
        |class: &str| format!("{wrong_scheme} && spec: => spec:\n  loadBalancerClass: {class}");
    edits(
        "",
        SERVICE,
        &[
            (
                "    LB/nlb-target-type: instance\n => ",
                "warning svc-owner-ambiguous a/x.yaml:7 | no load balancer",
            ),
            (
                LEGACY,
                "warning svc-owner-ambiguous | unless a controller claims it",
            ),
            (&format!("{LEGACY} && more: x => LB/internal: 'true'"), ""),
            (
                "external => nlb && : instance => : ip && : internal => : internet-facing",
                "warning svc-owner-ambiguous | registers instances",
            ),
            (&wrong_scheme, ""),
            (
                &with_class("service.k8s.aws/nlb"),
                "error svc-annotation-invalid",
            ),
            (&with_class("eks.amazonaws.com/nlb"), ""),
            (&with_class("example.com/other"), ""),
        ],
    );
    edits(
        "serviceController: legacy",
        SERVICE,
        &[(
            LEGACY,
            "warning svc-owner-ambiguous | `db/postgres`: the legacy provider",
        )],
    );
    edits("serviceController: auto-mode", SERVICE, &[(LEGACY, "")]);
    edits(
        "serviceController: load-balancer-controller",
        SERVICE,
        &[
            (LEGACY, ""),
            (&wrong_scheme, "error svc-annotation-invalid"),
        ],
    );
}

#[test]
fn changes_to_a_deployed_service() {
    const SCHEME: &str = ": internal => : internet-facing";
    updates(
        "",
        SERVICE,
        &[
            (
                SCHEME,
                "error svc-disruptive-change a/x.yaml:9 | `the-service` uses it",
            ),
            (
                "external => nlb-ip",
                "warning svc-disruptive-change a/x.yaml:7",
            ),
            (
                "spec: => spec:\n  loadBalancerClass: service.k8s.aws/nlb",
                "warning svc-disruptive-change a/x.yaml:12",
            ),
            ("more: x => more: z", ""),
            (&format!("{SCHEME} && postgres => public"), ""),
        ],
    );
    updates(
        "",
        &SERVICE.replace("postgres", "redis"),
        &[(SCHEME, "warning svc-disruptive-change")],
    );
}

#[test]
fn the_certificates_of_an_ingress() {
    let ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: web\n  annotations:\n    \
                   alb.ingress.kubernetes.io/certificate-arn: CERT/aa\n";
    edits(
        "",
        ingress,
        &[(
            "CERT/aa => CERT/bb",
            "error certificate-unusable a/x.yaml:6",
        )],
    );
}
