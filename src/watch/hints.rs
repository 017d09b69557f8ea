//! What one run of watching leaves for the next. Losing it loses successors, never correctness.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::arn::Region;
use crate::catalog::Settings;
use crate::lookup::{Need, Query};

/// What is remembered about one environment's ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hints {
    /// The ids in the files that were once seen live.
    pub(super) seen_live: BTreeMap<String, SeenLive>,
    pub(super) denials: Vec<Denial>,
    /// The settings that each id's resource last had, which AWS no longer tells once it is gone.
    pub(super) settings: BTreeMap<String, Settings>,
}

/// What was known about an id when it was last seen live.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SeenLive {
    /// The lookup that picked it out. Its later answer is the id's successor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookup: Option<Query>,
    /// Where it was, unless that is the environment's own region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
}

/// A read that AWS refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Denial {
    pub need: Need,
    pub reason: String,
    /// When the read may be made again.
    pub until: Timestamp,
}

impl Hints {
    /// The settings of this id's resource, when it was last seen.
    pub fn settings_of(&self, id: &str) -> Option<&Settings> {
        self.settings.get(id)
    }

    /// Lets the next run make every read again, since the role may have changed.
    pub fn forget_denials(&mut self) {
        self.denials.clear();
    }

    /// Whether a read was denied so lately that it would not be made again at this time.
    pub fn is_denied(&self, need: &Need, now: Timestamp) -> bool {
        let mut denials = self.denials.iter();
        denials.any(|denial| denial.need == *need && now < denial.until)
    }

    pub(super) fn drop_old_denials(&mut self, now: Timestamp) {
        self.denials.retain(|denial| now < denial.until);
    }
}
