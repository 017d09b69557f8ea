//! Words and writes check runs.

use serde_json::{Value, json};

use super::context::RepoContext;
use super::memory::WrittenCheck;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::Retry;
use crate::base::names::{CommitId, EnvironmentName};
use crate::base::text;
use crate::check::{Finding, Findings, Level};
use crate::github::{Annotation, CheckRun, Conclusion};
use crate::proposal::markdown;

/// The check on pull requests, which a base may require.
pub(super) const NAME: &str = "arnsync";
/// Every 50 annotations cost one write.
const MAX_ANNOTATIONS: usize = 1000;
const MAX_SUMMARY_BYTES: usize = 60_000;

/// A check run in the making.
pub(super) struct CheckDraft {
    pub conclusion: Conclusion,
    pub title: String,
    /// Markdown of our own.
    pub sentence: String,
    pub sections: Vec<(&'static str, Vec<String>)>,
    pub annotations: Vec<Annotation>,
}

impl CheckDraft {
    pub fn new(
        conclusion: Conclusion,
        title: impl Into<String>,
        sentence: impl Into<String>,
    ) -> Self {
        Self {
            conclusion,
            title: title.into(),
            sentence: sentence.into(),
            sections: Vec::new(),
            annotations: Vec::new(),
        }
    }

    pub fn section(mut self, title: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        self.sections.push((title, lines.into_iter().collect()));
        self
    }

    /// Adds the findings as sections, and the new ones as annotations too. The first that fails
    /// the check opens the summary.
    pub fn findings(mut self, findings: &Findings, server: Option<&str>) -> Self {
        let (existing, new): (Vec<&Finding>, Vec<&Finding>) = findings
            .findings
            .iter()
            .partition(|finding| finding.existing);
        if let Some(first) = new.iter().find(|finding| finding.fails()) {
            let failure = markdown::code(&first.diagnostic.to_string());
            self.sentence = format!("**`{}` fails:** {failure}\n\n{}", first.rule, self.sentence);
        }
        self.annotations
            .extend(new.iter().take(MAX_ANNOTATIONS).map(|finding| {
                let level = if finding.level == Level::Error {
                    "failure"
                } else {
                    "warning"
                };
                annotation(
                    &finding.diagnostic,
                    level,
                    finding.rule.id(),
                    &finding.in_words(server),
                )
            }));
        let lines = |findings: &[&Finding]| {
            findings
                .iter()
                .map(|finding| finding.in_a_line())
                .collect::<Vec<_>>()
        };
        self.section("Findings", lines(&new))
            .section("Already in the base", lines(&existing))
            .section(
                "Turned off by a comment",
                findings
                    .ignored
                    .iter()
                    .filter(|finding| !finding.existing)
                    .map(Finding::in_a_line),
            )
            .section("Not checked", findings.not_checked.iter().cloned())
    }

    /// Renders the summary, shortened to what GitHub accepts.
    pub fn finish(self, name: &str, details_url: Option<String>) -> anyhow::Result<CheckRun> {
        let summary = markdown::fitted("status.md", MAX_SUMMARY_BYTES, |most| {
            let sections: Vec<Value> = self
                .sections
                .iter()
                .map(
                    |(title, lines)| json!({"title": title, "lines": markdown::first(lines, most)}),
                )
                .collect();
            json!({"sentence": self.sentence, "sections": sections})
        })?;
        Ok(CheckRun {
            name: name.to_owned(),
            conclusion: self.conclusion,
            title: self.title,
            summary,
            annotations: self.annotations,
            details_url,
        })
    }
}

pub(super) fn annotation(
    place: &Diagnostic,
    level: &'static str,
    title: &str,
    message: &str,
) -> Annotation {
    let line = place.line.unwrap_or(1);
    Annotation {
        path: place.file.clone(),
        start_line: line,
        end_line: line,
        annotation_level: level,
        title: title.to_owned(),
        message: text::truncate(message, 4000).into_owned(),
    }
}

/// When a check run is worth a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenToWrite {
    Always,
    /// Only in place of an earlier check that said something else, such as a success after trouble.
    OnlyToReplace,
    /// As `OnlyToReplace`, in an environment's first run. It may use the repository's shared listing of checks.
    OnlyToReplaceUnknown,
}

/// Writes the check unless the commit has an equal one. Returns a note if the App may not write checks.
pub(super) fn ensure(
    repo: &RepoContext,
    memory: &mut Option<WrittenCheck>,
    commit: &CommitId,
    check: &CheckRun,
    when: WhenToWrite,
) -> anyhow::Result<Option<String>> {
    let wanted = WrittenCheck {
        commit: commit.clone(),
        digest: check.digest(),
    };
    let only_replaces = when != WhenToWrite::Always;
    let is_first_check = || {
        let names = repo.check_names;
        names.lacks(repo.id, &repo.github, commit, &check.name)
    };
    let write = |known: Option<WrittenCheck>| {
        let is_current = match known {
            Some(known) => {
                known.digest == wanted.digest && (only_replaces || known.commit == *commit)
            }
            None if when == WhenToWrite::OnlyToReplaceUnknown && is_first_check()? => true,
            None => match repo.github.written_check(commit, &check.name)? {
                Some(digest) => digest == wanted.digest.to_string(),
                None => only_replaces,
            },
        };
        if is_current {
            return Ok(());
        }
        repo.github.write_check(commit, check)
    };
    match write(memory.take()) {
        Ok(()) => *memory = Some(wanted),
        Err(error) if Retry::of(&error) == Retry::OnRequest => {
            return Ok(Some(format!(
                "could not write the check `{}`: {error:#}",
                check.name
            )));
        }
        Err(error) => return Err(error),
    }
    Ok(None)
}

/// The environment's page on the dashboard.
pub(super) fn page(repo: &RepoContext, environment: &EnvironmentName) -> Option<String> {
    repo.public_url
        .map(|server| format!("{server}/environments/{}/{environment}", repo.id))
}
