//! What is kept of a Terraform plan. This is also all that a server is told about one.

use std::collections::{BTreeMap, HashSet};

use aws_lc_rs::digest::{SHA256, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::arn::{AccountId, Region};
use crate::catalog::Kind;

/// The resources of one or more plans.
#[derive(Debug, Default)]
pub struct Changes {
    /// Those of the kinds in the catalog, whether they change or not.
    pub resources: Vec<Change>,
    /// How many resources are deleted or replaced, of each type that has ARNs but no lookup.
    pub unknown_types: BTreeMap<String, usize>,
}

impl Changes {
    /// Drops what several plans repeat, which would otherwise look like two matches of one lookup.
    pub fn remove_repeats(&mut self) {
        // A change sorts before the same resource left alone, so that the change is what stays.
        self.resources
            .sort_unstable_by(|a, b| (a.action, &a.address).cmp(&(b.action, &b.address)));
        let mut seen_ids = HashSet::new();
        let mut seen_others = HashSet::new();
        let is_first = self.resources.iter().map(|change| match &change.before {
            Some(before) if !before.ids.is_empty() => {
                seen_ids.insert((change.kind, &before.ids, &before.account, &before.region))
            }
            _ => seen_others.insert(change),
        });
        let mut is_first = is_first.collect::<Vec<bool>>().into_iter();
        self.resources.retain(|_| is_first.next() == Some(true));
    }

    /// How many resources are deleted or replaced.
    pub fn destroyed(&self) -> usize {
        let resources = self.resources.iter();
        resources.filter(|change| change.action.destroys()).count()
    }
}

/// What a plan does to one resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PlannedChange")]
pub struct Change {
    /// Its address in Terraform, such as `module.shop.aws_lb_target_group.web[0]`.
    pub address: String,
    pub kind: Kind,
    pub action: Action,
    /// Why it is deleted or replaced, such as "`port` changes".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Absent if it is created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Facts>,
    /// Absent if it is deleted or left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Facts>,
    /// Whether a parameter gets another value, or an alias another key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redirected: bool,
    /// The fields of lookups, such as `cidr`, whose configured values change. The values are not kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_fields: Vec<String>,
    /// Whether one of its ids spells out a sensitive name, so that it must not leave the machine.
    #[serde(skip)]
    pub has_sensitive_id: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[schemars(rename = "PlannedAction")]
pub enum Action {
    Delete,
    Replace,
    /// It stays, but a lookup may see it differently.
    Update,
    Create,
    /// Nothing that a lookup goes by changes. It may be moved, imported or forgotten.
    NoOp,
}

impl Action {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// Whether the resource that exists now goes away.
    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }
}

/// What a lookup or a binding can tell about a resource. What the plan does not know, or marks as
/// sensitive, is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "PlannedResource")]
pub struct Facts {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    /// A name that is yet to be generated is its prefix and `…`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// Further names, such as a certificate's alternative names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<TagDigest>,
    /// Whether a name or a tag is missing here, because it is unknown or sensitive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    /// The names of the load balancers that it is attached to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load_balancers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vpc_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_type: Option<String>,
    /// A role's path, which is part of its ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Whether a hosted zone is private.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<bool>,
}

/// The first 48 bits of the SHA-256 of a tag's key, a zero byte and its value.
///
/// A plan does not mark a secret in a default tag, and a lookup only has to compare tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TagDigest(u64);

impl TagDigest {
    pub(super) fn of(key: &str, value: &str) -> Self {
        let digest = digest(&SHA256, format!("{key}\0{value}").as_bytes());
        let start = digest.as_ref().iter().take(6);
        Self(start.fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }
}

/// Stands for the part of a name that Terraform generates during the apply.
pub(super) const GENERATED_PART: char = '…';

impl Facts {
    /// The start of its name, if the rest is yet to be generated.
    pub(super) fn generated_from(&self) -> Option<&str> {
        let mut names = self.names.iter();
        names.find_map(|name| name.strip_suffix(GENERATED_PART))
    }

    /// Whether it may be in this account and region. What either side does not state fits.
    pub(super) fn may_be_in(&self, account: Option<&AccountId>, region: Option<&Region>) -> bool {
        let accounts = self.account.as_ref().zip(account);
        let regions = self.region.as_ref().zip(region);
        accounts.is_none_or(|(a, b)| a == b) && regions.is_none_or(|(a, b)| a == b)
    }
}

/// The time of which a question is asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    After,
}

impl Change {
    /// The resource before or after the apply, if it exists then.
    pub(super) fn facts(&self, side: Side) -> Option<&Facts> {
        match (side, self.action) {
            (Side::Before, _) | (Side::After, Action::NoOp) => self.before.as_ref(),
            (Side::After, _) => self.after.as_ref(),
        }
    }

    /// The end of its address, such as `web[0]`.
    pub(super) fn short_name(&self) -> &str {
        let start = self.address.find(".aws_").map_or(0, |dot| dot + 1);
        let resource = &self.address[start..];
        resource.split_once('.').map_or(resource, |(_, name)| name)
    }
}
