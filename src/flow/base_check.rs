//! The check on the base commit, which shows an environment's status while all is not well.

use super::check_run::{self, CheckDraft, NAME, WhenToWrite, annotation};
use super::context::RepoContext;
use super::memory::Memory;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::github::{Annotation, Conclusion};
use crate::plan::{Problem, Report, State};
use crate::proposal::outcome::{ActionTaken, Outcome, Status};
use crate::watch::{Coverage, IdRow, IdState};

/// As many as fit into one write.
const MAX_ANNOTATIONS: usize = 50;

/// Writes the check `arnsync/<environment>` on the base commit. Returns a note if the App may not.
pub(super) fn write(
    repo: &RepoContext,
    memory: &mut Memory,
    environment: &EnvironmentName,
    outcome: &Outcome,
    report: Option<&Report>,
) -> anyhow::Result<Option<String>> {
    let Some(commit) = outcome.commit.as_ref().filter(|_| repo.writes_checks) else {
        return Ok(None);
    };
    let draft = draft(outcome, report.unwrap_or(&Report::default()));
    let passes = draft.conclusion == Conclusion::Success;
    let needed = match memory.base_check_passes {
        _ if !passes => WhenToWrite::Always,
        // A success only ends earlier trouble. A change in its coverage is no reason to write another.
        Some(true) if memory.base_check.is_some() => return Ok(None),
        Some(_) => WhenToWrite::OnlyToReplace,
        None => {
            memory.base_check = None;
            WhenToWrite::OnlyToReplaceUnknown
        }
    };
    memory.base_check_passes = Some(passes);
    let name = format!("{NAME}/{environment}");
    let check = draft.finish(&name, check_run::page(repo, environment))?;
    check_run::ensure(repo, &mut memory.base_check, commit, &check, needed)
}

/// Words the environment's status.
fn draft(outcome: &Outcome, report: &Report) -> CheckDraft {
    let ids = |state| report.ids_in_state(state).into_iter().map(describe);
    let problems = |state| problems(report, state).map(|problem| problem.diagnostic.to_string());
    let mut draft = match trouble(outcome, report) {
        Some((conclusion, title, sentence)) => CheckDraft::new(
            conclusion,
            title,
            format!("{sentence}{}", next_step(outcome)),
        ),
        None if report.coverage.as_ref().is_some_and(Coverage::is_complete) => CheckDraft::new(
            Conclusion::Success,
            "All is well",
            "Nothing is dead, waiting, failed or held back.",
        ),
        None => CheckDraft::new(
            Conclusion::Success,
            "All that was checked is well",
            "Nothing is waiting, failed or held back, and no id that was checked is dead.",
        ),
    };
    if let Some(coverage) = &report.coverage {
        draft.sentence += &format!("\n\nIds: {coverage}.");
    }
    draft.annotations = annotations(report);
    draft
        .section("Error", outcome.error.clone())
        .section("Dead ids", ids(IdState::Dead))
        .section("Failed", problems(State::Failed))
        .section("Waiting", problems(State::Waiting))
        .section("Unusable ids", ids(IdState::Unusable))
        .section(
            "Expiring certificates",
            report.expiring().into_iter().map(describe),
        )
        .section("Ids not found", ids(IdState::NotFound))
        .section("Held", held(report))
        .section(
            "Not checked",
            report.coverage.iter().flat_map(Coverage::gaps),
        )
}

/// The conclusion, title and first sentence for the worst thing that is the matter, if anything is.
fn trouble(outcome: &Outcome, report: &Report) -> Option<(Conclusion, String, &'static str)> {
    let held = held(report).len();
    let unusable = report.ids_in_state(IdState::Unusable).len();
    let not_found = report.ids_in_state(IdState::NotFound).len();
    Some(match outcome.status {
        Status::Dead => (
            Conclusion::Failure,
            text::count(outcome.dead_ids, "dead id"),
            "**Urgent:** this commit holds ids that AWS no longer has.",
        ),
        Status::Failed if outcome.error.is_some() => (
            Conclusion::Failure,
            "The run failed".to_owned(),
            "arnsync could not finish its run.",
        ),
        Status::Failed => (
            Conclusion::Failure,
            format!("{} failed", text::count(outcome.failed_files, "file")),
            "arnsync cannot work out what the files below should hold, so they stay as they are.",
        ),
        Status::Waiting => (
            Conclusion::Neutral,
            format!("{} waiting", text::count(outcome.waiting_files, "file")),
            "AWS has no match for a lookup yet. arnsync keeps trying.",
        ),
        Status::Declined => (
            Conclusion::Neutral,
            "A change was declined".to_owned(),
            "The drift remains.",
        ),
        Status::TakenOver => (
            Conclusion::Neutral,
            "The branch was taken over".to_owned(),
            "Nothing new is proposed.",
        ),
        _ if held > 0 => (
            Conclusion::Neutral,
            format!("{} held", text::count(held, "file")),
            "`hold` keeps these files as they are.",
        ),
        _ if unusable > 0 => (
            Conclusion::Neutral,
            text::count(unusable, "unusable id"),
            "AWS has these, but they are expired, disabled or being deleted.",
        ),
        _ if !report.expiring().is_empty() => (
            Conclusion::Neutral,
            "A certificate expires soon".to_owned(),
            "These files hold a certificate that expires within 30 days.",
        ),
        _ if not_found > 0 => (
            Conclusion::Neutral,
            format!("{} not found", text::count(not_found, "id")),
            "The environment's accounts do not have these. If one is another account's, list it \
             under `ignoreIds`.",
        ),
        _ => return None,
    })
}

/// What keeps arnsync from proposing a repair, and where its pull request is.
fn next_step(outcome: &Outcome) -> String {
    let pull = outcome
        .pull_request
        .as_ref()
        .filter(|_| !matches!(outcome.action, ActionTaken::Closed | ActionTaken::Merged))
        .map(|pull| format!(" See #{}.", pull.number))
        .unwrap_or_default();
    let obstacle = match outcome.action {
        ActionTaken::StayedQuiet => {
            " A person closed the pull request. A forced dispatch proposes it again."
        }
        ActionTaken::StoodBack => {
            " arnsync's branch holds a person's work, so it is left alone. Delete it, or force a \
             dispatch, which discards its commits."
        }
        _ => "",
    };
    format!("{obstacle}{pull}")
}

fn held(report: &Report) -> Vec<String> {
    let files = report.files.iter();
    let drifted = files.filter(|file| file.cause.is_some() || !file.problems.is_empty());
    drifted
        .filter_map(|file| {
            Some(format!(
                "{} has drifted, but is {}",
                file.path,
                file.hold.as_ref()?
            ))
        })
        .collect()
}

/// The problems in this state, of the files that are not held.
fn problems(report: &Report, state: State) -> impl Iterator<Item = &Problem> {
    let files = report.files.iter().filter(|file| file.state != State::Held);
    files
        .flat_map(|file| &file.problems)
        .filter(move |problem| problem.state == state)
}

fn describe(row: &IdRow) -> String {
    let note = row.note.as_deref().unwrap_or_default();
    format!("{}:{}: {}: {note}", row.file, row.line, row.id)
}

fn annotations(report: &Report) -> Vec<Annotation> {
    let at_id = |row: &IdRow, level, title| {
        let place = Diagnostic::new(&row.file, "").line(row.line);
        annotation(&place, level, title, &describe(row))
    };
    let for_ids = |state: IdState, level| {
        let rows = report.ids_in_state(state).into_iter();
        rows.map(move |row| at_id(row, level, state.label()))
    };
    let expiring = report.expiring().into_iter();
    let for_problems = |state: State, level| {
        problems(report, state).map(move |problem| {
            let place = &problem.diagnostic;
            annotation(place, level, state.word(), &place.to_string())
        })
    };
    for_ids(IdState::Dead, "failure")
        .chain(for_problems(State::Failed, "failure"))
        .chain(for_problems(State::Waiting, "warning"))
        .chain(for_ids(IdState::Unusable, "warning"))
        .chain(expiring.map(|row| at_id(row, "warning", "expiring")))
        .chain(for_ids(IdState::NotFound, "warning"))
        .take(MAX_ANNOTATIONS)
        .collect()
}
