//! What crosses the network: listing, fetching and pushing.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use anyhow::anyhow;
use git2::{
    AutotagOption, ErrorClass, ErrorCode, FetchOptions, Oid, PushOptions, RemoteCallbacks,
    Repository,
};

use super::cache::Cache;
use super::connection::Connection;
use super::ids::oid;
use super::listing::{self, Listing};
use super::refs::Refs;
use super::transport;
use crate::base::failure::{NeedsPerson, Raced, TryAgain};
use crate::base::names::{BranchName, CommitId, PullNumber};
use crate::base::text;

const BRANCH_PREFIX: &str = "refs/heads/";
/// How much of what the server prints during a push is kept.
const MAX_MESSAGE_BYTES: usize = 4096;

impl Cache<'_> {
    /// Lists the branches as they were at `since` or later, and fetches the default one.
    ///
    /// Runs that start together share one listing.
    pub fn refs(&self, since: Instant) -> anyhow::Result<Arc<Refs>> {
        let connection = Connection::to(self.remote)?;
        let _alone = self.slot.alone();
        if let Some((asked, refs)) = &*self.slot.listed.lock()
            && *asked >= since
        {
            return Ok(refs.clone());
        }
        self.list(connection, &[]).map(|(refs, _)| refs)
    }

    /// Lists the branches afresh, and in the same request the heads of pull requests that are new or `open`.
    ///
    /// Returns a digest that changes when one of those does. It is empty if there are no pull requests.
    pub fn list_with_pulls(&self, open: &[PullNumber]) -> anyhow::Result<String> {
        let connection = Connection::to(self.remote)?;
        let _alone = self.slot.alone();
        let mut pulls = self.slot.pulls.lock();
        let prefixes = pulls.prefixes(open);
        let (_, listing) = self.list(connection, &prefixes)?;
        pulls.update(&prefixes, &listing);
        Ok(pulls.digest())
    }

    /// Lists the branches and the refs with `more_prefixes`, fetches the default branch, and keeps the
    /// result for other runs. The caller must be alone in the cache.
    fn list(
        &self,
        connection: Connection,
        more_prefixes: &[String],
    ) -> anyhow::Result<(Arc<Refs>, Listing)> {
        let asked = Instant::now();
        let prefixes = [&[BRANCH_PREFIX.to_owned()], more_prefixes].concat();
        let listing = listing::list(&connection, &prefixes, &mut self.slot.protocol.lock())?;
        let refs = branches_of(&listing);
        if let Some((name, head)) = refs.default_head()
            && !self.holds(oid(head)?)?
        {
            let known_refs = listing::advertisement(&name.reference(), head);
            self.with_remote(connection, Some(known_refs), |repository, remote| {
                self.download(repository, remote, &[(name.reference(), head)], 1)
            })?;
        }
        let mut listed = self.slot.listed.lock();
        let refs = Arc::new(refs.dated(listed.as_ref().map(|(_, earlier)| &**earlier)));
        *listed = Some((asked, refs.clone()));
        Ok((refs, listing))
    }

    /// Fetches each commit that is not held yet, by the full name of a ref that points at it.
    pub fn fetch(&self, wanted: &[(String, &CommitId)]) -> anyhow::Result<()> {
        let mut missing = Vec::new();
        for (reference, commit) in wanted {
            if !self.holds(oid(commit)?)? {
                missing.push((reference.clone(), *commit));
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        self.deepen(&missing, 1)
    }

    /// Fetches `depth` commits of each ref's history.
    pub(super) fn deepen(&self, wanted: &[(String, &CommitId)], depth: i32) -> anyhow::Result<()> {
        let connection = Connection::to(self.remote)?;
        let _alone = self.slot.alone();
        self.with_remote(connection, None, |repository, remote| {
            self.download(repository, remote, wanted, depth)
        })
    }

    fn download(
        &self,
        repository: &Repository,
        remote: &mut git2::Remote,
        wanted: &[(String, &CommitId)],
        depth: i32,
    ) -> anyhow::Result<()> {
        let mut options = FetchOptions::new();
        options.depth(depth).download_tags(AutotagOption::None);
        let names: Vec<&str> = wanted
            .iter()
            .map(|(reference, _)| reference.as_str())
            .collect();
        remote.download(&names, Some(&mut options)).map_err(blame)?;
        for (reference, commit) in wanted {
            if !self.holds(oid(commit)?)? {
                return Err(Raced(reference.clone()).into());
            }
            // The next fetch offers these as what it has. Hashed, because `a` and `a/b` cannot both be refs.
            let local = format!("refs/fetched/{}", &text::sha256_hex(reference)[..16]);
            repository.reference(&local, oid(commit)?, true, "")?;
        }
        Ok(())
    }

    pub(super) fn holds(&self, object: Oid) -> Result<bool, git2::Error> {
        Ok(self.repository.odb()?.exists(object))
    }

    /// Moves or deletes a branch, but only from `old`. `None` stands for no such branch.
    pub fn push(
        &self,
        branch: &BranchName,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> anyhow::Result<()> {
        let connection = Connection::to(self.remote)?;
        let expected = old.map(oid).transpose()?.unwrap_or(Oid::ZERO_SHA1);
        let unexpected_head = RefCell::new(None);
        let refusal = RefCell::new(None);
        let messages = RefCell::new(Vec::new());
        let mut callbacks = RemoteCallbacks::new();
        // The commit that is checked here also goes to the server as the old value, which closes the race.
        callbacks.push_negotiation(|updates| {
            match updates.iter().find(|update| update.src() != expected) {
                Some(update) => {
                    *unexpected_head.borrow_mut() = Some(update.src());
                    Err(git2::Error::from_str("stale lease"))
                }
                None => Ok(()),
            }
        });
        // A refused ref is no error to libgit2.
        callbacks.push_update_reference(|_, status| {
            *refusal.borrow_mut() = status.map(str::to_owned);
            Ok(())
        });
        callbacks.sideband_progress(|bytes| {
            let mut messages = messages.borrow_mut();
            let room = MAX_MESSAGE_BYTES.saturating_sub(messages.len());
            messages.extend(bytes.iter().take(room));
            true
        });
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks);
        let refspec = match new {
            Some(new) => format!("+{new}:{}", branch.reference()),
            None => format!(":{}", branch.reference()),
        };

        let _steady = self.slot.steady();
        let pushed = self.with_remote(connection, None, |_, remote| {
            remote.push(&[refspec], Some(&mut options)).map_err(blame)
        });
        match (unexpected_head.take(), refusal.take()) {
            (Some(head), _) if head.is_zero() && new.is_none() => Ok(()),
            (Some(_), _) => Err(Raced(branch.reference()).into()),
            (None, Some(status)) => Err(rejection(
                branch,
                &status,
                &String::from_utf8_lossy(&messages.borrow()),
            )),
            (None, None) => pushed,
        }
    }

    /// Runs `work` with a fresh handle on the cache, and a remote that talks over `connection`.
    fn with_remote<T>(
        &self,
        connection: Connection,
        known_refs: Option<Vec<u8>>,
        work: impl FnOnce(&Repository, &mut git2::Remote) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let repository = self.reopen()?;
        transport::over(connection, known_refs, || {
            work(
                &repository,
                &mut repository.remote_anonymous(transport::URL)?,
            )
        })
    }
}

fn branches_of(listing: &Listing) -> Refs {
    let branch = |reference: &str| reference.strip_prefix(BRANCH_PREFIX)?.parse().ok();
    let mut refs = Refs::default();
    refs.default_branch = listing.head.as_deref().and_then(branch);
    for (name, head) in &listing.refs {
        refs.branches
            .extend(branch(name).map(|name| (name, head.clone())));
    }
    refs
}

/// Tells the cache's faults from the server's. Only the cache's stay git2 errors, which mark it as damaged.
fn blame(error: git2::Error) -> anyhow::Error {
    use ErrorClass::{FetchHead, Indexer, Object, Odb, Reference, Tree, Zlib};
    let is_damage = match error.class() {
        FetchHead | Object | Odb | Reference | Tree | Zlib => true,
        // The server sent a pack that builds on objects that we claimed to have.
        Indexer if error.message().contains("missing") => true,
        _ => error.code() == ErrorCode::Locked,
    };
    if is_damage {
        error.into()
    } else {
        anyhow!("git failed: {}", error.message())
    }
}

/// Turns a refused push into an error that says what to do. `messages` is what the server printed.
fn rejection(branch: &BranchName, status: &str, messages: &str) -> anyhow::Error {
    let lines = messages
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("Resolving deltas"));
    let reason = [status]
        .into_iter()
        .chain(lines)
        .collect::<Vec<_>>()
        .join("; ");
    let message = format!(
        "the push to `{branch}` was rejected: {}",
        text::truncate(&reason, 1000)
    );
    let has = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let fix = if has(&[
        "exists; cannot create",
        "directory file conflict",
        "refname conflict",
    ]) {
        "delete the branch whose name is in the way, or set `pullRequest.branch`"
    } else if has(&[
        "cannot lock ref",
        "failed to update ref",
        "incorrect old value",
        "reference already exists",
    ]) {
        return Raced(branch.reference()).into();
    } else if has(&["due to timeout", "added to a merge queue"]) {
        return TryAgain(message).into();
    } else if has(&["workflow"]) {
        "the App may not carry workflow changes; close the pull request and delete its branch, \
         then dispatch with force"
    } else if has(&["signature", "signed"]) {
        "set `pullRequest.signCommits: true`"
    } else if has(&["declined", "denied", "GH0", "protected"]) {
        "exempt the branch from that rule, let the App bypass it, or set `pullRequest.branch`"
    } else {
        return anyhow!(message);
    };
    NeedsPerson::new(message, fix).into()
}
