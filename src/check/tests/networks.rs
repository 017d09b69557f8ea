//! VPCs, ports and fixed addresses.

use super::*;

const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: front
  namespace: shop
  annotations:
    LB/type: nlb
    LB/subnets: subnet-0000000a,subnet-0000000b
    LB/eip-allocations: eipalloc-0000000a,eipalloc-0000000b
spec:
  type: LoadBalancer
  ports: [{name: http, port: 80, targetPort: 8080, nodePort: 30080}]
";

#[test]
fn a_target_group_that_outlived_its_vpc() {
    let orphan = "web/01 => orphan/01";
    let expected = "warning target-group-orphaned | vpc-0000dead";
    edits("", BINDING, &[(orphan, expected)]);
    edits("", "group: TG/web/01", &[(orphan, expected)]);
}

#[test]
fn subnets_and_security_groups_of_two_vpcs() {
    const OTHER: &str = "sg-0000000a => sg-0000000b";
    let service = SERVICE
        .replace("type: nlb", "security-groups: sg-0000000a")
        .replace("spec:", "spec:\n  loadBalancerClass: service.k8s.aws/nlb");
    edits("", &service, &[(OTHER, "error vpc-mismatch a/x.yaml:7")]);
    for rest in [
        "EC2NodeClass\nspec:\n  subnetSelectorTerms: [{id: subnet-0000000a}, {tags: {a: b}}]\n  \
         securityGroupSelectorTerms: [{id: sg-0000000a}]",
        "ENIConfig\nspec:\n  subnet: subnet-0000000a\n  securityGroups: [sg-0000000a]",
        "StorageClass\nparameters:\n  subnetId: subnet-0000000a\n  securityGroupIds: sg-0000000a",
    ] {
        let good = format!("apiVersion: v1\nkind: {rest}\n");
        edits("", &good, &[(OTHER, "warning vpc-mismatch a/x.yaml:5")]);
    }
}

#[test]
fn the_ports_that_a_binding_opens() {
    let rule = "  networking: {ingress: [{from: [], ports: [{port: 8080}]}]}";
    let by_ip = format!("{BINDING}{rule}\n---\n{SERVICE}");
    edits(
        "",
        &by_ip,
        &[
            (
                "{port: 8080} => {port: 80}",
                "warning tgb-networking-port | `port: 8080`",
            ),
            ("{port: 8080} => {port: 80} && Port: 8080 => Port: web", ""),
        ],
    );
    let by_node = by_ip
        .replace("web/01", "nodes/01")
        .replace("  targetType: ip\n", "")
        .replace("{port: 8080}", "{port: 30080}");
    let open = |ports: &str| format!("{{port: 30080}} => {ports}");
    edits(
        "",
        &by_node,
        &[
            (
                &open("{port: 80}"),
                "warning tgb-networking-port a/x.yaml:9 | `port: 30080`",
            ),
            (&open("{port: http}"), "warning tgb-networking-port"),
            (
                &open("{port: 80} && , nodePort: 30080 => "),
                "warning tgb-networking-port | a fixed `nodePort`",
            ),
            (&open("{port: 80}, {port: 30080}"), ""),
            (&open("{port: 80}, {protocol: TCP}"), ""),
        ],
    );
}

#[test]
fn a_legacy_load_balancer_has_one_address_for_each_subnet() {
    for settings in ["", "serviceController: legacy"] {
        edits(
            settings,
            SERVICE,
            &[
                (
                    ",eipalloc-0000000b => ",
                    "error svc-static-address-invalid | lists 1",
                ),
                (
                    "type: nlb => type: nlb\n    LB/internal: 'true'",
                    "error svc-static-address-invalid | internal",
                ),
                (
                    "subnet-0000000b => subnet-000000a2",
                    "error svc-subnets-invalid",
                ),
                (",eipalloc-0000000b =>  && LB/type: nlb => classic: x", ""),
            ],
        );
    }
}

#[test]
fn replaced_subnets_keep_their_elastic_ips() {
    const MOVED: &str = "warning svc-address-pairing a/x.yaml:8 | now pairs with";
    let with = |subnets: &str| {
        let subnets = format!("subnet-0000{}", subnets.replace(',', ",subnet-0000"));
        SERVICE.replace("subnet-0000000a,subnet-0000000b", &subnets)
    };
    for (old, new, expected) in [
        ("000a,000b", "000b,000a", MOVED),
        ("dead,000b", "000b,000a", MOVED),
        ("dead,000b", "000a,000b", ""),
        ("000a,000b", "00a2,000b", ""),
        ("000a,dead", "000b,00a2", MOVED),
        (
            "dead,dea2",
            "000a,000b",
            "warning svc-address-pairing | may change zones",
        ),
    ] {
        let base = [("x.yaml", &*with(old))];
        let findings = check_with("", Some(&base), &[("x.yaml", &with(new))], Aws::Answers);
        expect(&listed(&findings), expected, &format!("{old} to {new}"));
    }
    let both_turned = "subnet-0000000a,subnet-0000000b => subnet-0000000b,subnet-0000000a && \
                       0000000a,eipalloc-0000000b => 0000000b,eipalloc-0000000a";
    updates("", SERVICE, &[(both_turned, "")]);
}
