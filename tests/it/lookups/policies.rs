//! What `iam-policy` prints.

use serde_json::{Value, json};

use crate::harness::*;

const ISSUER: &str = "token.actions.githubusercontent.com";

fn trust(project: &Project, options: &str) -> Value {
    let mut arguments = vec!["iam-policy", "--only", "trust"];
    arguments.extend(options.split(' '));
    project.run(&arguments).exits(0).json()["Statement"].take()
}

#[test]
fn parameters_are_allowed_wherever_they_stand_or_else_named() {
    let project = Project::new();
    project.write(
        WEB_TEMPLATE,
        "a: {{ parameter \"/aws/service/eks/ami\" }}\n\
         {{ if eq (vpc \"main\" \"field=cidr\") \"10.0.0.0/8\" }}\n\
         b: {{ parameter \"/rare\" \"region=us-east-1\" }}\n\
         c: {{ parameter (print \"/by/\" .environment) }}\n\
         {{ end }}\n\
         d: {{ parameter \"/*\" }}\n",
    );
    let printed = project.run(&["iam-policy", "--only", "read"]).exits(0);
    assert_eq!(
        printed.json()["Statement"][1]["Resource"],
        json!([
            "arn:aws:ssm:eu-central-1::parameter/aws/service/eks/ami",
            "arn:aws:ssm:us-east-1:111111111111:parameter/rare",
        ])
    );
    let denial = &printed.json()["Statement"][2];
    assert_eq!(denial["Effect"], "Deny");
    assert_eq!(
        denial["Condition"]["StringLike"]["kms:EncryptionContext:PARAMETER_ARN"],
        printed.json()["Statement"][1]["Resource"]
    );
    printed.says(&["whose name is computed", "web.yaml.gotmpl:4"]);
}

#[test]
fn watching_the_present_ids_gets_a_statement_of_its_own() {
    let project = Project::new();
    let own_role = project
        .staging
        .create(arnsync_sandbox::Kind::IamRole, "shop")
        .id();
    let foreign_queue = "arn:aws:sqs:eu-central-1:333333333333:orders";
    project.write(
        "environments/staging/task.json",
        json!([own_role, foreign_queue]).to_string(),
    );
    project.write(WEB_TEMPLATE, template("web"));
    let statements = || {
        project
            .run(&["iam-policy", "--only", "read"])
            .exits(0)
            .json()["Statement"]
            .take()
    };
    let watching =
        json!({"Sid": "Watching", "Effect": "Allow", "Action": ["iam:ListRoles"], "Resource": "*"});
    assert_eq!(statements()[1], watching);
    project.configure("pasted: ignore\n");
    assert_eq!(statements()[1], Value::Null);
}

#[test]
fn pod_identity_may_tag_its_session() {
    let statements = trust(
        &Project::new(),
        &format!("--server-role {} --pod-identity", role(PRODUCTION)),
    );
    let tagging = json!({"Effect": "Allow", "Action": "sts:TagSession", "Principal": {"AWS": role(PRODUCTION)}});
    assert_eq!(statements[1], tagging);
}

#[test]
fn jobs_are_trusted_on_the_base_branch_in_either_form_of_subject() {
    let project = Project::new();
    let subject = |options| {
        trust(&project, options)[0]["Condition"]["StringEquals"][format!("{ISSUER}:sub")].take()
    };
    assert_eq!(
        subject("--actions acme/gitops"),
        "repo:acme/gitops:ref:refs/heads/main"
    );
    project.configure("baseBranch: trunk\n");
    assert_eq!(
        subject("--actions acme@12/gitops@345"),
        "repo:acme@12/gitops@345:ref:refs/heads/trunk"
    );
    assert_eq!(
        subject("--actions acme/gitops --actions-branch next --actions-environment prod"),
        json!([
            "repo:acme/gitops:ref:refs/heads/next",
            "repo:acme/gitops:environment:prod"
        ])
    );
    for wrong in ["acme@12/gitops", "acme/*", "acme@*/gitops@*"] {
        project
            .run(&["iam-policy", "--actions", wrong])
            .says(&["with both ids"]);
    }
}

#[test]
fn pull_request_jobs_and_other_issuers_are_trusted_on_request() {
    let issuer = "git.example.com/_services/token";
    let options =
        format!("--actions acme/gitops --actions-pull-requests --actions-issuer https://{issuer}");
    let subjects = [
        "repo:acme/gitops:ref:refs/heads/main",
        "repo:acme/gitops:pull_request",
        "repo:acme/gitops:ref:refs/heads/gh-readonly-queue/main/*",
    ];
    assert_eq!(
        trust(&Project::new(), &options),
        json!([{
            "Effect": "Allow",
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Principal": {"Federated": [format!("arn:aws:iam::{STAGING}:oidc-provider/{issuer}")]},
            "Condition": {
                "StringEquals": {format!("{issuer}:aud"): "sts.amazonaws.com"},
                "StringLike": {format!("{issuer}:sub"): subjects},
            },
        }])
    );
}
