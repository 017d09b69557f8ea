//! What a person types to find ids: part of an id, a name or a path, or a whole lookup.

use std::collections::BTreeSet;

use super::id_places::IdPlace;
use crate::base::names::EnvironmentName;
use crate::catalog::Function;

/// Longer than any id or path.
pub const MAX_SEARCH_BYTES: usize = 2048;
/// More pieces than an ARN or a URL has.
const MAX_PIECES: usize = 16;
const ENVIRONMENT: &str = "{environment}";

/// A search's text, and the lookup that it spells if it spells one.
#[derive(Debug, Default)]
pub struct SearchText {
    /// In lower case.
    text: String,
    lookup: Option<PastedLookup>,
}

/// A lookup as a Go template, a Tera template or a marker has it.
#[derive(Debug)]
struct PastedLookup {
    /// In lower case.
    kind: String,
    /// What follows the function's name, in lower case.
    arguments: String,
}

impl SearchText {
    /// Empty text matches everything.
    pub fn new(text: &str) -> Self {
        let text = text.trim().to_lowercase();
        Self {
            lookup: PastedLookup::find(&text),
            text,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether a place in this environment is one that is looked for.
    pub fn matches(&self, place: &IdPlace, environment: &EnvironmentName) -> bool {
        let row = &place.row;
        let successor = row
            .successor
            .as_ref()
            .map(|successor| successor.id.as_str());
        let template = place.template.as_ref().map(|template| template.as_str());
        let others = [successor, template, place.lookup.as_deref()];
        if row.matches(&self.text) || others.into_iter().flatten().any(|other| self.is_in(other)) {
            return true;
        }
        self.lookup.as_ref().is_some_and(|pasted| {
            let known =
                [place.lookup.as_deref(), row.name.as_deref()].map(Option::unwrap_or_default);
            row.kind.eq_ignore_ascii_case(&pasted.kind)
                && pasted.fits(&known.join(" "), environment)
        })
    }

    /// Whether a lookup, spelled as in a report, is one that is looked for.
    pub fn matches_lookup(&self, lookup: &str, environment: &EnvironmentName) -> bool {
        self.is_in(lookup)
            || self.lookup.as_ref().is_some_and(|pasted| {
                lookup.to_lowercase().starts_with(&pasted.kind) && pasted.fits(lookup, environment)
            })
    }

    /// Whether `other` holds the text, in any case.
    pub fn is_in(&self, other: &str) -> bool {
        other.to_lowercase().contains(&self.text)
    }

    /// Text that every report with a matching lookup holds.
    pub(super) fn needle(&self) -> String {
        let Some(pasted) = &self.lookup else {
            return self.text.clone();
        };
        let certain = words(&pasted.arguments.replace(ENVIRONMENT, " "));
        let longest = certain.into_iter().max_by_key(String::len);
        longest.unwrap_or_else(|| pasted.kind.clone())
    }

    /// Texts of which an environment's [terms](super::id_places::terms) hold at least one if any of
    /// its ids matches.
    pub(super) fn needles(&self) -> BTreeSet<String> {
        // A pasted URL or ARN also finds an id that is one of its pieces.
        let pieces = self
            .text
            .split(['/', ':', '@'])
            .filter(|piece| !piece.is_empty());
        let pieces: BTreeSet<String> = pieces.map(|piece| format!("\n{piece}\n")).collect();
        if pieces.len() > MAX_PIECES {
            return [String::new()].into();
        }
        pieces
            .into_iter()
            .chain([self.text.clone(), self.needle()])
            .collect()
    }
}

impl PastedLookup {
    /// Finds the first call of a lookup function in a line, such as `arn: {{ targetGroup "web" | quote }}`.
    fn find(text: &str) -> Option<Self> {
        let calls = Function::all().filter_map(|function| {
            let name = function.name().to_lowercase();
            let (start, _) = text.match_indices(&name).find(|(start, _)| {
                let inside_word = text[..*start].ends_with(is_word_character);
                !inside_word && text[start + name.len()..].starts_with([' ', '\t', '('])
            })?;
            Some((start + name.len(), function))
        });
        let (start, function) = calls.min_by_key(|(start, _)| *start)?;
        let mut arguments = &text[start..];
        for end in ["-}}", "}}", "-%}", "%}", "|", ";", ")"] {
            arguments = arguments.split(end).next().unwrap_or_default();
        }
        (!words(arguments).is_empty()).then(|| Self {
            kind: function.kind.name().to_lowercase(),
            arguments: arguments.to_owned(),
        })
    }

    /// Whether each word of the arguments is a word of `known`.
    fn fits(&self, known: &str, environment: &EnvironmentName) -> bool {
        let arguments = self.arguments.replace(ENVIRONMENT, environment.as_str());
        words(&arguments).is_subset(&words(known))
    }
}

/// The names and values in a lookup's arguments, without the punctuation and the words in which its
/// spellings differ.
fn words(arguments: &str) -> BTreeSet<String> {
    const SPELLING: [&str; 6] = ["", "name", "tag", "tags", "loadbalancer", "load_balancer"];
    arguments
        .to_lowercase()
        .split(|character| !is_word_character(character))
        .filter(|word| !SPELLING.contains(word))
        .map(str::to_owned)
        .collect()
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || "-_./*@+".contains(character)
}
