//! Certificates that are about to expire, and what renews them.

use std::collections::BTreeSet;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::inventory::Inventory;
use super::query::Query;
use crate::base::clock;
use crate::catalog::Resource;

/// ACM renews its own certificates earlier than this, so one that is this close needs a person.
const WARNING_DAYS: i32 = 30;

fn expiry(certificate: &Resource) -> Option<Timestamp> {
    certificate.field("expires")?.parse().ok()
}

/// The day on which an issued certificate expires, if that is near. It changes only with the date.
pub fn expires_soon(certificate: &Resource) -> Option<Date> {
    let day = expiry(certificate)?.to_zoned_datetime(TimeZone::UTC).date();
    let is_near = day <= clock::today().saturating_add(WARNING_DAYS.days());
    (is_near && certificate.unusable.is_none()).then_some(day)
}

impl Inventory {
    /// For a certificate that expires soon, the query's match that expires last among those that have
    /// all of its names. One that lacks a name would break that host, and a tie would be a guess.
    pub fn renewal(&self, query: &Query, old: &Resource) -> Option<&Resource> {
        fn names(certificate: &Resource) -> BTreeSet<&String> {
            certificate
                .names
                .iter()
                .chain(&certificate.aliases)
                .collect()
        }
        expires_soon(old)?;
        let candidates = self.candidates(query).ok()?.into_iter().flatten();
        let mut later: Vec<&Resource> = candidates
            .filter(|new| new.unusable.is_none() && expiry(new) > expiry(old))
            .filter(|new| names(new).is_superset(&names(old)))
            .collect();
        later.sort_by_key(|new| (expiry(new), &new.id));
        later.dedup_by_key(|new| &new.id);
        let latest = later.pop()?;
        let is_tied = later
            .last()
            .is_some_and(|other| expiry(other) == expiry(latest));
        (!is_tied).then_some(latest)
    }
}
