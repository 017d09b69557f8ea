//! Template errors, which learn their place on the way out of an engine.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;

/// Messages quote values, which can be of any size.
const MAX_MESSAGE: usize = 1000;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }
}

/// The text of a template, a partial or a data file.
pub struct Source {
    /// Its file, or `None` for text that a template computed.
    pub path: Option<RepoPath>,
    pub text: Rc<str>,
    line_starts: OnceCell<Vec<usize>>,
}

impl Source {
    pub fn new(path: Option<RepoPath>, text: &str) -> Rc<Self> {
        Rc::new(Self {
            path,
            text: text.into(),
            line_starts: OnceCell::new(),
        })
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.start..span.end]
    }

    /// The line that holds this byte, counted from 1.
    pub fn line_at(&self, offset: usize) -> usize {
        let starts = || {
            self.text
                .match_indices('\n')
                .map(|(at, _)| at + 1)
                .collect()
        };
        1 + self
            .line_starts
            .get_or_init(starts)
            .partition_point(|start| *start <= offset)
    }
}

/// A diagnostic whose file stays empty until an engine places it.
#[derive(Clone, Debug)]
pub struct TemplateError(Box<Diagnostic>);

impl TemplateError {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::new("", text::truncate(&message.into(), MAX_MESSAGE)).into()
    }

    /// Splits a message of the form `cause; fix`, as lookups word their errors.
    pub fn with_fix(message: &str) -> Self {
        match message.split_once("; ") {
            Some((cause, fix)) => Self::new(cause).help(fix),
            None => Self::new(message),
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(text::truncate(&help.into(), MAX_MESSAGE).into_owned());
        self
    }

    /// Adds a fix to an error that has neither a fix nor a place yet.
    pub fn or_help(self, help: impl FnOnce() -> String) -> Self {
        if self.0.help.is_some() || !self.0.file.is_empty() {
            self
        } else {
            self.help(help())
        }
    }

    /// Places the error, unless it has a place already. Computed text is no place: the call that runs it is.
    pub fn at(mut self, source: &Source, span: Span) -> Self {
        if let (Some(path), "") = (&source.path, self.0.file.as_str()) {
            let before = &source.text[..source.text.floor_char_boundary(span.start)];
            let start = before.rfind('\n').map_or(0, |at| at + 1);
            self.0.file = path.to_string();
            *self.0 = (*self.0)
                .line(source.line_at(span.start))
                .column(before[start..].chars().count() + 1)
                .quoting(source.text[start..].lines().next());
        }
        self
    }

    /// The finished diagnostic, which names `template` if it has no better place.
    pub fn into_diagnostic(mut self, template: impl fmt::Display) -> Diagnostic {
        if self.0.file.is_empty() {
            self.0.file = template.to_string();
        }
        *self.0
    }
}

impl From<Diagnostic> for TemplateError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

/// The form that [`TemplateError::with_fix`] reads.
impl fmt::Display for TemplateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0
            .help
            .iter()
            .try_for_each(|help| write!(f, "; {help}"))
    }
}

/// Returns a [`TemplateError`] with a formatted `cause` or `cause; fix`.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::render::error::TemplateError::with_fix(&format!($($message)*)))
    };
}
pub(super) use fail;

pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    text::near(word, known)
        .first()
        .map(|nearest| format!("did you mean `{nearest}`?"))
}
