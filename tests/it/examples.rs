//! The folders of `examples/`, against an AWS that holds what their Terraform would create.

use std::path::Path;

use arnsync_sandbox::{Kind, Region};
use walkdir::WalkDir;

use crate::harness::*;
use crate::lookups::hash;

const ALL: [&str; 5] = [
    "alb-helm",
    "nlb-instance-mode",
    "privatelink-kubernetes",
    "privatelink-terraform",
    "target-group-switch",
];

pub fn copy(example: &str) -> Project {
    let project = Project::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples")
        .join(example);
    let entries = WalkDir::new(&folder).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        project.write(name, std::fs::read(file.path()).unwrap());
    }
    project
}

fn provision(aws: &Region) {
    aws.vpc("main");
    for zone in ["b", "a"] {
        aws.subnet(&format!("public-{zone}"))
            .zone(&format!("{REGION}{zone}"))
            .tag("tier", "public");
    }
    for name in ["web-alb", "gateway-nlb", "postgres-nlb"] {
        aws.security_group(name);
    }
    aws.certificate("shop.example.com");
    aws.target_group("web").port(8080);
    aws.target_group("chkout20260101000000000000000001")
        .port(8080)
        .tag("Service", "checkout");
    aws.target_group("gateway")
        .protocol("TCP")
        .port(30080)
        .target_type("instance");
    aws.target_group("postgres").protocol("TCP").port(5432);
    aws.endpoint_service("postgres");
    for cluster in ["staging", "production"] {
        let nlb = aws.load_balancer(&format!("k8s-db-{cluster}"));
        nlb.tag("service.k8s.aws/stack", "db/postgres-nlb")
            .tag("elbv2.k8s.aws/cluster", cluster);
    }
}

pub fn rendered(example: &str) -> Project {
    let project = copy(example);
    provision(&project.staging);
    provision(&project.production);
    project.run(&["render"]).exits(0);
    project
}

#[test]
fn every_example_waits_for_its_terraform_and_then_settles_without_a_finding() {
    for example in ALL {
        copy(example).run(&["render"]).exits(3);
        let project = rendered(example);
        project.run(&["plan"]).exits(0);
        let checked = project.run(&["check", "--format", "json"]).exits(0).json();
        assert_eq!(checked["findings"], serde_json::json!([]), "{checked:#}");
    }
}

#[test]
fn each_account_gets_its_own_arn_and_a_recreation_changes_the_hash_too() {
    let project = rendered("alb-helm");
    let arn = project.production.target_group("web").id();
    let new = project.staging.target_group("web").recreate();
    project
        .run(&["render"])
        .exits(0)
        .says(&["recreated environments/staging/aws.yaml"]);
    for (environment, arn) in [("staging", new), ("production", arn)] {
        assert_has(
            &project.read(&format!("environments/{environment}/aws.yaml")),
            &[&arn, &hash(&arn)],
        );
    }
}

#[test]
fn the_consumer_gets_the_endpoint_services_name() {
    let project = rendered("privatelink-terraform");
    let name = project
        .production
        .get(Kind::EndpointService, "postgres")
        .service_name();
    assert_eq!(
        project.output("environments/production/consumer.tfvars"),
        format!("service_name = \"{name}\"\n")
    );
}

#[test]
fn the_controllers_nlb_is_written_once_it_is_active() {
    let project = copy("privatelink-kubernetes");
    let file = "environments/production/endpoint-service.tfvars";
    let before = project.read(file);
    provision(&project.production);
    let nlb = project
        .production
        .load_balancer("k8s-db-production")
        .state("provisioning");
    project.run(&["render"]).exits(3).says(&["is provisioning"]);
    assert_eq!(project.read(file), before);
    nlb.state("active");
    project.run(&["render"]).exits(0);
    assert_eq!(
        project.read(file),
        before.replace("\"\"", &format!("\"{}\"", nlb.id()))
    );
}

#[test]
fn both_service_forms_list_the_subnets_in_zone_order() {
    let project = rendered("nlb-instance-mode");
    let subnets =
        ["public-a", "public-b"].map(|name| project.production.get(Kind::Subnet, name).id());
    for form in ["instance", "ip"] {
        let service = project.read(&format!(
            "environments/production/alternatives/service-{form}.yaml"
        ));
        assert_has(
            &service,
            &[
                &format!("subnets: {}\n", subnets.join(",")),
                ":certificate/",
            ],
        );
    }
}
