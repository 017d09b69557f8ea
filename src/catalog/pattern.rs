//! How a catalog entry describes the look of an id.

use regex::Regex;

/// The pieces that patterns may use by name.
const PIECES: [(&str, &str); 7] = [
    ("{arn}", "arn:aws[a-z-]*"),
    ("{region}", "(?<region>[a-z0-9-]+)"),
    ("{account}", "(?<account>[0-9]{12})"),
    ("{domain}", r"amazonaws\.(?:com\.cn|com|eu)"),
    ("{hex}", "(?:[0-9a-f]{32}|[0-9a-f]{17}|[0-9a-f]{8})"),
    ("{uuid}", "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("{label}", "[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"),
];

/// One way in which an id is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    /// Text that every match or its context holds on its first line, in any case. The expression is
    /// compiled and run only for the lines that have it, so no text pays for the whole catalog.
    pub hint: &'static str,
    /// A regular expression, with the [`PIECES`]. The groups `name`, `region` and `account` capture
    /// what the id reveals.
    pub id: &'static str,
    /// Expressions for what must stand before and after an id that is too plain to be known alone.
    pub context: Option<(&'static str, &'static str)>,
    /// The punctuation inside a name that ends the id. If it follows a match, the text is only the
    /// start of a name, such as `role/app-${stage}`.
    pub separators: &'static str,
    /// Whether a match is really an id, given the text before it and the match.
    pub accepts: fn(&str, &str) -> bool,
    pub recreation: Recreation,
    /// The field that gives ids in this spelling, if it is not the one that lists the pattern.
    pub given_by: Option<&'static str>,
}

/// What happens to an id when its resource is deleted and created again under the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recreation {
    Changes,
    Survives,
}

impl Pattern {
    /// An id with a random part.
    pub const fn changing(hint: &'static str, id: &'static str) -> Self {
        Self {
            hint,
            id,
            context: None,
            separators: "",
            accepts: |_, _| true,
            recreation: Recreation::Changes,
            given_by: None,
        }
    }

    /// An id that is made from the resource's name.
    pub const fn surviving(hint: &'static str, id: &'static str) -> Self {
        Self {
            recreation: Recreation::Survives,
            ..Self::changing(hint, id)
        }
    }

    pub const fn between(mut self, before: &'static str, after: &'static str) -> Self {
        self.context = Some((before, after));
        self
    }

    pub const fn ending_in_a_name(mut self, separators: &'static str) -> Self {
        self.separators = separators;
        self
    }

    pub const fn only_if(mut self, accepts: fn(&str, &str) -> bool) -> Self {
        self.accepts = accepts;
        self
    }

    pub const fn given_by(mut self, field: &'static str) -> Self {
        self.given_by = Some(field);
        self
    }

    /// Finds the id in a longer text. With a context, the group `id` holds it.
    pub fn searching(&self) -> Regex {
        let id = self.id;
        compile(&match self.context {
            Some((before, after)) => format!("(?:{before})(?<id>{id})(?:{after})"),
            None if id.ends_with('/') => format!(r"(?-u:\b)(?:{id})"),
            None => format!(r"(?-u:\b)(?:{id})(?-u:\b)"),
        })
    }

    /// Matches the id alone.
    pub fn whole(&self) -> Regex {
        compile(&format!("^(?:{})$", self.id))
    }
}

pub(super) fn compile(expression: &str) -> Regex {
    let expanded = PIECES
        .iter()
        .fold(expression.to_owned(), |text, (name, piece)| {
            text.replace(name, piece)
        });
    Regex::new(&expanded).expect("a test compiles every pattern of the catalog")
}
