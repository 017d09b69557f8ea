//! The table in `docs/pull-requests.md`, as one function. The first row that fits wins.

use super::{Digest, PAUSE_LABEL, Pull, PullState, REBUILD_LABEL};
use crate::base::names::{BranchName, CommitId};

#[derive(Clone, Debug)]
pub struct Situation<'a> {
    /// The base that pull requests go to; `None` once the environment is removed.
    pub base: Option<&'a BranchName>,
    /// The change set that the branch should hold, with what it keeps for files in trouble.
    pub wanted: Option<&'a Digest>,
    /// One of the open pull request's files is now waiting or failed.
    pub trouble: bool,
    pub branch: Option<Branch<'a>>,
    /// The open pull request, else the one that was closed last.
    pub pull: Option<&'a Pull>,
    /// A forced dispatch.
    pub force: bool,
}

#[derive(Clone, Debug)]
pub struct Branch<'a> {
    pub head: &'a CommitId,
    /// Its change set, if it is ours.
    pub ours: Option<&'a Digest>,
    /// It conflicts with the base, or lags behind one that requires current branches.
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Pause,
    /// Then look again.
    DeleteMerged,
    /// Never push or delete; say once what is wanted.
    StandBack,
    /// Then delete the branch.
    Close(Closing),
    /// No push. The body and labels are finished if need be.
    Keep,
    /// One new commit on the newest base, in the same pull request.
    Update,
    DeleteLeftover,
    Nothing,
    /// A person closed this very change set.
    StayQuiet,
    Open {
        push: bool,
    },
}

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
    pub fn retargeted(&self) -> bool {
        self.open().is_some_and(|pull| {
            let chosen = pull.record.as_ref().map(|record| &record.base);
            Some(&pull.base) != self.base && Some(&pull.base) != chosen
        })
    }
}

pub fn decide(situation: &Situation) -> Action {
    let Situation {
        base,
        wanted,
        trouble,
        ref branch,
        pull,
        force,
    } = *situation;
    let branch = branch.as_ref();
    let at_its_head = |pull: &Pull| branch.is_some_and(|branch| *branch.head == pull.head);
    let holds_wanted = branch.is_some_and(|branch| branch.ours.is_some() && branch.ours == wanted);
    let fit = holds_wanted && branch.is_some_and(|branch| !branch.stale);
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
        _ if (situation.foreign_head().is_some() || situation.retargeted())
            && !situation.rebuild() =>
        {
            Action::StandBack
        }
        (Some(_), _) if trouble && wanted.is_none() => Action::Keep,
        (Some(_), _) if base.is_none() => Action::Close(Closing::EnvironmentRemoved),
        (Some(_), _) if wanted.is_none() => Action::Close(Closing::NotNeeded),
        (Some(open), _) if Some(&open.base) != base && !situation.retargeted() => {
            Action::Close(Closing::BaseChanged)
        }
        (Some(open), _) if fit && !situation.retargeted() && !open.has_label(REBUILD_LABEL) => {
            Action::Keep
        }
        (Some(_), _) => Action::Update,
        _ if wanted.is_none() && branch.is_some_and(|branch| branch.ours.is_some()) => {
            Action::DeleteLeftover
        }
        _ if wanted.is_none() => Action::Nothing,
        (None, Some(last)) if declined(last) && !force => Action::StayQuiet,
        _ => Action::Open { push: !fit },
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
        let (a, b, main, head) = (
            Digest::of("a"),
            Digest::of("b"),
            branch_name("main"),
            commit("1"),
        );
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
                    values: String::new(),
                    remarks: Vec::new(),
                    unverified: None,
                }),
            });
        let wanted = if has("wants-b") { &b } else { &a };
        decide(&Situation {
            base: (!has("removed")).then_some(&main),
            wanted: (!has("no-changes") && !has("removed")).then_some(wanted),
            trouble: has("trouble"),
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
            ("merged theirs moved-on", StandBack),
            ("merged theirs unrecorded", StandBack),
            ("theirs", StandBack),
            ("open theirs no-changes", StandBack),
            ("open theirs removed", StandBack),
            ("open ours retargeted wants-b", StandBack),
            ("closed theirs rebuild", StandBack),
            ("open theirs rebuild", Update),
            ("open ours retargeted force", Update),
            ("open theirs force no-changes", Close(Closing::NotNeeded)),
            ("theirs force", Open { push: true }),
            ("theirs force no-changes", Nothing),
            ("open ours trouble", Keep),
            ("open ours trouble no-changes", Keep),
            ("open ours trouble wants-b", Update),
            ("open ours no-changes", Close(Closing::NotNeeded)),
            ("open ours removed", Close(Closing::EnvironmentRemoved)),
            ("open ours old-base", Close(Closing::BaseChanged)),
            ("open ours", Keep),
            ("open ours force", Keep),
            ("open ours unrecorded", Keep),
            ("open ours stale", Update),
            ("open ours rebuild", Update),
            ("open ours wants-b", Update),
            ("no-changes", Nothing),
            ("ours no-changes", DeleteLeftover),
            ("closed ours removed", DeleteLeftover),
            ("closed", StayQuiet),
            ("closed ours pause", StayQuiet),
            ("closed ours recorded-b", StayQuiet),
            ("closed ours unrecorded", StayQuiet),
            ("closed ours force", Open { push: false }),
            ("closed ours wants-b", Open { push: true }),
            ("closed by-us", Open { push: true }),
            ("merged", Open { push: true }),
            ("ours", Open { push: false }),
            ("ours stale", Open { push: true }),
            ("", Open { push: true }),
        ] {
            assert_eq!(action(facts), expected, "{facts}");
        }
    }
}
