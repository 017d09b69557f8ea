//! Opens the pull request that gives a repository its first configuration, and keeps it current.
//!
//! It follows the same table as any other pull request of ours, with one difference: once closed, it is
//! never proposed again, however the repository changes.

mod body;
mod draft;
mod examine;
mod terms;

use std::time::Instant;

use self::draft::{Commits, Draft};
pub use self::terms::{GrantedRoles, OnboardingTerms, OptIn};
use super::context::RepoContext;
use super::memory::{Force, Memory};
use super::observe::Observed;
use super::propose::PullText;
use super::publish::{self, NewCommit};
use super::snapshot::{Snapshot, fingerprint};
use super::writer::PullRequestWriter;
use crate::base::names::{BranchHead, CommitId};
use crate::config::SignCommits;
use crate::git::{Cache, Edit, Tree};
use crate::github::NewPull;
use crate::proposal::outcome::{Outcome, PullLink};
use crate::proposal::{
    self, Action, Branch, ChangeSet, Commit, Digest, Onboarding, PullState, REBUILD_LABEL, Record,
    Situation,
};

const TITLE: &str = "Configure arnsync";

/// What a scan sees of a repository that has no configuration.
pub struct Unconfigured {
    /// It changes when the default branch or the onboarding branch moves.
    pub fingerprint: String,
    pub has_onboarding_branch: bool,
}

/// Looks at the branches that a scan has listed since `listed_since`. Returns `None` for an empty repository.
pub fn unconfigured(
    repo: &RepoContext,
    listed_since: Instant,
) -> anyhow::Result<Option<Unconfigured>> {
    let refs = repo.with_cache(|cache| cache.refs(listed_since))?;
    let head = refs.branches.get(&Onboarding::branch());
    Ok(refs.default_head().map(|(_, base)| Unconfigured {
        fingerprint: fingerprint(base.as_str(), head),
        has_onboarding_branch: head.is_some(),
    }))
}

/// The result of an onboarding run.
pub struct Onboarded {
    /// `None` if there is no pull request, and nobody has asked for one.
    pub state: Option<Onboarding>,
    /// The fingerprint of what the run read and left, to compare with a scan's.
    pub seen: String,
}

/// Brings the onboarding pull request in line with git and AWS.
///
/// Returns `None` if the repository has a configuration, and so needs none.
pub fn onboard(
    repo: &RepoContext,
    terms: &OnboardingTerms,
    memory: &mut Memory,
) -> anyhow::Result<Option<Onboarded>> {
    let branch = Onboarding::branch();
    repo.with_cache(|cache| {
        let Some(snapshot) = Snapshot::take(repo, cache)? else {
            return Ok(Some(Onboarded {
                state: Some(Onboarding::Failed("the repository is empty".to_owned())),
                seen: String::new(),
            }));
        };
        if snapshot.config.is_some() {
            return Ok(None);
        }
        let base = snapshot.default();
        let mut observed = Observed::read(repo, cache, &snapshot, &branch, base)?;
        let mut writer = PullRequestWriter {
            repo,
            cache,
            branch: &branch,
            observed: &mut observed,
            memory,
            outcome: &mut Outcome::default(),
        };
        let state = writer.onboard(base, terms)?;
        memory.force = Force::No;
        let seen = fingerprint(base.commit.as_str(), observed.head.as_ref());
        Ok(Some(Onboarded { state, seen }))
    })
}

/// What the branch should hold.
struct Wanted<'a> {
    base: BranchHead<'a>,
    edits: &'a [Edit],
    tree: Tree,
    changes: ChangeSet,
}

impl<'a> Wanted<'a> {
    fn of(cache: &Cache, base: BranchHead<'a>, draft: &'a Draft) -> anyhow::Result<Self> {
        let tree = cache.apply(base.commit, &draft.edits)?;
        let changes = cache.change_set(base.commit, tree)?;
        Ok(Self {
            base,
            edits: &draft.edits,
            tree,
            changes: changes.ok_or_else(|| anyhow::anyhow!("there is nothing to propose"))?,
        })
    }
}

impl PullRequestWriter<'_> {
    fn onboard(
        &mut self,
        base: BranchHead,
        terms: &OnboardingTerms,
    ) -> anyhow::Result<Option<Onboarding>> {
        let last = self.observed.pull();
        if terms.opt_in == OptIn::Absent && last.is_none_or(|pull| pull.record.is_none()) {
            return Ok(None);
        }
        if let Some(closed) = last.filter(|pull| pull.state != PullState::Open) {
            return Ok(Some(Onboarding::Closed(PullLink::to(closed))));
        }
        self.expire_rebuild_label()?;
        // A pause or a takeover does not depend on what is wanted, so neither git nor AWS is read for it.
        let without_draft = match self.decide_onboarding(base, &Digest::of("anything"), Lag::None) {
            Action::Pause => self.stop_merging().map(|()| "it is paused".to_owned())?,
            Action::StandBack(_) => self.leave_to_person()?,
            _ => match self.propose_onboarding(base, terms)? {
                Ok(()) => String::new(),
                Err(reason) => reason,
            },
        };
        Ok(Some(match &self.observed.open {
            Some(open) => Onboarding::Open(PullLink::to(open)),
            None => Onboarding::Failed(without_draft),
        }))
    }

    fn decide_onboarding(&self, base: BranchHead, wanted: &Digest, lag: Lag) -> Action {
        let stale = lag == Lag::Blocks;
        let branch = self.observed.branch();
        proposal::decide(&Situation {
            base: Some(base.name),
            wanted: Some(wanted),
            carries_files: false,
            omits_declined: false,
            branch: branch.map(|branch| Branch { stale, ..branch }),
            pull: self.observed.open.as_ref(),
            force: self.observed.is_covered_by(&self.memory.force),
        })
    }

    /// Says once that the pull request is no longer updated. Returns why none can be opened.
    fn leave_to_person(&mut self) -> anyhow::Result<String> {
        let open = self.observed.open.as_ref();
        if let Some(open) = open.filter(|open| open.record.is_some()) {
            let text = format!(
                "This pull request is yours now: arnsync updates neither its files nor its description. \
                 Merge it when it is right, or add the label `{REBUILD_LABEL}` to discard your changes."
            );
            let github = &self.repo.github;
            github.comment_once(open.number, "onboarding taken over", &text)?;
        }
        Ok(format!(
            "the branch `{}` holds someone's commits; rename or delete it",
            self.branch
        ))
    }

    /// Makes the branch and the pull request agree with a fresh draft, or says why there is no draft.
    fn propose_onboarding(
        &mut self,
        base: BranchHead,
        terms: &OnboardingTerms,
    ) -> anyhow::Result<Result<(), String>> {
        let open = self.observed.open.as_ref();
        let is_rebuild = open.is_some_and(|open| open.has_label(REBUILD_LABEL))
            || self.observed.is_covered_by(&self.memory.force);
        let is_ours = self.observed.ours.is_some();
        let head = self.observed.head.clone();
        let commits = Commits {
            base: base.commit,
            earlier: head.as_ref().filter(|_| is_ours && !is_rebuild),
        };
        let draft = match draft::make(self.repo, self.cache, commits, terms)? {
            Ok(draft) => draft,
            Err(reason) => return Ok(Err(reason)),
        };
        let wanted = Wanted::of(self.cache, base, &draft)?;
        let change = &wanted.changes.digest;
        let body = body::describe(&draft, terms.roles)?;
        let commit = match self.decide_onboarding(base, change, self.lag(base.commit)?) {
            Action::Propose(Commit::Existing) => Commit::Existing,
            // A new default branch would close any other pull request. This one could never come back.
            _ => Commit::New,
        };
        if commit == Commit::New {
            self.push_onboarding(&wanted)?;
        }
        let text = Digest::of(&format!("{TITLE}\n{body}"));
        let record = Record::of_onboarding(change.clone(), base.name.clone(), text);
        let pull = match self.observed.open.take() {
            Some(open) if open.record.as_ref() == Some(&record) && open.base == *base.name => open,
            Some(open) => {
                let text = PullText {
                    title: TITLE,
                    body: &body,
                    record,
                };
                self.rewrite_pull(&open, &text, commit)?
            }
            None => self.repo.github.create_pull(&NewPull {
                head: self.branch,
                base: base.name,
                title: TITLE,
                body: &record.stamp(&body),
                draft: false,
            })?,
        };
        self.observed.open = Some(pull);
        Ok(Ok(()))
    }

    fn lag(&self, base: &CommitId) -> anyhow::Result<Lag> {
        let ours = self.observed.ours.as_ref();
        if ours.is_none_or(|ours| ours.merge_base == *base) {
            return Ok(Lag::None);
        }
        // Without a pull request there are no approvals to keep.
        let Some(open) = &self.observed.open else {
            return Ok(Lag::Blocks);
        };
        Ok(if self.repo.github.must_catch_up(open, &open.base)? {
            Lag::Blocks
        } else {
            Lag::None
        })
    }

    /// Replaces whatever the branch holds with one new commit.
    fn push_onboarding(&mut self, wanted: &Wanted) -> anyhow::Result<()> {
        self.stop_merging()?;
        self.announce_discarded_commit()?;
        self.take_rebuild_label()?;
        let commit = NewCommit {
            branch: self.branch,
            base: wanted.base,
            edits: wanted.edits,
            tree: wanted.tree,
            change: &wanted.changes.digest,
            message: TITLE,
            signing: SignCommits::Auto,
        };
        let old_head = self.observed.head.as_ref();
        let (head, _) = publish::publish_commit(self.repo, self.cache, &commit, old_head)?;
        self.observed.head = Some(head);
        Ok(())
    }
}

/// Whether the branch is so far behind the default branch that it needs a new commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lag {
    None,
    Blocks,
}
