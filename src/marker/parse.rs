//! Builds a document with the scanner for its file's format.

use super::document::{Document, Format};
use super::error::MarkerError;
use super::{hcl, lines, syntax, yaml};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;

/// The most lines in a file with markers.
const MAX_LINES: usize = 500_000;
/// The most lookups in a file's markers, where each `#` and `;` on a marker's line counts as one.
const MAX_LOOKUPS_PER_FILE: usize = 50_000;

/// Refuses a file whose lines or markers would take too much memory, before any of it is spent.
fn check_size(path: &RepoPath, text: &str) -> Result<(), Diagnostic> {
    let marked_lines = text.lines().filter(|line| syntax::mentioned(line));
    let lookups = marked_lines.map(|line| line.matches(['#', ';']).count().max(1));
    let limit = if text.lines().count() > MAX_LINES {
        format!("{MAX_LINES} lines")
    } else if lookups.sum::<usize>() > MAX_LOOKUPS_PER_FILE {
        format!("{MAX_LOOKUPS_PER_FILE} lookups")
    } else {
        return Ok(());
    };
    Err(
        Diagnostic::new(path, format!("too large, with more than {limit}"))
            .fix("split it into smaller files"),
    )
}

impl Document {
    /// Finds the comments, values and lists of a file. Fails for a file that does not parse, or that no
    /// tool but sops may edit.
    pub fn parse(path: &RepoPath, text: String) -> Result<Self, Diagnostic> {
        check_size(path, &text)?;
        let mut document = Self::unscanned(path, text);
        let text = &document.text;
        let mut returns = text.match_indices('\r');
        if let Some((at, _)) = returns.find(|(at, _)| !text[*at..].starts_with("\r\n")) {
            let error = MarkerError::new(
                "this line ends in a carriage return alone",
                "save the file with LF or CRLF line ends",
            );
            return Err(document.error(at, error).quoting(None));
        }
        let scanned = match document.format {
            Format::Yaml => yaml::scan(&mut document),
            Format::Hcl => hcl::scan(&mut document),
            Format::Lines => {
                lines::scan(&mut document);
                Ok(())
            }
        };
        match scanned {
            Ok(()) => Ok(document),
            Err(error) => Err(document.lookalike_on(error.line).unwrap_or(error)),
        }
    }

    /// A marker with an odd character on this line. After a no-break space a `#` starts no comment, so
    /// that is what a syntax error there comes from.
    fn lookalike_on(&self, line: Option<usize>) -> Option<Diagnostic> {
        let (offset, error) = syntax::lookalikes(&self.text)
            .find(|(offset, _)| Some(self.line_of(*offset)) == line)?;
        Some(self.error(offset, error))
    }
}
