//! The check that a sync leaves on its own pull request.

use super::check_run::{CheckDraft, NAME, WhenToWrite, ensure, page};
use super::desired::DesiredBranch;
use super::writer::PullRequestWriter;
use crate::base::names::CommitId;
use crate::base::text;
use crate::github::Conclusion;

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
        let draft = match desired.carried.len() {
            0 => CheckDraft::new(
                conclusion,
                desired.findings.summary(),
                "Every id that this changes is what AWS answered.",
            ),
            files => CheckDraft::new(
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
        let draft = draft.section(
            "Waiting or failed",
            problems.map(|problem| problem.diagnostic.to_string()),
        );
        let check = draft
            .findings(desired.findings, self.repo.public_url)
            .finish(NAME, page(self.repo, &desired.environment.name))?;
        self.outcome.notes.extend(ensure(
            self.repo,
            &mut self.memory.head_check,
            head,
            &check,
            WhenToWrite::Always,
        )?);
        Ok(())
    }
}
