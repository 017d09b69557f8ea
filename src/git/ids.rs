//! Converts between our commit ids and libgit2's.

use git2::Oid;

use crate::base::names::CommitId;

pub(super) fn oid(commit: &CommitId) -> Result<Oid, git2::Error> {
    commit.as_str().parse()
}

pub(super) fn commit_id(oid: Oid) -> anyhow::Result<CommitId> {
    oid.to_string().parse().map_err(anyhow::Error::msg)
}
