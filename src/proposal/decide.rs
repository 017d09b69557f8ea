//! The table in `docs/pull-requests.md`, as one function. The first row that fits wins.

use super::pull::{PAUSE_LABEL, Pull, PullState, REBUILD_LABEL};
use super::record::Digest;
use crate::base::names::{BranchName, CommitId};

/// The facts that a decision rests on.
#[derive(Clone, Debug)]
pub struct Situation<'a> {
    /// The base that pull requests go to; `None` once the environment is removed.
    pub base: Option<&'a BranchName>,
    /// The change set that the branch should hold, with what it keeps for files in trouble.
    pub wanted: Option<&'a Digest>,
    /// One of the open pull request's files is now waiting or failed, and keeps its proposed text.
    pub carries_files: bool,
    /// Something that the base needs was left out of `wanted`, because a person declined it.
    pub omits_declined: bool,
    pub branch: Option<Branch<'a>>,
    /// The open pull request, else the one that was closed last.
    pub pull: Option<&'a Pull>,
    /// A forced dispatch covers this branch.
    pub force: bool,
}

/// The environment's branch on GitHub.
#[derive(Clone, Debug)]
pub struct Branch<'a> {
    pub head: &'a CommitId,
    /// Its change set, if it is ours.
    pub ours: Option<&'a Digest>,
    /// Its merge would conflict or give other files than are wanted, or it lags behind one that requires current branches.
    pub stale: bool,
}

/// What a run does about the branch and its pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Write nothing, but switch auto-merge off.
    Pause,
    /// Delete the branch of a merged pull request, then look again.
    DeleteMerged,
    /// Never push or delete; say once what is wanted.
    StandBack(Takeover),
    /// Close the pull request, then delete the branch.
    Close(Closing),
    /// Open a pull request, or bring the open one up to date.
    Propose(Commit),
    /// Delete a branch of ours that nothing needs.
    DeleteLeftover,
    Nothing,
    /// Do not propose again what a person closed.
    StayQuiet,
}

/// Which commit a proposal uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    /// The one on the branch. Nothing is pushed, so approvals survive.
    Existing,
    /// A new one on the newest base.
    New,
}

/// How a person took a pull request over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takeover {
    Pushed,
    Retargeted,
}

/// Why arnsync closes its pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    NotNeeded,
    EnvironmentRemoved,
    BaseChanged,
}

impl Situation<'_> {
    fn open(&self) -> Option<&Pull> {
        self.pull.filter(|pull| pull.state == PullState::Open)
    }

    /// A person has asked for the branch to be built afresh, whatever is on it.
    fn rebuild(&self) -> bool {
        self.force
            || self
                .open()
                .is_some_and(|pull| pull.has_label(REBUILD_LABEL))
    }

    /// The head that a push or deletion would take from a person.
    fn foreign_head(&self) -> Option<&CommitId> {
        self.branch
            .as_ref()
            .filter(|branch| branch.ours.is_none())
            .map(|branch| branch.head)
    }

    /// A person has pointed the pull request at a base that neither we nor the configuration chose.
    fn retargeted(&self) -> bool {
        self.open().is_some_and(|pull| {
            let chosen = pull.record.as_ref().map(|record| &record.base);
            Some(&pull.base) != self.base && Some(&pull.base) != chosen
        })
    }
}

/// Chooses what a run does. It reads and writes nothing.
pub fn decide(situation: &Situation) -> Action {
    let Situation {
        base,
        wanted,
        carries_files,
        omits_declined,
        ref branch,
        pull,
        force,
    } = *situation;
    let branch = branch.as_ref();
    let at_its_head = |pull: &Pull| branch.is_some_and(|branch| *branch.head == pull.head);
    let holds_wanted = branch.is_some_and(|branch| branch.ours.is_some() && branch.ours == wanted);
    let is_current = holds_wanted && branch.is_some_and(|branch| !branch.stale);
    let declined = |pull: &Pull| {
        let recorded = pull.record.as_ref().map(|record| &record.change);
        pull.closed_by_person() && (recorded == wanted || at_its_head(pull) && holds_wanted)
    };

    match (situation.open(), pull) {
        (Some(open), _) if open.has_label(PAUSE_LABEL) => Action::Pause,
        (None, Some(last))
            if last.state == PullState::Merged && last.record.is_some() && at_its_head(last) =>
        {
            Action::DeleteMerged
        }
        _ if situation.retargeted() && !situation.rebuild() => {
            Action::StandBack(Takeover::Retargeted)
        }
        _ if situation.foreign_head().is_some() && !situation.rebuild() => {
            Action::StandBack(Takeover::Pushed)
        }
        (Some(_), _) if carries_files && wanted.is_none() => Action::Propose(Commit::Existing),
        (Some(_), _) if base.is_none() => Action::Close(Closing::EnvironmentRemoved),
        (Some(_), _) if wanted.is_none() => Action::Close(Closing::NotNeeded),
        (Some(open), _) if Some(&open.base) != base && !situation.retargeted() => {
            Action::Close(Closing::BaseChanged)
        }
        (Some(open), _)
            if is_current && !situation.retargeted() && !open.has_label(REBUILD_LABEL) =>
        {
            Action::Propose(Commit::Existing)
        }
        (Some(_), _) => Action::Propose(Commit::New),
        (None, Some(last))
            if wanted.is_none()
                && omits_declined
                && (branch.is_none() || last.closed_by_person()) =>
        {
            Action::StayQuiet
        }
        _ if wanted.is_none() && branch.is_some_and(|branch| branch.ours.is_some()) => {
            Action::DeleteLeftover
        }
        _ if wanted.is_none() => Action::Nothing,
        (None, Some(last)) if declined(last) && !force => Action::StayQuiet,
        _ if is_current => Action::Propose(Commit::Existing),
        _ => Action::Propose(Commit::New),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::names::PullNumber;
    use crate::proposal::Record;

    /// `facts` are words. By default the change set `a` is wanted, and there is no branch or pull request.
    fn action(facts: &str) -> Action {
        let has = |word: &str| facts.split(' ').any(|fact| fact == word);
        let branch_name = |name: &str| name.parse::<BranchName>().unwrap();
        let commit = |digit: &str| digit.repeat(40).parse::<CommitId>().unwrap();
        let a = Digest::of("a");
        let b = Digest::of("b");
        let main = branch_name("main");
        let head = commit("1");
        let states = [
            ("open", PullState::Open),
            ("closed", PullState::Closed),
            ("merged", PullState::Merged),
        ];
        let pull = states
            .into_iter()
            .find(|(word, _)| has(word))
            .map(|(_, state)| Pull {
                number: PullNumber(1),
                node_id: String::new(),
                url: String::new(),
                state,
                head: commit(if has("moved-on") { "2" } else { "1" }),
                base: branch_name(if has("retargeted") || has("old-base") {
                    "other"
                } else {
                    "main"
                }),
                draft: false,
                auto_merge: None,
                labels: facts
                    .split(' ')
                    .map(|fact| format!("arnsync:{fact}"))
                    .collect(),
                body: String::new(),
                record: (!has("unrecorded")).then(|| Record {
                    environment: "dev".parse().unwrap(),
                    change: if has("recorded-b") {
                        b.clone()
                    } else {
                        a.clone()
                    },
                    base: branch_name(if has("old-base") { "other" } else { "main" }),
                    text: Digest::of(""),
                    closed_by: has("by-us").then(|| "arnsync".into()),
                    pending: false,
                    values: Default::default(),
                    parts: Default::default(),
                    declined: Default::default(),
                    reverted: None,
                    remarks: Vec::new(),
                    unverified: None,
                    own_event: None,
                    emptied: None,
                }),
            });
        let wanted = if has("wants-b") { &b } else { &a };
        decide(&Situation {
            base: (!has("removed")).then_some(&main),
            wanted: (!has("no-changes") && !has("removed")).then_some(wanted),
            carries_files: has("trouble"),
            omits_declined: has("omits"),
            branch: (has("ours") || has("theirs")).then(|| Branch {
                head: &head,
                ours: has("ours").then_some(&a),
                stale: has("stale"),
            }),
            pull: pull.as_ref(),
            force: has("force"),
        })
    }

    #[test]
    fn every_row_and_its_precedence() {
        use Action::*;
        for (facts, expected) in [
            ("open ours pause wants-b", Pause),
            ("open theirs pause rebuild force", Pause),
            ("open ours pause removed", Pause),
            ("merged ours", DeleteMerged),
            ("merged theirs no-changes", DeleteMerged),
            ("merged theirs moved-on", StandBack(Takeover::Pushed)),
            ("merged theirs unrecorded", StandBack(Takeover::Pushed)),
            ("theirs", StandBack(Takeover::Pushed)),
            ("open theirs no-changes", StandBack(Takeover::Pushed)),
            ("open theirs removed", StandBack(Takeover::Pushed)),
            (
                "open ours retargeted wants-b",
                StandBack(Takeover::Retargeted),
            ),
            ("closed theirs rebuild", StandBack(Takeover::Pushed)),
            ("open theirs rebuild", Propose(Commit::New)),
            ("open ours retargeted force", Propose(Commit::New)),
            ("open theirs force no-changes", Close(Closing::NotNeeded)),
            ("theirs force", Propose(Commit::New)),
            ("theirs force no-changes", Nothing),
            ("open ours trouble", Propose(Commit::Existing)),
            ("open ours trouble no-changes", Propose(Commit::Existing)),
            ("open ours trouble wants-b", Propose(Commit::New)),
            ("open ours no-changes", Close(Closing::NotNeeded)),
            ("open ours removed", Close(Closing::EnvironmentRemoved)),
            ("open ours old-base", Close(Closing::BaseChanged)),
            ("open ours", Propose(Commit::Existing)),
            ("open ours force", Propose(Commit::Existing)),
            ("open ours unrecorded", Propose(Commit::Existing)),
            ("open ours stale", Propose(Commit::New)),
            ("open ours rebuild", Propose(Commit::New)),
            ("open ours wants-b", Propose(Commit::New)),
            ("no-changes", Nothing),
            ("ours no-changes", DeleteLeftover),
            ("closed ours removed", DeleteLeftover),
            ("closed", StayQuiet),
            ("closed ours no-changes omits", StayQuiet),
            ("merged no-changes omits", StayQuiet),
            ("closed by-us ours no-changes omits", DeleteLeftover),
            ("closed ours wants-b omits", Propose(Commit::New)),
            ("closed ours pause", StayQuiet),
            ("closed ours recorded-b", StayQuiet),
            ("closed ours unrecorded", StayQuiet),
            ("closed ours force", Propose(Commit::Existing)),
            ("closed ours wants-b", Propose(Commit::New)),
            ("closed by-us", Propose(Commit::New)),
            ("merged", Propose(Commit::New)),
            ("ours", Propose(Commit::Existing)),
            ("ours stale", Propose(Commit::New)),
            ("", Propose(Commit::New)),
        ] {
            assert_eq!(action(facts), expected, "{facts}");
        }
    }
}
