//! The examples build with Helm and Kustomize, and their bindings fit the controller's CRD.

use std::process::Command;

use serde_json::{Value, json};

use crate::examples::rendered;
use crate::harness::*;
use crate::lookups::hash;

fn run(project: &Project, line: &str) -> Outcome {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(project.root())
        .env("KUBECONFIG", "/dev/null");
    Outcome::of(&mut command)
}

fn build(project: &Project, line: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&run(project, line).exits(0).stdout).unwrap()
}

/// Kubernetes drops or refuses unknown fields, where JSON Schema allows them.
fn forbid_unknown_fields(schema: &mut Value) {
    let Some(object) = schema.as_object_mut() else {
        return;
    };
    object.values_mut().for_each(forbid_unknown_fields);
    if object.contains_key("properties") {
        object.insert("additionalProperties".into(), false.into());
    }
}

fn validate(project: &Project, binding: &Value) -> Outcome {
    let text =
        std::fs::read_to_string(super::shared("elbv2.k8s.aws_targetgroupbindings.yaml")).unwrap();
    let crd: Value = serde_saphyr::from_str(&text).unwrap();
    let spec = &crd["spec"];
    let api = |version: &Value| {
        format!(
            "{}/{}",
            spec["group"].as_str().unwrap(),
            version["name"].as_str().unwrap()
        )
    };
    let version = spec["versions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| binding["apiVersion"] == api(it));
    let mut schema = version.unwrap()["schema"]["openAPIV3Schema"].clone();
    forbid_unknown_fields(&mut schema);
    project.write("schema.json", schema.to_string());
    project.write("binding.json", binding.to_string());
    run(
        project,
        "python3 -m jsonschema --instance binding.json schema.json",
    )
}

/// The objects hold one binding: valid, named after this ARN, and for a Service that is among them.
#[track_caller]
fn assert_bound(project: &Project, objects: &[Value], name: &str, arn: &str) {
    let of_kind = |kind| objects.iter().filter(move |object| object["kind"] == kind);
    let [binding] = of_kind("TargetGroupBinding").collect::<Vec<_>>()[..] else {
        panic!("{objects:#?}")
    };
    assert_eq!(binding["metadata"]["name"], format!("{name}-{}", hash(arn)));
    assert_eq!(binding["spec"]["targetGroupARN"], arn);
    assert!(
        of_kind("Service")
            .any(|it| it["metadata"]["name"] == binding["spec"]["serviceRef"]["name"])
    );
    validate(project, binding).exits(0);

    let mut miscased = binding.clone();
    miscased["spec"]["vpcId"] = json!("vpc-0123abcd");
    validate(project, &miscased)
        .exits(1)
        .says(&["'vpcId' was unexpected"]);
}

#[test]
#[ignore = "needs helm, Python's jsonschema and ../shared"]
fn the_chart_binds_each_environments_target_group() {
    let project = rendered("alb-helm");
    for (environment, aws) in [
        ("staging", &project.staging),
        ("production", &project.production),
    ] {
        let values = format!(
            "-f environments/{environment}/values.yaml -f environments/{environment}/aws.yaml"
        );
        let objects = build(&project, &format!("helm template web chart {values}"));
        assert_bound(&project, &objects, "web", &aws.target_group("web").id());
    }
    run(&project, "helm template web chart")
        .exits(1)
        .says(&["aws.yaml"]);
}

#[test]
#[ignore = "needs kustomize, Python's jsonschema and ../shared"]
fn the_kustomizations_build() {
    let line = "kustomize build environments/production";
    for (example, name) in [
        ("privatelink-terraform", "postgres"),
        ("nlb-instance-mode", "gateway"),
    ] {
        let project = rendered(example);
        assert_bound(
            &project,
            &build(&project, line),
            name,
            &project.production.target_group(name).id(),
        );
    }

    let load_balancers = |project| {
        build(project, line)
            .iter()
            .filter(|it| it["spec"]["type"] == "LoadBalancer")
            .count()
    };
    let privatelink = rendered("privatelink-kubernetes");
    let project = rendered("nlb-instance-mode");
    assert_eq!(load_balancers(&privatelink), 1);
    let services = "resources: [gateway.yaml, alternatives/service-instance.yaml, alternatives/service-ip.yaml]";
    project.write("environments/production/kustomization.yaml", services);
    assert_eq!(load_balancers(&project), 2);
}
