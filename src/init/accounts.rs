//! Where an environment's account and region can be read from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::setup::Location;
use crate::base::names::EnvironmentName;
use crate::base::yaml::Node;

/// Reads `staging: 111111111111` and `staging: {account: …, region: …}`, at the top or under `environments`.
pub(super) fn table(root: &Node) -> BTreeMap<EnvironmentName, Location> {
    let rows = ["environments", "envs", "accounts"]
        .iter()
        .find_map(|key| root.get(key))
        .unwrap_or(root);
    let row = |(name, value): &(Node, Node)| {
        let found = Some(found_in(value)).filter(|found| found.account.is_some())?;
        Some((name.text()?.parse().ok()?, found))
    };
    rows.entries().into_iter().filter_map(row).collect()
}

/// The account and region that a scalar is, or that a map has among its values.
pub(super) fn found_in(node: &Node) -> Location {
    let entries = node.entries();
    let texts = || {
        entries
            .iter()
            .map(|(_, value)| value)
            .chain([node])
            .filter_map(Node::text)
    };
    Location {
        account: only(texts().filter_map(|text| text.parse().ok())),
        region: only(texts().filter_map(|text| text.parse().ok())),
    }
}

/// Fills the gaps from the ARNs in the environment's files, where they all agree.
pub(super) fn infer(found: &mut Location, texts: impl Iterator<Item = String>) {
    static ARN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("arn:aws[a-z-]*:[a-z0-9-]+:([a-z0-9-]*):([0-9]{12}):")
            .expect("the pattern is valid")
    });
    if found.account.is_some() && found.region.is_some() {
        return;
    }
    let mut accounts = BTreeSet::new();
    let mut regions = BTreeSet::new();
    for text in texts {
        for (_, [region, account]) in ARN.captures_iter(&text).map(|arn| arn.extract()) {
            accounts.extend(account.parse().ok());
            regions.extend(region.parse().ok());
        }
    }
    found.account = found.account.take().or(only(accounts));
    found.region = found.region.take().or(only(regions));
}

/// The value that all of them are, if they agree.
fn only<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values = values.into_iter();
    values
        .next()
        .filter(|first| values.all(|other| other == *first))
}
