//! A passing Ingress, and for each rule an edit that fails it.

use super::*;

const INGRESS: &str = "\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  annotations:
    ALB/target-type: ip
    more: x
spec:
  ingressClassName: alb
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: front, port: {number: 80}}}
";

const SERVICE: &str = "\
---
apiVersion: v1
kind: Service
metadata: {name: front, namespace: shop}
spec:
  ports: [{name: http, port: 80}]
";

/// The class `alb`, whose parameters are `SETTINGS`.
const CLASS: &str = "\
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: alb}
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: main}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata: {name: main}
spec: {SETTINGS}
";

const HTTPS: &str = r#"more: x => ALB/listen-ports: '[{"HTTPS": 443}]'"#;

/// Adds each row's annotations to `good`.
#[track_caller]
fn annotations(good: &str, rows: &[(&str, &str)]) {
    for (annotation, expected) in rows {
        let edit = format!("more: x => ALB/{}", annotation.replace('\n', "\n    ALB/"));
        edits("", good, &[(&edit, expected)]);
    }
}

#[test]
fn values_of_annotations() {
    const INVALID: &str = "error ingress-annotation-invalid a/x.yaml:8";
    annotations(
        INGRESS,
        &[
            ("success-codes: 204", INVALID),
            ("success-codes: '204'", ""),
            ("scheme: public", INVALID),
            ("scheme: internet-facing", ""),
            ("backend-protocol: https", INVALID),
            ("backend-protocol-version: GRPC", ""),
            ("ip-address-type: dualstack-without-public-ipv4", ""),
            ("group.name: Shop", INVALID),
            ("group.name: shop.v2", ""),
            ("group.order: '1001'", INVALID),
            ("group.order: 1001", INVALID),
            ("group.order: '-1000'", ""),
            ("healthcheck-interval-seconds: 10s", INVALID),
            ("shield-advanced-protection: 'yes'", INVALID),
            ("shield-advanced-protection: 'True'", ""),
            ("load-balancer-name: shop_web", INVALID),
            ("load-balancer-name: shop-web", ""),
            ("inbound-cidrs: 10.0.0.0/8, 192.0.2.1", INVALID),
            ("inbound-cidrs: 10.0.0.0/8, ::/0", ""),
            ("tags: a=b,c", INVALID),
            ("tags: a=b\\,c, d=", ""),
            ("auth-idp-oidc: '{issuer: a}'", INVALID),
            ("listen-ports: '[{HTTP: 80}]'", INVALID),
            (r#"listen-ports: '{"HTTP": 80}'"#, INVALID),
            (r#"listen-ports: '[{"HTTP": "80"}]'"#, INVALID),
            (r#"listen-ports: '[{"TCP": 80}]'"#, INVALID),
            ("listen-ports: '[]'", INVALID),
            (r#"listen-ports: '[{"HTTP": 80, "HTTPS": 443}]'"#, ""),
            (
                "ssl-redirect: '443'\nlisten-ports: '[{\"HTTP\": 80}]'",
                INVALID,
            ),
            (
                "ssl-redirect: '443'\nlisten-ports: '[{\"HTTPS\": 443}]'",
                "",
            ),
            ("ssl-redirect: '443'\ncertificate-arn: CERT/aa", ""),
            ("ssl-redirect: '443'", "warning ingress-annotation-invalid"),
        ],
    );
}

#[test]
fn only_the_controllers_ingresses_are_judged() {
    let wrong = |more: &str| format!("more: x => ALB/scheme: public && {more}");
    let no_class = "  ingressClassName: alb\n => ";
    edits(
        "",
        INGRESS,
        &[
            (&wrong("Name: alb => Name: nginx"), ""),
            (&wrong("Name: alb => Name: aws-alb"), "error ingress-ann"),
            (&wrong(no_class), "warning ingress-annotation-invalid"),
            (
                &wrong("ALB/target-type: ip => kubernetes.io/ingress.class: nginx"),
                "",
            ),
            (
                "more: x => more: 1 && Name: alb => Name: nginx",
                "error ingress-annotation-invalid | a number",
            ),
        ],
    );
    let auto_mode = "serviceController: auto-mode";
    edits(auto_mode, INGRESS, &[(&wrong("web => web"), "")]);

    let default = "{name: alb} => {name: alb, annotations: \
                   {ingressclass.kubernetes.io/is-default-class: 'true'}}";
    edits(
        "",
        &format!("{INGRESS}{CLASS}"),
        &[
            (&wrong("ingress.k8s.aws/alb => eks.amazonaws.com/alb"), ""),
            (&wrong("SETTINGS => scheme: internal"), ""),
            (&wrong(&format!("{no_class} && {default}")), "error ingress"),
        ],
    );
}

#[test]
fn actions_conditions_and_transforms() {
    const INVALID: &str = "error ingress-action-invalid a/x.yaml:7";
    const REDIRECT: &str = r#"{"type": "redirect", "redirectConfig": {"statusCode": "HTTP_301"}}"#;
    let good = INGRESS
        .replace(
            "ALB/target",
            &format!("ALB/actions.go: '{REDIRECT}'\n    ALB/target"),
        )
        .replace(
            "front, port: {number: 80}",
            "go, port: {name: use-annotation}",
        )
        + SERVICE;
    let action = |json: &str| format!("{REDIRECT} => {json}");
    let forward = |targets: &str| {
        let settings = format!(r#""forwardConfig": {{"targetGroups": [{targets}]}}"#);
        action(&format!(r#"{{"type": "forward", {settings}}}"#))
    };
    let front = r#"{"serviceName": "front", "servicePort": "80", "weight": 1}"#;
    edits(
        "",
        &good,
        &[
            (
                "name: go, => name: got,",
                "error ingress-action-invalid a/x.yaml:18 | did you mean `go`?",
            ),
            (&action(&format!("[{REDIRECT}]")), INVALID),
            (&action(r#"{"type": "redirect",}"#), INVALID),
            (&action(r#"{"type": "redirect"}"#), INVALID),
            (&action(r#"{"type": "forward"}"#), INVALID),
            (r#""redirect" => "Redirect""#, INVALID),
            (r#""HTTP_301" => "HTTP_301", "port": 443"#, INVALID),
            ("redirectConfig => RedirectConfig && \"type => \"Type", ""),
            (
                &action(r#"{"type": "forward", "targetGroupArn": "TG/web/01"}"#),
                "",
            ),
            (
                &action(r#"{"type": "forward", "targetGroupName": "web"}"#),
                "",
            ),
            (
                &action(r#"{"type": "forward", "targetGroupName": "wbe"}"#),
                "error ingress-action-invalid | did you mean `web`?",
            ),
            (&forward(&format!("{front}, {front}")), ""),
            (
                &forward(&format!(r#"{front}, {{"targetGroupName": "web"}}"#)),
                INVALID,
            ),
            (&forward(r#"{"serviceName": "front"}"#), INVALID),
            (
                &forward(&front.replace("80", "81")),
                "error ingress-backend-invalid a/x.yaml:7",
            ),
        ],
    );
    const CONDITION: &str = "error ingress-action-invalid a/x.yaml:8";
    annotations(
        INGRESS,
        &[
            ("actions.unused: no JSON", ""),
            (r#"conditions.front: '{"field": "source-ip"}'"#, CONDITION),
            (r#"conditions.front: '[{"field": "source-ip"}]'"#, CONDITION),
            (
                r#"conditions.front: '[{"field": "source-ip", "sourceIpConfig": {"values": ["::/0"]}}]'"#,
                "",
            ),
            (
                r#"transforms.front: '[{"type": "url-rewrite"}]'"#,
                CONDITION,
            ),
            (
                r#"transforms.front: '[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{}]}}]'"#,
                "",
            ),
        ],
    );
}

#[test]
fn backends() {
    const INSTANCE: &str = "type: ip => type: instance";
    const DEFAULT: &str = "    ALB/target-type: ip\n => ";
    let on_service = "front, namespace: shop => front, namespace: shop, annotations: \
                      {ALB/target-type: ip}";
    edits(
        "",
        &format!("{INGRESS}{SERVICE}{CLASS}"),
        &[
            (
                INSTANCE,
                "error ingress-backend-invalid a/x.yaml:7 | ClusterIP",
            ),
            (
                DEFAULT,
                "warning ingress-backend-invalid a/x.yaml:16 | default",
            ),
            (
                &format!("{INSTANCE} &&   ports: =>   type: NodePort\n  ports:"),
                "",
            ),
            (&format!("{INSTANCE} && {on_service}"), ""),
            (&format!("{DEFAULT} && SETTINGS => targetType: ip"), ""),
            (
                &format!("{INSTANCE} && namespace: shop => namespace: other"),
                "",
            ),
            (
                "number: 80 => number: 81",
                "error ingress-backend-invalid a/x.yaml:17",
            ),
            ("number: 80 => name: http", ""),
            (
                "path: / => path: /*",
                "error ingress-backend-invalid a/x.yaml:15",
            ),
            (
                "path: / => path: /* && Prefix => ImplementationSpecific",
                "",
            ),
        ],
    );
}

#[test]
fn subnets_and_security_groups() {
    annotations(
        INGRESS,
        &[
            ("subnets: subnet-0000000a, private-b", ""),
            (
                "subnets: subnet-0000000a,subnet-0000dead",
                "error ingress-subnets-invalid a/x.yaml:8 | subnet-0000dead",
            ),
            (
                "subnets: subnet-0000000a,subnet-000000a2",
                "error ingress-subnets-invalid | both in a",
            ),
            (
                "subnets: subnet-0000000a",
                "warning ingress-subnets-invalid",
            ),
            (
                "security-groups: sg-0000dead",
                "error ingress-security-group-missing",
            ),
            (
                "security-groups: edge\nsubnets: subnet-0000000a,private-b",
                "",
            ),
            (
                "security-groups: sg-0000000b\nsubnets: subnet-0000000a,private-b",
                "error vpc-mismatch a/x.yaml:8",
            ),
        ],
    );
}

#[test]
fn certificates_that_the_controller_discovers() {
    let host = |host: &str| format!("{HTTPS} && shop.example.com => {host}");
    let unknown = host("shop.example.net");
    edits(
        "",
        &format!("{INGRESS}{CLASS}"),
        &[
            (HTTPS, ""),
            (&unknown, "error ingress-certificate-missing a/x.yaml:12"),
            (
                &host("a.b.example.com"),
                "error ingress-certificate-missing",
            ),
            (
                &host("expired.example.org"),
                "error ingress-certificate-missing",
            ),
            (&host("''"), "error ingress-certificate-missing | no host"),
            (
                &format!("{HTTPS} &&   rules: =>   tls: [{{hosts: [example.net]}}]\n  rules:"),
                "error ingress-certificate-missing a/x.yaml:11",
            ),
            ("example.com => example.net", ""),
            (
                &format!("{unknown} && SETTINGS => certificateArn: [CERT/aa]"),
                "",
            ),
            (
                &format!("{unknown} && target-type: ip => create-acm-cert: 'true'"),
                "",
            ),
            (
                &format!("{unknown} && {{name: main}} => {{name: other}}"),
                "warning ingress-certificate-missing",
            ),
        ],
    );
}

#[test]
fn the_members_of_a_group_must_agree() {
    const CONFLICT: &str = "error ingress-group-conflict a/second.yaml";
    const PORT_8080: &str = r#"listen-ports: '[{"HTTP": 8080}]'"#;
    let member = |name: &str, annotations: &str| {
        let annotations = format!("group.name: one\n{annotations}").replace('\n', "\n    ALB/");
        INGRESS
            .replace("name: web", &format!("name: {name}"))
            .replace("more: x", &format!("ALB/{annotations}"))
    };
    let pair = |first: &str, second: &str| check(&[("first.yaml", first), ("second.yaml", second)]);
    for (first, second, expected) in [
        ("scheme: internal", "scheme: internet-facing", CONFLICT),
        ("scheme: internal", "group.order: '2'", ""),
        (
            "subnets: subnet-0000000a,private-b",
            "subnets: private-b, subnet-0000000a",
            "",
        ),
        (
            "security-groups: edge,sg-0000000a",
            "security-groups: sg-0000000a,edge",
            CONFLICT,
        ),
        ("tags: a=1,b=2", "tags: c=3, a=1", ""),
        ("tags: a=1,b=2", "tags: b=3", CONFLICT),
        (
            "shield-advanced-protection: 'true'",
            "shield-advanced-protection: 'True'",
            "",
        ),
        (
            "inbound-cidrs: 10.0.0.0/8",
            "inbound-cidrs: 0.0.0.0/0",
            CONFLICT,
        ),
        (
            "inbound-cidrs: 10.0.0.0/8",
            &format!("inbound-cidrs: 0.0.0.0/0\n{PORT_8080}"),
            "",
        ),
        (PORT_8080, &PORT_8080.replace("HTTP", "HTTPS"), CONFLICT),
        ("ssl-policy: a", "ssl-policy: b", ""),
        (
            "ssl-policy: a\ncertificate-arn: CERT/aa",
            "ssl-policy: b\ncertificate-arn: CERT/aa",
            CONFLICT,
        ),
        ("certificate-arn: CERT/aa", "ssl-redirect: '443'", ""),
    ] {
        expect(
            &pair(&member("a", first), &member("b", second)),
            expected,
            second,
        );
    }

    let internal = member("a", "scheme: internal");
    let public = member("b", "scheme: internet-facing");
    let elsewhere = public.replace("name: one", "name: two");
    expect(&pair(&internal, &elsewhere), "", "another group");
    let class = CLASS.replace("SETTINGS", "scheme: internal");
    expect(
        &pair(&(internal + &class), &public),
        "",
        "the class decides",
    );

    let with_default = |name: &str| {
        member(name, "scheme: internal")
            + "  defaultBackend: {service: {name: a, port: {number: 1}}}\n"
    };
    expect(
        &pair(&with_default("a"), &with_default("b")),
        CONFLICT,
        "two default backends",
    );
}
