//! Tells a person why a lookup has no match, and what to write instead.

use crate::base::text;
use crate::catalog::{NameRule, Selector};
use crate::lookup::{Inventory, Query};
use crate::watch::naming::{self, NameOrigin};

/// How many possible successors are named.
const MAX_SUCCESSORS: usize = 3;

/// The advice that takes a search of the listing, if there is any.
pub(super) fn suggestion(inventory: &Inventory, query: &Query) -> Option<String> {
    let near = || {
        let near = inventory.near_names(query);
        (!near.is_empty()).then(|| format!("did you mean {}?", text::quoted_list(&near)))
    };
    wildcard(query)
        .or_else(|| generated_name(inventory, query))
        .or_else(near)
}

/// The advice for a lookup that is right as far as anyone can tell.
pub(super) fn patience(query: &Query) -> String {
    format!(
        "it is filled in once the {} is there and ready",
        query.kind().noun()
    )
}

/// For a `*` that was meant as a wildcard.
fn wildcard(query: &Query) -> Option<String> {
    const LITERAL: &str = "lookups have no wildcards, so `*` matches only itself";
    let kind = query.kind();
    let text = query.name.as_ref().or(query.prefix.as_ref());
    // `*.example.com` is a real name of a certificate or a distribution.
    let is_domain = matches!(
        kind.spec().name_rule,
        NameRule::Domain | NameRule::DomainOrWildcard
    );
    let is_meant = |text: &&String| {
        let rest = text.strip_prefix("*.").filter(|_| is_domain);
        rest.unwrap_or(text).contains('*')
    };
    let Some(text) = text.filter(is_meant) else {
        let has_one = query.tags.values().any(|value| value.contains('*'));
        return has_one.then(|| format!("{LITERAL}; give the tag's whole value"));
    };
    let start = text.split('*').next().unwrap_or_default();
    Some(if start.is_empty() || !kind.takes(Selector::Prefix) {
        format!("{LITERAL}; give the whole name{}", or_a_tag(query))
    } else {
        format!(
            "{LITERAL}; write `{}` to match the start of a name",
            by_prefix(query, start)
        )
    })
}

/// For a name that Terraform or a controller made up, and will not make up again.
fn generated_name(inventory: &Inventory, query: &Query) -> Option<String> {
    let name = query.name.as_ref()?;
    let origin = naming::origin_of(name);
    // With the resource itself there, its state or another selector is what missed.
    if origin == NameOrigin::Chosen || inventory.has_name(query) {
        return None;
    }
    let start = "this name looks generated, so it will not come back";
    let prefix = match origin {
        NameOrigin::GeneratedFrom(prefix) if query.kind().takes(Selector::Prefix) => prefix,
        _ if query.kind().takes(Selector::Tag) => {
            return Some(format!("{start}; look it up by a `tag:KEY=VALUE`"));
        }
        _ => return None,
    };
    let lasting = by_prefix(query, prefix);
    let matches = inventory.matches(&lasting).unwrap_or_default();
    let names = matches
        .iter()
        .filter_map(|found| found.names.iter().find(|name| name.starts_with(prefix)));
    let names: Vec<&String> = names.take(MAX_SUCCESSORS).collect();
    Some(match names.as_slice() {
        [] => format!("{start}; write `{lasting}`, which matches its successor once there is one"),
        [only] => format!("{start}; `{only}` has taken its place, so write `{lasting}`"),
        several => format!(
            "{start}; its successor may be {}, so write `{lasting}` with a `tag:KEY=VALUE` that tells them apart",
            text::quoted_list(several)
        ),
    })
}

fn by_prefix(query: &Query, prefix: &str) -> Query {
    Query {
        name: None,
        prefix: Some(prefix.to_owned()),
        ..query.clone()
    }
}

fn or_a_tag(query: &Query) -> &'static str {
    if query.kind().takes(Selector::Tag) {
        ", or a `tag:KEY=VALUE`"
    } else {
        ""
    }
}
