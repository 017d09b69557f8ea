//! The main job and the printed policy against moto.

use serde_json::{Value, json};

use super::programs::Moto;
use crate::harness::*;

/// CI also runs this one with the installed copies.
#[test]
#[ignore = "needs moto"]
fn a_push_gives_each_environment_its_own_accounts_arn() {
    let mut moto = Moto::start();
    let [staging, production] = [STAGING, PRODUCTION].map(|account| {
        moto.account = account;
        moto.target_group("web")
    });
    let stage = Stage::new(AND_PRODUCTION).set("AWS_ENDPOINT_URL", &moto.url);
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    let world = stage.serve();
    world.push([
        (WEB_TEMPLATE, template("web")),
        (
            "environments/production/web.yaml.tera",
            "arn: {{ targetGroup(name=\"web\") }}\nvpc: {{ vpc(name=\"web\") }}\n".into(),
        ),
    ]);

    assert_eq!(world.repo.open_pulls().len(), 2);
    assert_has(&world.repo.file(BRANCH, WEB).unwrap(), &[&staging, STAGING]);
    assert_has(
        &world
            .repo
            .file("arnsync/production", "environments/production/web.yaml")
            .unwrap(),
        &[&production, PRODUCTION, "vpc: vpc-"],
    );
    world.assert_quiet();
    assert_eq!(
        world.sandbox.calls().count(arnsync_sandbox::Service::Aws),
        0
    );
}

#[test]
#[ignore = "needs moto"]
fn the_printed_policy_is_enough_and_each_of_its_actions_is_needed() {
    let mut moto = Moto::start();
    // moto looks for keys and policies in its default account.
    moto.account = "123456789012";
    moto.target_group("web");
    let subnet = moto.query("ec2", "DescribeSubnets").get("subnetId");
    moto.query(
        "ec2",
        &format!("CreateTags&ResourceId.1={subnet}&Tag.1.Key=Name&Tag.1.Value=web"),
    );
    moto.query(
        "elasticloadbalancing",
        &format!("CreateLoadBalancer&Name=web&Type=network&Subnets.member.1={subnet}"),
    );
    moto.json(
        "ssm",
        "AmazonSSM.PutParameter",
        json!({"Name": "/public/a", "Value": "a", "Type": "String"}),
    );

    let mut project = Project::new();
    project.endpoint = Some(moto.url.clone());
    project.write(".arnsync.yaml", CONFIG.replace(STAGING, moto.account));
    let lookups = [
        "targetGroup \"tag:app=shop\"",
        "vpc \"web\"",
        "subnet \"web\"",
        "loadBalancer \"web\"",
        "securityGroup \"default\" \"vpc=web\"",
        "parameter \"/public/a\"",
    ];
    project.write(
        "environments/staging/ids.txt.gotmpl",
        lookups
            .map(|lookup| format!("{{{{ {lookup} }}}}\n"))
            .concat(),
    );

    let iam = |action: &str, document: &Value| {
        moto.query(
            "iam",
            &format!(
                "{action}={}",
                url::form_urlencoded::byte_serialize(document.to_string().as_bytes())
                    .collect::<String>()
            ),
        )
    };
    let server = moto.query("iam", "CreateUser&UserName=server").get("Arn");
    iam(
        "PutUserPolicy&UserName=server&PolicyName=own&PolicyDocument",
        &json!({
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": "sts:*", "Resource": "*"}],
        }),
    );
    let key = moto.query("iam", "CreateAccessKey&UserName=server");
    let mut printed = project
        .run(&["iam-policy", "--format", "json"])
        .exits(0)
        .json();
    printed["trustPolicy"]["Statement"][0]["Principal"]["AWS"] = server.into();
    iam(
        "CreateRole&RoleName=arnsync&AssumeRolePolicyDocument",
        &printed["trustPolicy"],
    );

    let plan_with = |policy: &Value| {
        moto.enforce(false);
        iam(
            "PutRolePolicy&RoleName=arnsync&PolicyName=read&PolicyDocument",
            policy,
        );
        moto.enforce(true);
        Outcome::of(project.command(&["plan"]).envs([
            ("AWS_ACCESS_KEY_ID", key.get("AccessKeyId")),
            ("AWS_SECRET_ACCESS_KEY", key.get("SecretAccessKey")),
        ]))
    };
    // moto judges every SSM call as if its resource were `*`.
    printed["readPolicy"]["Statement"][1]["Resource"] = "*".into();
    let whole = &printed["readPolicy"];
    plan_with(whole).exits(2);
    let actions = whole["Statement"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|statement| statement["Effect"] == "Allow")
        .flat_map(|statement| statement["Action"].as_array().unwrap());
    let actions: Vec<&str> = actions.map(|action| action.as_str().unwrap()).collect();
    assert_eq!(actions.len(), 7);
    for action in actions {
        let without = serde_json::from_str(
            &whole
                .to_string()
                .replace(&format!("{action}\""), "s3:ListBucket\""),
        )
        .unwrap();
        plan_with(&without).exits(1).says(&[action]);
    }
}
