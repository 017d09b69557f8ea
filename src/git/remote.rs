//! What crosses the network: listing, fetching and pushing.

use std::cell::RefCell;

use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use git2::{
    AutotagOption, Cred, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions,
    PushOptions, RemoteCallbacks, Repository,
};
use secrecy::{ExposeSecret, SecretString};

use super::cache::Cache;
use super::ids::{commit_id, oid};
use super::refs::Refs;
use crate::base::failure::{NeedsPerson, Raced, RateLimited, Unreachable};
use crate::base::names::{BranchName, CommitId};
use crate::base::text;

const CONNECT_TIMEOUT_MS: i32 = 10_000;
/// For each read or write, not for a whole transfer.
const SILENCE_TIMEOUT_MS: i32 = 60_000;
const MAX_FETCH_BYTES: usize = 2 << 30;
const MAX_FETCH_TIME: Duration = Duration::from_secs(15 * 60);

#[allow(unsafe_code)]
pub(super) fn set_timeouts() {
    static ONCE: Once = Once::new();
    // SAFETY: these set two integers in libgit2, once, before the first cache and so the first connection exists.
    ONCE.call_once(|| unsafe {
        let _ = git2::opts::set_server_connect_timeout_in_milliseconds(CONNECT_TIMEOUT_MS);
        let _ = git2::opts::set_server_timeout_in_milliseconds(SILENCE_TIMEOUT_MS);
    });
}

impl Cache<'_> {
    /// Lists the branches as they were at `since` or later, and fetches the default one.
    ///
    /// Runs that start together share one listing.
    pub fn refs(&self, since: Instant) -> anyhow::Result<Arc<Refs>> {
        let token = (self.remote.token)()?;
        let _alone = self.slot.alone();
        if let Some((_, refs)) = self
            .slot
            .listed
            .lock()
            .as_ref()
            .filter(|(asked, _)| *asked >= since)
        {
            return Ok(refs.clone());
        }
        let asked = Instant::now();
        let repository = self.reopen()?;
        let mut remote = repository.remote_anonymous(&self.remote.url)?;
        let mut connection = remote
            .connect_auth(
                Direction::Fetch,
                Some(self.callbacks(&token)),
                Some(proxy()),
            )
            .map_err(network)?;
        let mut refs = Refs::default();
        // git2 cannot give the list of an empty repository, which has no default branch either.
        if let Ok(default) = connection.default_branch() {
            refs.default_branch = branch(&String::from_utf8_lossy(&default));
            let mut pulls = Vec::new();
            for head in connection.list()? {
                if let Some(name) = branch(head.name()) {
                    refs.branches.insert(name, commit_id(head.oid())?);
                } else if head.name().starts_with("refs/pull/") && head.name().ends_with("/head") {
                    pulls.extend_from_slice(head.oid().as_bytes());
                }
            }
            if !pulls.is_empty() {
                refs.pulls = text::sha256_hex(pulls);
            }
        }
        if let Some((name, head)) = refs.default_head()
            && !self.holds(oid(head)?)?
        {
            self.download(
                &repository,
                connection.remote(),
                &token,
                &[(name.reference(), head)],
                1,
            )?;
        }
        let refs = Arc::new(refs);
        *self.slot.listed.lock() = Some((asked, refs.clone()));
        Ok(refs)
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
            Ok(())
        } else {
            self.deepen(&missing, 1)
        }
    }

    /// Fetches `depth` commits of each ref's history.
    pub(super) fn deepen(&self, wanted: &[(String, &CommitId)], depth: i32) -> anyhow::Result<()> {
        let token = (self.remote.token)()?;
        let _alone = self.slot.alone();
        let repository = self.reopen()?;
        self.download(
            &repository,
            &mut repository.remote_anonymous(&self.remote.url)?,
            &token,
            wanted,
            depth,
        )
    }

    fn download(
        &self,
        repository: &Repository,
        remote: &mut git2::Remote,
        token: &SecretString,
        wanted: &[(String, &CommitId)],
        depth: i32,
    ) -> anyhow::Result<()> {
        let start = Instant::now();
        let mut callbacks = self.callbacks(token);
        callbacks.transfer_progress(move |progress| {
            progress.received_bytes() < MAX_FETCH_BYTES && start.elapsed() < MAX_FETCH_TIME
        });
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(proxy())
            .depth(depth)
            .download_tags(AutotagOption::None);
        let names: Vec<&str> = wanted
            .iter()
            .map(|(reference, _)| reference.as_str())
            .collect();
        let downloaded = remote.download(&names, Some(&mut options));
        if downloaded.is_err() && remote.stats().received_bytes() >= MAX_FETCH_BYTES {
            let message = format!(
                "the repository's files are more than {} GiB",
                MAX_FETCH_BYTES >> 30
            );
            return Err(NeedsPerson::new(
                message,
                "move large files to Git LFS or another repository",
            )
            .into());
        }
        downloaded.map_err(network)?;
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
        let token = (self.remote.token)()?;
        let expected = old.map(oid).transpose()?.unwrap_or(Oid::ZERO_SHA1);
        let found = RefCell::new(None);
        let refusal = RefCell::new(None);
        let said = RefCell::new(Vec::new());
        let mut callbacks = self.callbacks(&token);
        // The commit that is checked here also goes to the server as the old value, which closes the race.
        callbacks.push_negotiation(|updates| {
            match updates.iter().find(|update| update.src() != expected) {
                Some(update) => {
                    *found.borrow_mut() = Some(update.src());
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
            let mut said = said.borrow_mut();
            let room = 4096usize.saturating_sub(said.len());
            said.extend(bytes.iter().take(room));
            true
        });
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy());
        let refspec = match new {
            Some(new) => format!("+{new}:{}", branch.reference()),
            None => format!(":{}", branch.reference()),
        };

        let _steady = self.slot.steady();
        let pushed = self
            .reopen()?
            .remote_anonymous(&self.remote.url)?
            .push(&[refspec], Some(&mut options));
        match (found.take(), refusal.take()) {
            (Some(found), _) if found.is_zero() && new.is_none() => Ok(()),
            (Some(_), _) => Err(Raced(branch.reference()).into()),
            (None, Some(status)) => Err(rejection(
                branch,
                &status,
                &String::from_utf8_lossy(&said.borrow()),
            )),
            (None, None) => pushed.map_err(network),
        }
    }

    fn callbacks<'a>(&'a self, token: &'a SecretString) -> RemoteCallbacks<'a> {
        let mut callbacks = RemoteCallbacks::new();
        let mut asked = 0;
        callbacks.credentials(move |url, _, _| {
            asked += 1;
            let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
            // libgit2 would offer a refused token fifteen times. A redirect costs it one more.
            if asked > 2 || origin(url) != origin(&self.remote.url) {
                return Err(git2::Error::new(
                    ErrorCode::Auth,
                    ErrorClass::Http,
                    "the token was refused",
                ));
            }
            Cred::userpass_plaintext("x-access-token", token.expose_secret())
        });
        callbacks
    }
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

fn branch(reference: &str) -> Option<BranchName> {
    reference.strip_prefix("refs/heads/")?.parse().ok()
}

/// Leaves an error that the cache caused as it is, which marks the cache as damaged.
fn network(error: git2::Error) -> anyhow::Error {
    use ErrorClass::{FetchHead, Object, Odb, Reference, Tree, Zlib};
    let message = error.message().to_owned();
    let status = |codes: &[&str]| {
        error.class() == ErrorClass::Http && codes.iter().any(|code| message.ends_with(code))
    };
    if matches!(
        error.class(),
        FetchHead | Object | Odb | Reference | Tree | Zlib
    ) || error.code() == ErrorCode::Locked
    {
        error.into()
    } else if error.code() == ErrorCode::Auth || status(&["401", "403", "404"]) {
        Unreachable(message).into()
    } else if status(&["429"]) {
        RateLimited {
            wait: Duration::from_secs(60),
        }
        .into()
    } else if error.class() == ErrorClass::Indexer && message.contains("missing") {
        // The server sent a pack that builds on objects that we claimed to have.
        error.into()
    } else {
        anyhow!("git failed: {message}")
    }
}

/// Turns a refused push into an error that says what to do. `said` is what the server printed.
fn rejection(branch: &BranchName, status: &str, said: &str) -> anyhow::Error {
    let lines = said
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("Resolving deltas"));
    let reason = text::truncate(
        &[status]
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .join("; "),
        1000,
    )
    .into_owned();
    let message = format!("the push to `{branch}` was rejected: {reason}");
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
