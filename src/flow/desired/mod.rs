//! What an environment's branch should hold, and the text that goes with it.

mod declines;
mod edits;

pub(super) use self::declines::Declined;
use self::edits::edits;
use super::context::RepoContext;
use crate::workspace::is_in_links_folder;

use super::observe::Observed;
use crate::base::names::BranchHead;
use crate::base::text;
use crate::check::{CheckedProposal, Findings, Rollout};
use crate::config::{CONFIG_FILE, Environment};
use crate::git::{Cache, Edit, MergeSides, Tree};
use crate::plan::Plan;
use crate::proposal::markdown;
use crate::proposal::{self, ChangeSet, Description};
use crate::render;

const MAX_TITLE_BYTES: usize = 250;
const MAX_MESSAGE_BYTES: usize = 20_000;

/// What an environment's branch should hold: the plan, laid over the base.
pub(super) struct DesiredBranch<'a> {
    pub environment: &'a Environment,
    pub base: BranchHead<'a>,
    pub plan: &'a Plan,
    pub findings: &'a Findings,
    pub rollout: &'a Rollout,
    pub declined: &'a Declined,
    pub edits: Vec<Edit>,
    /// The tree to commit, and its change set. `None` if the base needs no change.
    pub wanted: Option<(Tree, ChangeSet)>,
    /// Files of the open pull request that are now waiting or failed, and keep their proposed text.
    pub carried: Vec<String>,
}

/// The title and commit message of a proposal.
pub(super) struct Wording {
    pub title: String,
    pub commit_message: String,
    /// Why a template of the settings was not used.
    pub errors: Vec<String>,
}

impl<'a> DesiredBranch<'a> {
    /// Turns a plan into a git tree and its change set.
    pub fn make(
        cache: &Cache,
        environment: &'a Environment,
        base: BranchHead<'a>,
        plan: &'a Plan,
        checked: &'a CheckedProposal,
        declined: &'a Declined,
        observed: &Observed,
    ) -> anyhow::Result<Self> {
        let mut desired = Self {
            environment,
            base,
            plan,
            findings: &checked.findings,
            rollout: &checked.rollout,
            declined,
            edits: edits(cache, base.commit, plan)?,
            wanted: None,
            carried: Vec::new(),
        };

        desired.carry(cache, observed)?;
        if !desired.edits.is_empty() {
            let tree = cache.apply(base.commit, &desired.edits)?;
            desired.wanted = cache
                .change_set(base.commit, tree)?
                .map(|changes| (tree, changes));
        }
        Ok(desired)
    }

    /// Keeps the proposed text of the open pull request's files that are now waiting or failed.
    fn carry(&mut self, cache: &Cache, observed: &Observed) -> anyhow::Result<()> {
        let (Some(open), Some(ours)) = (&observed.open, &observed.ours) else {
            return Ok(());
        };
        if self.plan.problems().next().is_none() {
            return Ok(());
        }
        let proposed = cache.change_set(&ours.merge_base, cache.tree(&open.head)?)?;
        let paths = proposed.iter().flat_map(|changes| &changes.paths);
        let planned = self.edits.len();
        let carrier = cache.carrier(MergeSides {
            fork: &ours.merge_base,
            head: &open.head,
            base: self.base.commit,
        })?;
        for file in paths
            .filter_map(|path| self.plan.file(path))
            // A link moves together with its ids, and the files that hold those are not in trouble.
            .filter(|file| file.in_trouble() && !is_in_links_folder(file.path.as_str()))
        {
            let at = self.edits[..planned]
                .binary_search_by(|edit| edit.path.cmp(&file.path))
                .ok();
            let kept = carrier.carry(&file.path, at.map(|at| &self.edits[at]))?;
            match (at, kept) {
                // The marker in trouble is not one that was proposed.
                (Some(at), Some(kept)) if kept.text == self.edits[at].text => continue,
                (Some(at), Some(kept)) => self.edits[at] = kept,
                (None, Some(kept)) => self.edits.push(kept),
                (_, None) => {}
            }
            self.carried.push(file.path.to_string());
        }
        Ok(())
    }

    pub fn changes(&self) -> Option<&ChangeSet> {
        self.wanted.as_ref().map(|(_, changes)| changes)
    }

    /// Whether its check fails, in which case it may not merge by itself.
    pub fn fails_check(&self) -> bool {
        !self.carried.is_empty() || self.findings.fail()
    }

    /// Whether a branch with the wanted change set needs a new commit all the same.
    ///
    /// It does if merging it would not give exactly the wanted files, or if the base wants it up to date.
    pub fn needs_rebuild(
        &self,
        repo: &RepoContext,
        cache: &Cache,
        observed: &Observed,
    ) -> anyhow::Result<bool> {
        let (Some(ours), Some(head), Some((tree, changes))) =
            (&observed.ours, &observed.head, &self.wanted)
        else {
            return Ok(false);
        };
        if ours.change != changes.digest {
            return Ok(false);
        }
        let sides = MergeSides {
            fork: &ours.merge_base,
            head,
            base: self.base.commit,
        };
        if cache.transplant(sides)? != Some(*tree) {
            return Ok(true);
        }
        if ours.merge_base == *self.base.commit {
            return Ok(false);
        }
        // Without a pull request there are no approvals to keep.
        let Some(open) = &observed.open else {
            return Ok(true);
        };
        repo.github.must_catch_up(open, self.base.name)
    }

    /// Renders the title and commit message.
    ///
    /// A broken template must not keep a repair back, so the default stands in for it.
    pub fn wording(&self) -> anyhow::Result<Wording> {
        let settings = &self.environment.pull_request;
        let mut errors = Vec::new();
        let mut custom = |name: &str, source: &Option<String>| -> anyhow::Result<Option<String>> {
            let Some(source) = source else {
                return Ok(None);
            };
            let text = render::snippet(
                CONFIG_FILE,
                name,
                source,
                &proposal::template_variables(self.environment, self.plan),
            )?;
            Ok(text
                .inspect_err(|error| errors.push(error.to_string()))
                .ok()
                .filter(|text| !text.trim().is_empty()))
        };
        let title = custom("pullRequest.title", &settings.title)?
            .unwrap_or_else(|| proposal::title(&self.environment.name, self.plan, &self.carried));
        let title = title
            .replace(char::is_control, " ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let title = text::truncate(&title, MAX_TITLE_BYTES).into_owned();
        let message = custom("pullRequest.commitMessage", &settings.commit_message)?
            .unwrap_or_else(|| title.clone());
        Ok(Wording {
            title,
            commit_message: text::truncate(&message, MAX_MESSAGE_BYTES).into_owned(),
            errors,
        })
    }

    /// Renders the pull request's body. `remarks` are Markdown.
    pub fn body(&self, wording: &Wording, mut remarks: Vec<String>) -> anyhow::Result<String> {
        if !wording.errors.is_empty() {
            remarks.push(format!(
                "A template in `{CONFIG_FILE}` failed, so the default text is used:\n\n{}",
                markdown::block(&wording.errors)
            ));
        }
        proposal::describe(
            self.environment,
            self.plan,
            &Description {
                carried: &self.carried,
                findings: self.findings,
                rollout: self.rollout,
                omissions: &self.declined.omissions,
                remarks: &remarks,
            },
        )
    }
}
