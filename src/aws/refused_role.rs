//! A role that does not let this process in: the words for that, and the trust policy that mends it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::failure::Failure;
use super::policy::document;
use super::trust::{ServerTrust, identity_statements};
use crate::base::arn::{Arn, RoleArn};

/// EKS Pod Identity sets this variable in each pod that it serves.
const POD_IDENTITY_VARIABLE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RefusedRole {
    pub role: RoleArn,
    /// The ARN of the role or user that asked.
    pub identity: String,
}

impl RefusedRole {
    /// How the wording begins.
    pub const OPENING: &str = "cannot assume";

    /// Words a denied AssumeRole. `caller` is the process's own ARN, if AWS has told it. Both ARNs come
    /// first, so that they outlast a shortening of the text.
    pub(super) fn message(role: &RoleArn, failure: &Failure, caller: Option<&str>) -> String {
        let identity = caller.map_or_else(|| "this identity".to_owned(), principal);
        format!(
            "{} {role} as {identity}: {failure}; the role must exist, and its trust policy must \
             allow this identity and any external id",
            Self::OPENING
        )
    }

    /// Recognises that wording in an error. A refusal is stored as text, wherever it surfaces: in a
    /// run's error, in a file's problem, or as the reason why ids went unchecked.
    pub fn find_in(text: &str) -> Option<Self> {
        static WORDING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(
                r"{} (arn:\S+) as (arn:\S+): ",
                RefusedRole::OPENING
            ))
            .unwrap()
        });
        let (_, [role, identity]) = WORDING.captures(text)?.extract();
        Some(Self {
            role: role.parse().ok()?,
            identity: identity.to_owned(),
        })
    }

    /// The trust policy that would let the identity in.
    pub fn trust_policy(&self, external_id: Option<&str>) -> Value {
        let terms = ServerTrust {
            role: None,
            external_id,
            pod_identity: std::env::var_os(POD_IDENTITY_VARIABLE).is_some(),
        };
        document(identity_statements(&self.identity, &terms))
    }
}

/// Turns a caller's ARN into what a trust policy names. A session stands for its role, whose path STS
/// does not tell.
fn principal(caller: &str) -> String {
    let role = Arn::parse(caller).and_then(|arn| {
        let session = arn.resource.strip_prefix("assumed-role/")?;
        let (name, _) = session.split_once('/')?;
        let Arn {
            partition, account, ..
        } = arn;
        Some(format!("arn:{partition}:iam::{account}:role/{name}"))
    });
    role.unwrap_or_else(|| caller.to_owned())
}
