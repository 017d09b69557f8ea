//! Words and writes check runs, and the one that a sync leaves on its pull request.

use serde_json::{Value, json};

use super::context::RepoContext;
use super::desired::DesiredBranch;
use super::memory::WrittenCheck;
use super::writer::PullRequestWriter;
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
pub(super) struct Statement {
    pub conclusion: Conclusion,
    pub title: String,
    /// Markdown of our own.
    pub sentence: String,
    pub sections: Vec<(&'static str, Vec<String>)>,
    pub annotations: Vec<Annotation>,
}

impl Statement {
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
pub(super) enum Needed {
    Always,
    /// Only in place of an earlier check that said something else, such as a success after trouble.
    ToReplace,
}

/// Writes the check unless the commit has an equal one. Returns a note if the App may not write checks.
pub(super) fn ensure(
    repo: &RepoContext,
    memory: &mut Option<WrittenCheck>,
    commit: &CommitId,
    check: &CheckRun,
    needed: Needed,
) -> anyhow::Result<Option<String>> {
    let wanted = WrittenCheck {
        commit: commit.clone(),
        digest: check.digest(),
    };
    let only_replaces = needed == Needed::ToReplace;
    let write = |known: Option<WrittenCheck>| {
        let is_current = match known {
            Some(known) => {
                known.digest == wanted.digest && (only_replaces || known.commit == *commit)
            }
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

impl PullRequestWriter<'_> {
    /// Writes the check `arnsync` on our own pull request.
    pub(super) fn write_head_check(
        &mut self,
        desired: &DesiredBranch,
        head: &CommitId,
    ) -> anyhow::Result<()> {
        if !self.repo.writes_checks {
            return Ok(());
        }
        let conclusion = if desired.fails_check() {
            Conclusion::Failure
        } else {
            Conclusion::Success
        };
        let statement = match desired.carried.len() {
            0 => Statement::new(
                conclusion,
                desired.findings.summary(),
                "Every id that this changes is what AWS answered.",
            ),
            files => Statement::new(
                conclusion,
                format!("{} may be out of date", text::count(files, "file")),
                "Do not merge yet. These files keep the text that was proposed before their \
                 trouble began.",
            ),
        };
        let problems = desired
            .carried
            .iter()
            .filter_map(|path| desired.plan.file(path))
            .flat_map(|file| &file.problems);
        let statement = statement.section(
            "Waiting or failed",
            problems.map(|problem| problem.diagnostic.to_string()),
        );
        let check = statement
            .findings(desired.findings, self.repo.public_url)
            .finish(NAME, page(self.repo, &desired.environment.name))?;
        self.outcome.notes.extend(ensure(
            self.repo,
            &mut self.memory.head_check,
            head,
            &check,
            Needed::Always,
        )?);
        Ok(())
    }
}
