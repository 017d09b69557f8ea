//! The trust policy that lets the server, or GitHub Actions jobs, assume a role.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde_json::{Value, json};

use super::policy::document;
use crate::base::arn::RoleArn;
use crate::base::names::{BranchName, RepoName};

/// How the server is let in.
pub struct ServerTrust<'a> {
    /// Without it, the policy has a placeholder.
    pub role: Option<&'a RoleArn>,
    pub external_id: Option<&'a str>,
    /// Under EKS Pod Identity, the server's session tags follow it into the role.
    pub pod_identity: bool,
}

/// Which GitHub Actions jobs are let in.
pub struct ActionsTrust<'a> {
    pub repository: &'a ActionsRepository,
    pub issuer: &'a Issuer,
    /// How the ARNs of IAM's resources start in each account, such as `arn:aws:iam::111111111111`.
    pub accounts: BTreeSet<String>,
    pub branches: BTreeSet<&'a BranchName>,
    /// GitHub's deployment environments. A job that names one has it in its subject, and no branch.
    pub environments: &'a [String],
    /// Also the jobs of pull requests, and of the branches' merge queues.
    pub pull_requests: bool,
}

/// A repository as a token's subject spells it: `OWNER/NAME`, or `OWNER@ID/NAME@ID`.
#[derive(Clone, Debug)]
pub struct ActionsRepository(String);

impl ActionsRepository {
    pub fn has_ids(&self) -> bool {
        self.0.contains('@')
    }
}

impl FromStr for ActionsRepository {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn without_id(part: &str) -> Option<&str> {
            let (name, id) = part.split_once('@')?;
            (!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit())).then_some(name)
        }
        let names = text.split_once('/').and_then(|(owner, name)| {
            Some(format!("{}/{}", without_id(owner)?, without_id(name)?))
        });
        match names.as_deref().unwrap_or(text).parse::<RepoName>() {
            Ok(_) => Ok(Self(text.to_owned())),
            Err(_) => Err(format!(
                "`{text}` is not a repository such as `acme/gitops`, or `acme@12/gitops@345` with both ids"
            )),
        }
    }
}

/// An OIDC issuer as IAM spells it: its URL without `https://`.
#[derive(Clone, Debug)]
pub struct Issuer(String);

impl FromStr for Issuer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.trim_start_matches("https://").trim_end_matches('/');
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/".contains(c);
        if bare.is_empty() || !bare.chars().all(is_plain) {
            return Err(format!(
                "`{text}` is not an issuer such as `https://github.example.com/_services/token`"
            ));
        }
        Ok(Self(bare.to_owned()))
    }
}

pub fn trust_policy(server: Option<ServerTrust>, actions: Option<ActionsTrust>) -> Value {
    let mut statements = server.map(server_statements).unwrap_or_default();
    statements.extend(actions.map(actions_statement));
    document(statements)
}

fn server_statements(server: ServerTrust) -> Vec<Value> {
    let placeholder = "SERVER-ROLE-ARN (give it with --server-role)";
    let identity = server.role.map_or(placeholder, RoleArn::as_str);
    identity_statements(identity, &server)
}

/// Lets in the role or user `identity`, on the terms of `server`.
pub(super) fn identity_statements(identity: &str, server: &ServerTrust) -> Vec<Value> {
    let principal = json!({"AWS": identity});
    let mut assume = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal});
    if let Some(id) = server.external_id {
        assume["Condition"] = json!({"StringEquals": {"sts:ExternalId": id}});
    }
    let mut statements = vec![assume];
    if server.pod_identity {
        statements
            .push(json!({"Effect": "Allow", "Action": "sts:TagSession", "Principal": principal}));
    }
    statements
}

fn actions_statement(actions: ActionsTrust) -> Value {
    let Issuer(issuer) = actions.issuer;
    let providers: Vec<String> = actions
        .accounts
        .iter()
        .map(|account| format!("{account}:oidc-provider/{issuer}"))
        .collect();
    let mut condition = json!({"StringEquals": {format!("{issuer}:aud"): "sts.amazonaws.com"}});
    // Only a merge queue's branches need a wildcard.
    let operator = if actions.pull_requests {
        "StringLike"
    } else {
        "StringEquals"
    };
    condition[operator][format!("{issuer}:sub")] = match subjects(&actions).as_slice() {
        [only] => json!(only),
        several => json!(several),
    };
    json!({
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": providers},
        "Condition": condition,
    })
}

fn subjects(actions: &ActionsTrust) -> Vec<String> {
    let mut contexts = Vec::new();
    for branch in &actions.branches {
        contexts.push(format!("ref:refs/heads/{branch}"));
    }
    for environment in actions.environments {
        contexts.push(format!("environment:{}", environment.replace(':', "%3A")));
    }
    if actions.pull_requests {
        contexts.push("pull_request".to_owned());
        for branch in &actions.branches {
            contexts.push(format!("ref:refs/heads/gh-readonly-queue/{branch}/*"));
        }
    }
    let ActionsRepository(repository) = actions.repository;
    contexts
        .iter()
        .map(|context| format!("repo:{repository}:{context}"))
        .collect()
}
