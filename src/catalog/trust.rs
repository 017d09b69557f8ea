//! Which Kubernetes service accounts may assume an IAM role.
//!
//! Only this is kept of a trust policy, since the rest can hold external ids. Whatever is in doubt counts as
//! trusted: `Deny` statements, the token's issuer and all other conditions are left out.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::reply::Node;
use super::resource::Resource;

/// The field of a role that holds its [`Trust`], as JSON.
const FIELD: &str = "trust";
const WEB_IDENTITY_ACTION: &str = "sts:assumerolewithwebidentity";
const POD_IDENTITY_SERVICE: &str = "pods.eks.amazonaws.com";

/// What a role's trust policy says about pods.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trust {
    /// The subjects whose web identity tokens it accepts.
    pub subjects: Vec<TrustedSubject>,
    /// Whether EKS Pod Identity may assume the role, which needs no such token.
    pub pod_identity: bool,
}

/// A value of a condition on a token's `sub` claim.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TrustedSubject {
    Equals(String),
    /// With `*` and `?` as wildcards.
    Like(String),
}

impl Trust {
    /// The trust of a role, unless its policy could not be read or its inventory is older than the field.
    pub fn of(role: &Resource) -> Option<Self> {
        serde_json::from_str(role.field(FIELD)?).ok()
    }

    /// Keeps what matters of a role's policy, which IAM gives URL-encoded.
    pub(super) fn store(role: Resource, document: Option<String>) -> Resource {
        let trust = document.and_then(|document| Self::parse(&document));
        let json = trust.and_then(|trust| serde_json::to_string(&trust).ok());
        role.with(FIELD, json)
    }

    fn parse(document: &str) -> Option<Self> {
        let decoded = percent_decode_str(document).decode_utf8().ok()?;
        let policy: serde_json::Value = serde_json::from_str(&decoded).ok()?;
        let mut statements = Node(&policy).all("Statement");
        if statements.is_empty() {
            return None;
        }
        statements.retain(|statement| statement.text("Effect").as_deref() == Some("Allow"));
        let pod_identity = statements
            .iter()
            .flat_map(|statement| statement.texts("Principal.Service"))
            .any(|service| service == POD_IDENTITY_SERVICE);
        let subjects = statements
            .into_iter()
            .filter(|statement| allows_web_identity(*statement))
            .flat_map(subjects_of)
            .collect();
        Some(Self {
            subjects,
            pod_identity,
        })
    }
}

fn allows_web_identity(statement: Node) -> bool {
    let has_action = statement.text("NotAction").is_some()
        || statement
            .texts("Action")
            .iter()
            .any(|action| is_like(&action.to_ascii_lowercase(), WEB_IDENTITY_ACTION));
    let is_anyone = |path: &str| statement.texts(path).iter().any(|who| who == "*");
    let has_principal = statement.text("Principal.Federated").is_some()
        || is_anyone("Principal")
        || is_anyone("Principal.AWS");
    has_action && has_principal
}

/// The subjects that a statement's conditions list. Without such a list it accepts every subject.
fn subjects_of(statement: Node) -> Vec<TrustedSubject> {
    let operators = statement.0.get("Condition").and_then(|all| all.as_object());
    let mut subjects = Vec::new();
    for (operator, conditions) in operators.into_iter().flatten() {
        let operator = operator.rsplit(':').next().unwrap_or_default();
        let subject = match operator.trim_end_matches("IfExists") {
            "StringEquals" => TrustedSubject::Equals,
            "StringLike" => TrustedSubject::Like,
            _ => continue,
        };
        for (key, values) in conditions.as_object().into_iter().flatten() {
            if key.to_ascii_lowercase().ends_with(":sub") {
                let values = values
                    .as_array()
                    .map_or(std::slice::from_ref(values), Vec::as_slice);
                let texts = values.iter().filter_map(|value| Node(value).value());
                subjects.extend(texts.map(subject));
            }
        }
    }
    let has_variable = subjects.iter().any(|one| one.text().contains("${"));
    if subjects.is_empty() || has_variable {
        return vec![TrustedSubject::Like("*".to_owned())];
    }
    subjects
}

impl TrustedSubject {
    /// The subject of a service account's tokens.
    pub fn of_service_account(namespace: &str, name: &str) -> String {
        format!("system:serviceaccount:{namespace}:{name}")
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Equals(text) | Self::Like(text) => text,
        }
    }

    /// Whether it accepts a service account. A namespace or name that is `None` may be any.
    pub fn accepts(&self, namespace: Option<&str>, name: Option<&str>) -> bool {
        let parts: Vec<&str> = self.text().split(':').collect();
        let subject = match (namespace, name, &parts[..]) {
            (Some(namespace), Some(name), _) => Self::of_service_account(namespace, name),
            // What is not known is taken to be just what the policy asks for.
            (_, _, [_, _, wanted_namespace, wanted_name]) => Self::of_service_account(
                namespace.unwrap_or(wanted_namespace),
                name.unwrap_or(wanted_name),
            ),
            _ => return matches!(self, Self::Like(pattern) if pattern.contains('*')),
        };
        match self {
            Self::Equals(text) => *text == subject && !text.contains('*'),
            Self::Like(pattern) => is_like(pattern, &subject),
        }
    }
}

/// Matches as IAM does, where `*` stands for any text and `?` for one character.
fn is_like(pattern: &str, text: &str) -> bool {
    let expression = regex::escape(pattern)
        .replace(r"\*", ".*")
        .replace(r"\?", ".");
    Regex::new(&format!("^{expression}$")).is_ok_and(|expression| expression.is_match(text))
}
