//! Notices that a pull request was opened or pushed to, without listing all that there ever were.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::listing::Listing;
use crate::base::names::PullNumber;
use crate::base::text;

const PREFIX: &str = "refs/pull/";
/// How many numbers after the newest pull request are looked at. Issues take numbers too.
const LOOK_AHEAD: i64 = 100;
/// How often all refs are listed, which finds a reopened pull request and one after a longer gap.
const WHOLE_LISTING_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// The last known head of each of a repository's pull requests.
#[derive(Default)]
pub(super) struct PullRefs {
    /// The start of a commit's id is enough to tell that it has changed, and takes little memory.
    heads: BTreeMap<PullNumber, u64>,
    listed_whole: Option<Instant>,
}

impl PullRefs {
    /// The refs to ask for: all of them if that is due, and otherwise the `open` ones and the next to come.
    pub fn prefixes(&self, open: &[PullNumber]) -> Vec<String> {
        if self.is_whole_listing_due() {
            return vec![PREFIX.to_owned()];
        }
        let newest = self.heads.keys().next_back().map_or(0, |number| number.0);
        let next = (1..=LOOK_AHEAD).map(|step| PullNumber(newest.saturating_add(step)));
        let numbers = open.iter().copied().chain(next);
        numbers
            .map(|number| format!("{PREFIX}{number}/head"))
            .collect()
    }

    /// Takes in the answer to these prefixes.
    pub fn update(&mut self, prefixes: &[String], listing: &Listing) {
        if prefixes.iter().any(|prefix| prefix == PREFIX) {
            self.heads.clear();
            self.listed_whole = Some(Instant::now());
        }
        let heads = listing.refs.iter().filter_map(|(name, commit)| {
            let number = name.strip_prefix(PREFIX)?.strip_suffix("/head")?;
            let start = u64::from_str_radix(commit.as_str().get(..16)?, 16).ok()?;
            Some((PullNumber(number.parse().ok()?), start))
        });
        self.heads.extend(heads);
    }

    /// A digest of every head; empty if there are none.
    pub fn digest(&self) -> String {
        if self.heads.is_empty() {
            return String::new();
        }
        let bytes = self.heads.values().flat_map(|start| start.to_be_bytes());
        text::sha256_hex(Vec::from_iter(bytes))
    }

    fn is_whole_listing_due(&self) -> bool {
        self.listed_whole
            .is_none_or(|time| time.elapsed() >= WHOLE_LISTING_EVERY)
    }
}
