//! A problem in a user's file: where it is, what caused it and how to fix it.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Longer source lines are left out, so that a minified file cannot flood a report.
const MAX_SOURCE_LINE: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub file: String,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// In characters, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The text of that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_line: Option<String>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(file: impl fmt::Display, message: impl Into<String>) -> Self {
        Self {
            file: file.to_string(),
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    pub fn column(mut self, column: usize) -> Self {
        self.column = Some(column);
        self
    }

    pub fn help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }

    pub fn fix(self, help: impl Into<String>) -> Self {
        self.help(help.into())
    }

    /// Quotes this diagnostic's line from the file's text. For many in one file, use [`Self::quoting`].
    pub fn source(self, text: &str) -> Self {
        let line = self
            .line
            .and_then(|line| text.lines().nth(line.checked_sub(1)?));
        self.quoting(line)
    }

    pub fn quoting(mut self, line: Option<&str>) -> Self {
        self.source_line = line
            .filter(|line| line.len() <= MAX_SOURCE_LINE)
            .map(str::to_owned);
        self
    }

    /// `file:line:column`, as far as known.
    pub fn location(&self) -> String {
        match (self.line, self.column) {
            (Some(line), Some(column)) => format!("{}:{line}:{column}", self.file),
            (Some(line), None) => format!("{}:{line}", self.file),
            _ => self.file.clone(),
        }
    }

    /// Lays it out as rustc would, with ANSI colours. `label` stands where rustc says `error`.
    pub fn render(&self, label: &str) -> String {
        let level = if label == "error" {
            Level::ERROR
        } else {
            Level::WARNING.with_name(label)
        };
        let mut group = Group::with_title(level.primary_title(self.message.as_str()));
        group = match (self.line, &self.source_line) {
            (Some(line), Some(text)) => group.element(
                Snippet::source(text.as_str())
                    .line_start(line)
                    .path(self.file.as_str())
                    .annotation(AnnotationKind::Primary.span(underline(text, self.column))),
            ),
            (Some(line), None) => group.element(Origin::path(self.file.as_str()).line(line)),
            _ => group.element(Origin::path(self.file.as_str())),
        };
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help.as_str()));
        }
        Renderer::styled().render(&[group])
    }
}

/// The word at `column`, or the whole line.
fn underline(text: &str, column: Option<usize>) -> Range<usize> {
    let Some(column) = column else {
        let start = text.len() - text.trim_start().len();
        return start..text.trim_end().len().max(start);
    };
    let start = text
        .char_indices()
        .nth(column.saturating_sub(1))
        .map_or(text.len(), |(at, _)| at);
    let word = text[start..].split([' ', ',']).next().unwrap_or_default();
    start..start + word.trim_end_matches(':').len()
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location(), self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}
