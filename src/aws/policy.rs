//! The least IAM policy that allows a set of reads.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::arn::AccountId;
use crate::catalog::Kind;
use crate::lookup::{Need, Part};

/// Collects reads, and writes the policy that allows them.
#[derive(Default)]
pub struct ReadPolicy {
    actions: BTreeSet<String>,
    /// ARNs. A parameter can hold anything, so each is allowed by its name alone.
    parameters: BTreeSet<String>,
    watching: BTreeSet<String>,
}

impl ReadPolicy {
    /// Allows a read in this account, and the reads that would prove one of its ids dead.
    pub fn allow(&mut self, account: &AccountId, need: &Need) {
        match &need.part {
            Part::Item(name) if need.kind == Kind::Parameter => {
                self.parameters.extend(parameter_arn(name, account, need));
            }
            _ if need.kind == Kind::Parameter => {}
            Part::Tags => self.actions.extend(need.kind.spec().tags.action()),
            Part::List | Part::Item(_) => self.actions.extend(need.kind.read_actions()),
        }
    }

    /// Allows the reads that watch an id of this kind. They get a statement of their own, so that
    /// whoever prefers unchecked ids to more permissions can leave it out.
    pub fn allow_watching(&mut self, kind: Kind) {
        self.watching.extend(kind.read_actions());
    }

    pub fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.parameters.is_empty() && self.watching.is_empty()
    }

    pub fn document(&self) -> Value {
        let mut statements = Vec::new();
        if !self.actions.is_empty() {
            statements.push(json!({
                "Sid": "Lookups",
                "Effect": "Allow",
                "Action": self.actions,
                "Resource": "*",
            }));
        }
        if !self.parameters.is_empty() {
            statements.push(json!({
                "Sid": "Parameters",
                "Effect": "Allow",
                "Action": Kind::Parameter.read_actions(),
                "Resource": self.parameters,
            }));
            // The key that AWS manages decrypts for anyone in the account who may get the parameter.
            statements.push(json!({
                "Sid": "NoSecrets",
                "Effect": "Deny",
                "Action": ["kms:Decrypt"],
                "Resource": "*",
                "Condition": {"StringLike": {"kms:EncryptionContext:PARAMETER_ARN": self.parameters}},
            }));
        }
        let watching: Vec<&String> = self.watching.difference(&self.actions).collect();
        if !watching.is_empty() {
            statements.push(json!({
                "Sid": "Watching",
                "Effect": "Allow",
                "Action": watching,
                "Resource": "*",
            }));
        }
        document(statements)
    }
}

pub(super) fn document(statements: Vec<Value>) -> Value {
    json!({"Version": "2012-10-17", "Statement": statements})
}

/// The ARN of a parameter whose name may be an ARN already, and may end in a version or a label.
fn parameter_arn(name: &str, account: &AccountId, need: &Need) -> Option<String> {
    // No parameter has such a name, and in a policy it would allow others.
    if name.contains(['*', '?', '$']) {
        return None;
    }
    if name.starts_with("arn:") {
        return Some(name.split(':').take(6).collect::<Vec<_>>().join(":"));
    }
    let path = name.split(':').next()?.trim_start_matches('/');
    // AWS's public parameters belong to no account.
    let owner = if path.starts_with("aws/service/") {
        ""
    } else {
        account.as_str()
    };
    let region = &need.region;
    let partition = region.partition();
    Some(format!(
        "arn:{partition}:ssm:{region}:{owner}:parameter/{path}"
    ))
}
