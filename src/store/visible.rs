//! Which repositories a handle on the store shows. Filtering here means that no page can forget to.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::names::RepoId;

#[derive(Clone)]
pub(super) enum Visible {
    All,
    Only(Arc<BTreeSet<RepoId>>),
}

impl Visible {
    pub fn includes(&self, repository: RepoId) -> bool {
        match self {
            Self::All => true,
            Self::Only(ids) => ids.contains(&repository),
        }
    }

    /// The argument for `($1 = '' OR $1 LIKE '% ' || CAST(repository AS TEXT) || ' %')`, which a query
    /// needs if it has a `LIMIT`.
    pub fn argument(&self) -> String {
        match self {
            Self::All => String::new(),
            Self::Only(ids) => {
                let ids: Vec<String> = ids.iter().map(RepoId::to_string).collect();
                format!(" {} ", ids.join(" "))
            }
        }
    }
}
