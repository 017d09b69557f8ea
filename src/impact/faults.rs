//! Templates and markers that do not work, whatever AWS answers.

use std::collections::BTreeSet;

use crate::plan::FilePlan;
use crate::workspace::Workspace;

/// The part of a file that an error keeps from being written.
#[derive(Default)]
pub(super) enum Faults {
    #[default]
    None,
    /// An output is written whole or not at all.
    WholeFile,
    /// The lines of the markers that have errors.
    Lines(BTreeSet<usize>),
}

impl Faults {
    pub fn of(file: &FilePlan) -> Self {
        let missed = file.uses.iter().filter(|used| used.outcome.is_err());
        let missed: BTreeSet<usize> = missed.map(|used| used.line).collect();
        // A lookup without an answer is a problem too, on its own line.
        let problems = file.problems.iter();
        let mut lines: BTreeSet<usize> = problems
            .map(|problem| problem.diagnostic.line.unwrap_or_default())
            .collect();
        lines.retain(|line| !missed.contains(line));
        match file.template {
            _ if lines.is_empty() => Self::None,
            Some(_) => Self::WholeFile,
            None => Self::Lines(lines),
        }
    }

    /// As [`Self::of`], and with the lines that markers above them were meant for.
    pub fn with_covered_lines(file: &FilePlan, workspace: &Workspace) -> Self {
        let mut faults = Self::of(file);
        if let (Self::Lines(lines), Some(text)) = (&mut faults, &file.committed)
            && let Ok(marked) = workspace.markers(&file.path, text.clone())
        {
            lines.extend(marked.faulty_lines());
        }
        faults
    }

    pub fn cover(&self, line: usize) -> bool {
        match self {
            Self::None => false,
            Self::WholeFile => true,
            Self::Lines(lines) => lines.contains(&line),
        }
    }
}

/// Says which of a file's lookups are not known, if any. It quotes no error, which may hold a parameter's value.
pub(super) fn unknown_lookups(file: &FilePlan) -> Option<String> {
    let source = file.template.as_ref().unwrap_or(&file.path);
    match Faults::of(file) {
        Faults::WholeFile | Faults::Lines(_) => Some(format!(
            "some lookups of {source}, which has an error; `arnsync check` shows it"
        )),
        Faults::None => file.is_cut_short.then(|| {
            format!(
                "the later lookups of {source}, which stops without an earlier one's value; `--server` \
                 and `--inventory` know that value once AWS has it"
            )
        }),
    }
}
